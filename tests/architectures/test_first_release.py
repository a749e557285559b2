"""Models that the first release trained give its detections, where it differed from TF1.

tests/stored/detections_v1.json has what that release's exports found with these weights.
"""

import json
import shutil
import zlib

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.architectures.weights import first_release, restore
from object_detection.common.errors import Findings
from object_detection.config import dialects, loader, pipeline, scripts, sources
from object_detection.engine import devices
from object_detection.engine.distributed import steps
from object_detection.engine.distributed.cluster import Cluster
from object_detection.engine.step_graph import StepGraph
from object_detection.evaluation.eval_graph import GraphPredictor
from object_detection.exporting import inference_graph
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.dataset import RecordDataset
from object_detection.runs.checkpoints import bundle
from object_detection.system.runtime import tf
from tests import support
from tests.engine.distributed.test_cluster import addresses

STORED = support.ROOT / "tests" / "stored"
PYRAMID = f"""feature_extractor {{ type: "%s" fpn {{ max_level: 5 }} }}
  anchor_generator {{ multiscale_anchor_generator {{ max_level: 5 aspect_ratios: 1 }} }}
  box_predictor {{ weight_shared_convolutional_box_predictor {{ depth: 8
    num_layers_before_predictor: 1
    conv_hyperparams {{ activation: %s {support.HYPERPARAMS} }} }} }}"""
KEEPS_ASPECT = (
    "image_resizer { keep_aspect_ratio_resizer { min_dimension: 60 max_dimension: 90 %s } }"
)
CHANGES = {
    "towers": [PYRAMID % ("ssd_mobilenet_v1_fpn", "SWISH")],
    "padding": [KEEPS_ASPECT % "pad_to_max_dimension: true"],
    "conditional": ["image_resizer { conditional_shape_resizer { size_threshold: 57 } }"],
    "anchors": [PYRAMID % ("ssd_mobilenet_v1_fpn", "RELU_6"), KEEPS_ASPECT % ""],
    "retinanet": [
        PYRAMID % ("ssd_resnet50_v1_fpn", "RELU_6"),
        "feature_extractor { conv_hyperparams { batch_norm { scale: false epsilon: 0.3 } } }",
    ],
    "mobilenet_v3": [
        """feature_extractor { type: "ssd_mobilenet_v3_small"
        conv_hyperparams { batch_norm { epsilon: 0.3 } } }"""
    ],
}
PICTURE = np.random.default_rng(0).integers(0, 256, (1, 70, 100, 3), np.uint8)


def write_model(name, folder):
    """Writes a config, and the weights that the first release had for it."""
    message = text_format.Parse(f"model {{ {support.SSD} }}", pipeline.Message())
    for change in CHANGES[name]:
        for block in ("anchor_generator", "box_predictor", "image_resizer"):
            if block in change:
                message.model.ssd.ClearField(block)
        if "fpn" in change:
            message.model.ssd.feature_extractor.ClearField("num_layers")
        text_format.Merge(change, message.model.ssd)
    (folder / "pipeline.config").write_text(pipeline.to_text(message))
    values = {}
    for key, shape in inference_graph.weight_shapes(message.model).items():
        rng = np.random.default_rng(zlib.crc32(key.encode()))
        if key == "trained_by_first_release" or (name == "retinanet" and key.endswith("gamma")):
            continue
        fan_in = np.prod(shape[:2] if "depthwise_" in key else shape[:-1])
        spread = (1.5 if "conv1/w" not in key else 0.3) / fan_in**0.5 if shape[1:] else 0.1
        is_scale = key.endswith(("gamma", "variance"))
        values[key] = rng.normal(is_scale, spread, shape).astype(np.float32)
    bundle.write(values, f"{folder}/model.ckpt-1", f"{folder}/model.ckpt-1.meta")
    return values


def detections(folder, export):
    flags = (f"--trained_checkpoint_prefix={folder}/model.ckpt-1", f"--output_directory={export}")
    support.cli("export", *flags, "--noself_check")
    found = support.run_frozen(export, PICTURE)
    return np.column_stack([found["detection_boxes"][0], found["detection_scores"][0]])[:3]


@pytest.mark.parametrize(
    "name",
    [
        "padding",
        *(pytest.param(n, marks=pytest.mark.exhaustive) for n in CHANGES if n != "padding"),
    ],
)
def test_its_detections_stay_and_a_newer_models_differ(name, tmp_path):
    then = json.loads((STORED / "detections_v1.json").read_text())[name]
    write_model(name, tmp_path)
    if name != "retinanet":
        assert abs(detections(tmp_path, tmp_path / "newer") - then).max() > 0.002
    shutil.copy(STORED / "run_v1/model.ckpt-2.meta", tmp_path / "model.ckpt-1.meta")
    np.testing.assert_allclose(detections(tmp_path, tmp_path / "export"), then, atol=1e-4)
    again = tmp_path / "export/model.ckpt"  # The choice travels with an export's checkpoint.
    flags = (f"--trained_checkpoint_prefix={again}", f"--output_directory={tmp_path}/again")
    support.cli("export", *flags, "--noself_check")
    scores = support.run_frozen(tmp_path / "again", PICTURE)["detection_scores"][0, :3]
    np.testing.assert_allclose(scores, np.array(then)[:, 4], atol=1e-4)


def first_release_run(name, project):
    """Leaves such a model as the project's run, and returns its config's model block."""
    project.run.mkdir()
    write_model(name, project.run)
    shutil.copy(STORED / "run_v1/model.ckpt-2.meta", project.run / "model.ckpt-1.meta")
    message = text_format.Parse((project.run / "pipeline.config").read_text(), pipeline.Message())
    return message.model


def evaluated(model, prefix):
    predictor = GraphPredictor(model, False, False, False)
    predictor.load(restore.read_weights(prefix, "the test"), prefix, False)
    (found,) = predictor.predict(PICTURE)
    predictor.close()
    return np.column_stack([found.boxes, found.scores])[:3]


@pytest.mark.parametrize(
    "name",
    [
        "padding",
        *(pytest.param(n, marks=pytest.mark.exhaustive) for n in CHANGES if n != "padding"),
    ],
)
def test_it_is_evaluated_fine_tuned_and_resumed_as_it_was(name, project):
    then = json.loads((STORED / "detections_v1.json").read_text())[name]
    model, old = first_release_run(name, project), f"{project.run.as_posix()}/model.ckpt-1"
    np.testing.assert_allclose(evaluated(model, old), then, atol=1e-4)

    def loss(run, train):
        project.configure(f"seed: 1 {train}", model=pipeline.to_text(model)).train(run=run)
        return support.events(run, "train")[0]["metrics"]["Losses/TotalLoss"]

    tuned = project.folder / "tuned"
    loss(tuned, f'num_steps: 1 fine_tune_checkpoint_type: "full" fine_tune_checkpoint: "{old}"')
    np.testing.assert_allclose(evaluated(model, f"{tuned}/model.ckpt-0"), then, atol=1e-4)

    # The migrated weights go on exactly as the old ones do, and without the mark they do not.
    losses, start = {}, support.weights(tuned, 0)
    for mark in (1, 0) if first_release.FLAG in start else (1,):
        folder = project.folder / f"marked-{mark}"
        folder.mkdir()
        values = start | {first_release.FLAG: np.array(mark, np.float32)}
        bundle.write(values, f"{folder}/model.ckpt-1", f"{folder}/model.ckpt-1.meta")
        losses[mark] = loss(folder, "num_steps: 2")
    assert loss(project.run, "num_steps: 2") == losses[1] != losses.get(0)


@pytest.mark.exhaustive
def test_a_clusters_worker_hears_of_it(project):
    model = first_release_run("conditional", project)
    message = text_format.Parse(project.text(model=pipeline.to_text(model)), pipeline.Message())
    project.config.write_text(pipeline.to_text(message))
    config = loader.load(pipeline.Source(str(project.config)))
    dataset, hosts = (
        RecordDataset(sources.training_set(config, Findings())),
        addresses(chief=1, worker=1, ps=1),
    )

    def member(job):
        place = Cluster(job, 0, int(job == "worker"), 2, 1, hosts)
        graph = StepGraph(model, message.train_config, scripts.LEGACY, str)
        batches = TrainingBatches(config.detector, message.train_config, dataset, 1)
        return steps.AsynchronousStep(graph, devices.choose(1, True, place), batches, place)

    server = steps.start_server(Cluster("ps", 0, 0, 2, 1, hosts), tf.ConfigProto())
    chief, worker, prefix = member("chief"), member("worker"), f"{project.run}/model.ckpt-1"
    values = chief.resumed(bundle.read(prefix), prefix)
    with chief.connected(), worker.connected():
        chief.load(chief.graph.completed(values, 1, 0), 0)
        with chief.reading(0):
            chief.run(5)
        assert worker.graph.dialect == dialects.TF1
        worker.read_status()
        assert worker.graph.dialect == worker.batches.dialect == first_release.DIALECT
        with worker.reading(0):
            assert worker.contribute(5).step == 3
    del server
