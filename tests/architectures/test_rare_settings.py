"""Settings that few configs have, in which we follow TF1. `make sweep` compares them with it."""

import numpy as np
import pytest
from google.protobuf import text_format
from PIL import Image

import object_detection as od
from object_detection.architectures.backbones import mobiledet, mobilenet_v3
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.variables import Weights
from object_detection.config import dialects
from object_detection.protos.model_pb2 import DetectionModel as Model
from object_detection.system.runtime import tf
from tests import support
from tests.support import cli

pytestmark = pytest.mark.usefixtures("shallow_backbone")


def first_losses(project, model, name):
    project.configure("num_steps: 1 seed: 1", model=model).train(run=project.folder / name)
    return support.events(project.folder / name, "train")[0]["metrics"]


def test_freeze_batchnorm_leaves_the_layers_of_conv_hyperparams_training(project):
    for train, moves in (("true", True), ("false", False)):
        model = support.SSD.replace("ssd {", "ssd { freeze_batchnorm: true")
        first_losses(project, model.replace("decay: 0.8", f"train: {train}"), train)
        mean = "FeatureExtractor/MobilenetV1/Conv2d_2/BatchNorm/moving_mean"
        assert support.weights(project.folder / train, 1)[mean].any() == moves


def test_without_a_background_column_the_first_class_stands_for_it(project):
    model = support.SSD.replace("ssd {", "ssd { add_background_class: false ZEROS")
    model = model.replace("kernel_size: 3", "kernel_size: 3 class_prediction_bias_init: -9")
    model = model.replace("max_negatives_per_positive: 3", "num_hard_examples: 0")
    project.configure(model=model.replace("ZEROS", ""))
    assert "first class now learns to be the background" in cli("check", project.config).err
    tag = "Losses/Loss/classification_loss"
    explicit = first_losses(project, model.replace("ZEROS", ""), "a")[tag]
    zeros = first_losses(project, model.replace("ZEROS", "encode_background_as_zeros: true"), "b")
    assert explicit > 3 * zeros[tag], "every unmatched anchor misses a target of 1"


def test_the_second_stages_miner_keeps_only_the_hardest_regions(project):
    miner = "faster_rcnn { hard_example_miner { num_hard_examples: %d iou_threshold: 1 }"
    tag = "Losses/Loss/BoxClassifierLoss/classification_loss"
    one, every = (
        first_losses(project, support.FASTER_RCNN.replace("faster_rcnn {", miner % n), str(n))[tag]
        for n in (1, 8)
    )
    assert every / 8 <= one < every / 2


def test_the_mask_loss_is_a_mean_over_the_whole_batch(project):
    """An untrained head says one half for every pixel, which costs ln 2."""
    head = f"predict_instance_masks: true conv_hyperparams {{ {support.HYPERPARAMS} }}"
    model = support.FASTER_RCNN.replace("use_dropout: true", head).replace(
        "proposals: 8", "proposals: 40 number_of_stages: 3"
    )
    project.configure("num_steps: 1 seed: 1", model=model, batch=4)
    mask = support.encoded(Image.new("L", (80, 64), 1), "PNG")
    examples = [support.features(n) | {"object/mask": [mask]} for n in range(4)]
    support.write_records(project.folder / "train.record", examples)
    project.edit("train_input_reader {", "train_input_reader { mask_type: PNG_MASKS").train()
    loss = project.events("train")[0]["metrics"]["Losses/Loss/BoxClassifierLoss/mask_loss"]
    assert loss == pytest.approx(np.log(2), rel=0.1)


@pytest.mark.parametrize(("override", "decay"), [("true", 0.8), ("false", 0.9997)])
def test_mobilenet_v3_takes_the_configs_batch_norm_only_if_it_overrides(override, decay):
    config = text_format.Parse(support.SSD.replace("params: true", f"params: {override}"), Model())
    extractor = config.ssd.feature_extractor
    with tf.Graph().as_default() as graph:
        builder = LayerBuilder(Weights(("/cpu:0",)), True, dialect=dialects.TF1).configured(
            extractor.conv_hyperparams
        )
        mobilenet_v3.features(builder, extractor, tf.zeros([2, 64, 64, 3]), "small")
    first = next(op for op in graph.get_operations() if op.type == "FusedBatchNormV3")
    assert first.get_attr("exponential_avg_factor") == pytest.approx(1 - decay)


def test_one_stage_trains_scores_and_exports_the_proposals(project):
    model = support.FASTER_RCNN.replace("{", "{ number_of_stages: 1", 1)
    losses = first_losses(project, model, "run")
    assert not [tag for tag in losses if "BoxClassifier" in tag] and len(losses) > 2
    assert not [name for name in support.weights(project.run, 1) if "SecondStage" in name]
    metrics = od.evaluate(project.config, project.run)
    by_class = [metrics[tag] for tag in metrics if "ByCategory" in tag]
    assert sorted(np.isnan(by_class)) == [False, True], "every object counts as the first class"
    od.export(project.run, project.folder / "export")
    found = support.run_frozen(project.folder / "export", np.zeros((1, 64, 80, 3)))
    assert found["detection_boxes"].shape == (1, 8, 4) and found["num_detections"][0] > 0


@pytest.mark.parametrize(("depth", "expected"), [(40, 24), (72, 40), (16, 8), (8, 8), (96, 48)])
def test_a_thin_mobiledet_rounds_halves_up(depth, expected):
    assert mobiledet._scaled(depth, 0.5) == expected


def test_a_parameter_server_flag_on_one_machine_just_trains(project):
    project.train("--ps_tasks=1", "--num_clones=2", "--clone_on_cpu")
    assert project.steps()[-1] == 2


def test_num_eval_steps_gets_the_name_of_our_field(project):
    flags = [f"--pipeline_config_path={project.config}", f"--model_dir={project.run}"]
    assert "num_examples" in cli("old_scripts.model_main", *flags, "--num_eval_steps=50").err


def test_a_two_stage_models_raw_boxes_are_shares_of_the_image_without_its_padding(project):
    model = support.FASTER_RCNN.replace("dimension: 96", "dimension: 96 pad_to_max_dimension: true")
    first_losses(project, model, "run")
    od.export(project.run, project.folder / "export", self_check=False)
    pixels = np.random.default_rng(0).integers(0, 255, (1, 48, 96, 3))
    found = support.run_frozen(project.folder / "export", pixels)
    gaps = abs(found["raw_detection_boxes"][0] - found["detection_boxes"][0, 0])
    assert gaps.max(axis=1).min() < 1e-5


@pytest.mark.exhaustive
def test_a_first_layer_that_is_fused_does_not_abort_the_process(project):
    model = support.FASTER_RCNN.replace("inception_v2", "inception_resnet_v2")
    model = model.replace("keep_aspect_ratio_resizer", "fixed_shape_resizer")
    model = model.replace("min_dimension: 64 max_dimension: 96", "height: 96 width: 96")
    project.configure("num_steps: 1", model=model.replace("crop_size: 4", "crop_size: 9"), batch=2)
    assert "global step 1" in support.script("legacy/train.py", *project.flags()).err
