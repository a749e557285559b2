"""Each exported format, run by its own runtime and by our commands."""

import importlib.util
import io
import json
import shutil
import zipfile

import numpy as np
import onnx
import pytest
from PIL import Image

import object_detection as od
from object_detection.evaluation.structures import Detections
from object_detection.exporting import self_check
from object_detection.exporting.exported_model import ExportedModel
from object_detection.exporting.tflite import ranges, standard_metadata
from object_detection.system.runtime import tf
from object_detection.system.runtime import tflite_schema as schema
from tests import shallow_backbones, support, toy_detector
from tests.support import cli
from tools import deployment_page

PICTURE = support.decoded(support.features(101, (64, 64))["encoded"][0])
FILES = ("frozen_inference_graph.pb", "saved_model", "model.tflite", "model.onnx", "opencv.onnx")
QUANTIZED = "graph_rewriter { quantization { delay: 0 } }"
pytestmark = pytest.mark.usefixtures("shallow_backbone")


def export(run, folder, *flags, code=0):
    words = (f"--trained_checkpoint_prefix={run}", f"--output_directory={folder}", *flags)
    return cli("export", *words, code=code).err


@pytest.fixture(scope="module")
def exported(_trained_shallow, tmp_path_factory):
    """A folder with a.png and an export in every format, and that export's log."""
    folder = tmp_path_factory.mktemp("exported")
    PICTURE.save(folder / "a.png")
    with pytest.MonkeyPatch.context() as patch:
        shallow_backbones.install(patch)
        return folder, export(
            _trained_shallow.run, folder / "export", "--onnx", "--opencv", "--tflite"
        )


def found_by(path, picture=PICTURE):
    return ExportedModel.open(str(path)).runner.run(np.asarray(picture))


def assert_same_best(first, second, tolerance=1e-4):
    assert first.classes[0] == second.classes[0]
    assert [first.scores[0], *first.boxes[0]] == pytest.approx(
        [second.scores[0], *second.boxes[0]], abs=tolerance
    )


@pytest.mark.parametrize("heading", deployment_page.runtimes())
def test_the_manuals_code_finds_what_the_frozen_graph_does(exported, heading):
    if heading == "TFLite":
        pytest.importorskip("ai_edge_litert")
    folder = exported[0]
    (found,) = deployment_page.detect(heading, folder, [folder / "a.png"])
    assert_same_best(found, found_by(folder / "export"))


@pytest.mark.parametrize("name", FILES)
def test_every_file_is_checked_and_detects_with_its_names(exported, name):
    folder, log = exported
    assert " 100% (" in next(line for line in log.splitlines() if line.startswith(name))
    wide = PICTURE.resize((90, 70))
    found, frozen = (od.Detector(folder / "export" / one)(wide, 0.2) for one in (name, FILES[0]))
    assert found.names == frozen.names and found.names[0] == "disc"
    np.testing.assert_allclose(found.boxes, frozen.boxes, atol=0.01)


@pytest.mark.parametrize("name", FILES[2:])
def test_a_file_carries_its_names_and_a_cut_one_is_refused(exported, name, tmp_path):
    content = (exported[0] / "export" / name).read_bytes()
    (tmp_path / name).write_bytes(content)
    assert od.Detector(tmp_path / name)(PICTURE, 0.2).names[0] == "disc"
    (tmp_path / name).write_bytes(content[: len(content) // 2])
    assert "damaged" in cli("detect", tmp_path / name, exported[0] / "a.png", code=2).err


def test_eval_scores_each_file_as_the_checkpoint(exported, _trained_shallow, tmp_path):
    before = support.contents(_trained_shallow.run)
    words = ("eval", f"--export={exported[0] / 'export'}", f"--eval_dir={tmp_path}", "--json")
    scores = json.loads(cli(*words).out)
    expected = od.evaluate(_trained_shallow.config, _trained_shallow.run)["mAP"]
    assert expected > 0.5
    assert [one["mAP"] for one in scores.values()] == pytest.approx([expected] * 5, abs=1e-6)
    assert json.loads((tmp_path / "export_scores.json").read_text())["files"] == scores
    assert support.contents(_trained_shallow.run) == before


def test_eval_refuses_an_export_of_other_class_ids(exported, project):
    project.labels.write_text('item { id: 2 name: "square" }\nitem { id: 1 name: "disc" }\n')
    words = (f"--export={exported[0] / 'export'}", f"--pipeline_config_path={project.config}")
    assert "other ids than" in cli("eval", *words, code=2).err


def test_raw_outputs_hold_each_detection(exported):
    found = support.run_frozen(exported[0] / "export", np.asarray(PICTURE)[None])
    scores, boxes = found["raw_detection_scores"][0], found["raw_detection_boxes"][0]
    assert scores.shape == (len(boxes), 3)
    row, column = np.unravel_index(scores[:, 1:].argmax(), scores[:, 1:].shape)
    assert column + 1 == found["detection_classes"][0, 0]
    assert boxes[row].clip(0, 1) == pytest.approx(found["detection_boxes"][0, 0])
    assert found["detection_multiclass_scores"][0, 0] == pytest.approx(scores[row])


def test_a_wrong_float_file_fails_the_export_and_leaves_the_last_one(
    exported, trained, monkeypatch
):
    from object_detection.exporting.onnx import opencv

    def shifted(value, name):
        return tf.identity(value + 0.1 * (name == "boxes"), name)

    monkeypatch.setattr(
        opencv, "tf", type("Tf", (), {**vars(tf), "identity": staticmethod(shifted)})
    )
    folder = shutil.copytree(exported[0] / "export", trained.folder / "export")
    before = support.contents(folder)
    log = export(trained.run, folder, "--opencv", code=1)
    assert "differ from those of opencv.onnx, so nothing was exported" in log
    assert support.contents(folder) == before


@pytest.mark.parametrize(
    ("scores", "others", "expected"),
    [
        ([0.5, 0.5], [0.5, 0.5], True),
        ([0.5, 0.4], [0.5, 0.4], False),
        ([0.5, 0.5], [0.3, 0.3], False),
    ],
)
def test_only_detections_that_tie_may_have_other_boxes(scores, others, expected):
    boxes, classes = np.array([[0, 0, 0.2, 0.2], [0.3, 0.3, 0.5, 0.5]]), np.ones(2, int)
    first = Detections(boxes, np.array(scores), classes)
    second = Detections(boxes + 0.5, np.array(others), classes)
    assert self_check.matches(first, second, self_check.FLOAT, 5) == [expected] * 2


@pytest.mark.parametrize("masks", [False, True], ids=["faster_rcnn", "mask_rcnn"])
def test_two_stage_models_in_onnx(project, masks):
    model = support.FASTER_RCNN
    project.configure("num_steps: 1", model=model, batch=1)
    if masks:
        head = f"predict_instance_masks: true conv_hyperparams {{ {support.HYPERPARAMS} }}"
        project.edit("use_dropout: true", head).edit(
            "num_classes: 2", "num_classes: 2 number_of_stages: 3"
        )
        mask = support.encoded(Image.new("L", (80, 64), 1), "PNG")
        examples = [support.features(n) | {"object/mask": [mask]} for n in range(2)]
        support.write_records(project.folder / "train.record", examples)
        project.edit("train_input_reader {", "train_input_reader { mask_type: PNG_MASKS")
    project.train()
    export(project.run, project.folder / "export", "--onnx", "--noself_check")
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (70, 90, 3), np.uint8))
    frozen, converted = (
        found_by(project.folder / "export" / n, picture) for n in ("", "model.onnx")
    )
    assert len(frozen.scores) and (converted.masks is not None) == masks
    assert all(self_check.matches(frozen, converted, self_check.FLOAT, 5))
    assert {one.domain for one in onnx.load(project.folder / "export/model.onnx").graph.node} == {
        ""
    }


def tensors_of(path):
    return schema.ModelT.InitFromPackedBuf(path.read_bytes(), 0).subgraphs[0]


def test_an_8_bit_file_that_loses_its_score_needs_a_flag(trained, monkeypatch):
    monkeypatch.setattr(ranges, "best_range", lambda values, counts: (-0.01, 0.01))
    folder = trained.folder / "export"
    assert "loses over a tenth" in export(trained.run, folder, "--tflite=int8", code=1)
    assert not (folder / "model.tflite").exists()
    assert "in 8 bits, and" in export(trained.run, folder, "--tflite=int8", "--allow_loss")
    assert (folder / "model.tflite").exists()


def test_uint8_is_integers_up_to_the_detection_op(trained):
    folder = trained.folder / "export"
    export(trained.run, folder, "--tflite=uint8", "--max_detections=3")
    graph = tensors_of(folder / "model.tflite")
    assert graph.tensors[graph.inputs[0]].type == schema.TensorType.UINT8
    types = [{graph.tensors[n].type for n in op.inputs if n >= 0} for op in graph.operators]
    assert not any(schema.TensorType.FLOAT32 in one for one in types[:-1])
    found = found_by(folder / "model.tflite")
    assert len(found.scores) == 3
    assert_same_best(found, found_by(folder), 0.1)
    content = (folder / "model.tflite").read_bytes()
    assert zipfile.ZipFile(io.BytesIO(content)).read("labels.txt") == b"square\ndisc\n"
    assert (folder / "labels.txt").read_bytes() == b"square\ndisc\n"
    assert standard_metadata.read(content, "")[0].mean == (127.5,)


@pytest.mark.parametrize(
    "kind", ["float", *(pytest.param(k, marks=pytest.mark.exhaustive) for k in ("uint8", "learnt"))]
)
def test_tflite_loses_no_class_on_any_number_of_threads(project, kind):
    project.labels.write_text(
        "".join(
            f'item {{ id: {n} name: "{name}" }}'
            for n, name in enumerate(["square", "disc", *"cde"], 1)
        )
    )
    project.configure("num_steps: 1 seed: 1").edit("num_classes: 2", "num_classes: 5")
    project.edit("per_class: 10 max_total_detections: 10", "per_class: 2 max_total_detections: 12")
    project.edit("model {", QUANTIZED * (kind == "learnt") + "model {").train()
    export(project.run, project.folder / "export", f"--tflite={kind.replace('learnt', 'uint8')}")
    path, expected = project.folder / "export/model.tflite", sorted([0, 1, 2, 3, 4] * 2)
    for threads in (1, 2, 3, 4):
        model = tf.lite.Interpreter(str(path), num_threads=threads)
        model.allocate_tensors()
        (entry,) = model.get_input_details()
        model.set_tensor(entry["index"], np.ones(entry["shape"], entry["dtype"]))
        model.invoke()
        _, classes, _, count = (model.get_tensor(o["index"])[0] for o in model.get_output_details())
        assert (count, sorted(classes[:10]), list(classes[10:])) == (10, expected, [0, 0])
    assert set(found_by(path).classes) == {1, 2, 3, 4, 5}


def test_training_for_quantization_puts_its_ranges_in_the_file(trained):
    start = f'fine_tune_checkpoint: "{trained.run.as_posix()}" fine_tune_checkpoint_type: "full"'
    trained.configure(f"num_steps: 20 seed: 1 {start}", batch=16).edit(
        "model {", QUANTIZED + "model {"
    )
    run, folder = trained.folder / "quantized", trained.folder / "export"
    trained.train(run=run)
    assert "WARNING" not in export(run, folder, "--tflite=uint8", "--onnx")
    assert_same_best(found_by(folder / "model.tflite"), found_by(folder), 0.05)
    weights, scope = support.weights(run, 20), "BoxPredictor_0/BoxEncodingPredictor/act_quant/"
    step = (weights[scope + "max"] - weights[scope + "min"]) / 255
    tensors = tensors_of(folder / "model.tflite").tensors
    scales = [one.quantization.scale for one in tensors if one.quantization]
    assert any(one is not None and one[0] == pytest.approx(step, rel=1e-4) for one in scales)
    words = (f"--pipeline_config_path={trained.config}", f"--output_directory={folder}")
    log = cli("export", *words, f"--trained_checkpoint_prefix={trained.run}", code=2).err
    assert "trained without that quantization" in log


@pytest.mark.parametrize("with_op", [True, False])
def test_export_tflite_ssd_graph(trained, with_op):
    folder = trained.folder / "lite"
    words = (f"--trained_checkpoint_prefix={trained.run}", f"--output_directory={folder}")
    for _ in range(2):
        log = cli(
            "old_scripts.export_tflite_ssd_graph", *words, f"--add_postprocessing_op={with_op}"
        ).err
    assert " 100% (" in log and "WARNING" not in log and (folder / "tflite_graph.pbtxt").exists()
    nodes = {
        n.name: n for n in tf.GraphDef.FromString((folder / "tflite_graph.pb").read_bytes()).node
    }
    assert {"normalized_input_image_tensor", "raw_outputs/box_encodings", "anchors"} <= set(nodes)
    assert ("TFLite_Detection_PostProcess" in nodes) == with_op
    assert not with_op or nodes["TFLite_Detection_PostProcess"].attr["max_detections"].i == 10


def test_a_missing_extra_gets_its_install_line(trained, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda n: None if n == "tf2onnx" else find(n))
    log = export(trained.run, trained.folder / "export", "--onnx", code=2)
    assert "pip install -e" in log and "[onnx]" in log and not (trained.folder / "export").exists()


def test_tflite_takes_one_mean_for_all_channels_and_an_overlap_of_0(project, monkeypatch):
    toy_detector.install(monkeypatch)
    project.configure(
        model=toy_detector.MODEL.replace("suppression {", "suppression { iou_threshold: 0")
    )
    project.train()
    assert "WARNING" not in export(project.run, project.folder / "export", "--tflite")
    path = project.folder / "export/model.tflite"
    normalization = standard_metadata.read(path.read_bytes(), "")[0]
    assert normalization.mean == normalization.std == (127.5,)
    assert_same_best(found_by(path), found_by(project.folder / "export" / FILES[0]))


def test_opencvs_file_avoids_what_opencv_4_gets_wrong(project):
    model = support.SSD.replace("kernel_size: 3", "kernel_size: 3 use_depthwise: true")
    project.configure(model=model.replace(": 64", ": 32")).train()
    assert "WARNING" not in export(project.run, project.folder / "export", "--opencv")
    graph = onnx.load(project.folder / "export/opencv.onnx").graph
    shapes = {one.name: tuple(one.dims) for one in graph.initializer}
    seconds = {
        op: [shapes.get(n.input[1]) for n in graph.node if n.op_type == op]
        for op in ("Conv", "Mul")
    }
    # The head's depthwise layers are on maps of 2 x 2 and 1 x 1.
    assert sorted(one[2] for one in seconds["Conv"] if one[1] == 1) == [3, 3, 4, 4]
    assert (4,) not in seconds["Mul"]
    assert {len(one.input) for one in graph.node if one.op_type == "Clip"} == {1}
