"""Class outputs carry over by name when a run is fine-tuned."""

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.architectures.weights import class_outputs, weight_sources
from object_detection.config import pipeline
from object_detection.evaluation.eval_graph import GraphPredictor
from object_detection.exporting import inference_graph
from object_detection.runs.checkpoints import bundle
from tests import support, toy_detector

pytestmark = pytest.mark.usefixtures("shallow_backbone")
PICTURE = np.asarray(support.decoded(support.features(0)["encoded"][0]))
WHOLE = 'num_steps: 1 fine_tune_checkpoint_type: "full" fine_tune_checkpoint: "%s"'
LABELS = "".join(
    f'item {{ id: {n} name: "{name}" }}' for n, name in enumerate(["disc", "person", "square"], 1)
)
_HEAD = support.FASTER_RCNN[support.FASTER_RCNN.index("mask_rcnn_box") :].partition("\n  }")[0]
MODELS = {
    "ssd": support.SSD,
    "toy": toy_detector.MODEL,
    "mask_rcnn": support.FASTER_RCNN.replace("{", "{ number_of_stages: 3", 1).replace(
        "use_dropout: true", "predict_instance_masks: true mask_prediction_conv_depth: 4"
    ),
    "rfcn": support.FASTER_RCNN.replace(_HEAD, "rfcn_box_predictor { depth: 8"),
}


def model_of(text):
    return text_format.Parse(f"model {{ {text} }}", pipeline.Message()).model


def with_classes(text, count):
    return text.replace("num_classes: 2", f"num_classes: {count}")


def write_download(folder, text, label_map_path):
    """Writes a model with random weights, as the zoo's archives hold one."""
    folder.mkdir()
    rng, shapes = np.random.default_rng(0), inference_graph.weight_shapes(model_of(text))
    values = {
        name: rng.normal(name.endswith(("gamma", "variance")), 0.1, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    bundle.write(values, f"{folder}/model.ckpt")
    reader = f'train_input_reader {{ label_map_path: "{label_map_path}" }}'
    (folder / "pipeline.config").write_text(f"model {{ {text} }} {reader}")
    return values


def detections(text, values):
    predictor = GraphPredictor(model_of(text), False, False, False)
    predictor.load(values, "the test", False)
    (found,) = predictor.predict([PICTURE])
    predictor.close()
    return found


def second_round(project, text, source):
    project.labels.write_text(LABELS)
    if "number_of_stages: 3" in text:
        rows = [support.features(n) for n in range(4)]
        mask = support.encoded(support.decoded(rows[0]["encoded"][0]).convert("1"), "PNG")
        support.write_records(
            project.folder / "train.record", [r | {"object/mask": [mask]} for r in rows]
        )
    project.configure(WHOLE % source.as_posix(), model=with_classes(text, 3), batch=1)
    project.edit("train_input_reader {", "train_input_reader { mask_type: PNG_MASKS")
    if "number_of_stages: 3" in text:
        project.edit("PNG_MASKS", "PNG_MASKS load_instance_masks: true")
    return project.train().err, support.weights(project.run, 0)


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.exhaustive] * (n == "rfcn")) for n in MODELS]
)
def test_the_old_classes_are_found_as_before_under_their_new_ids(name, project, monkeypatch):
    toy_detector.install(monkeypatch)
    text, source = MODELS[name], project.folder / "first"
    before = detections(text, write_download(source, text, "gone.pbtxt"))
    (source / "label_map.pbtxt").write_text(support.LABELS)
    log, values = second_round(project, text, source)
    assert "learnt of disc and square. New: person." in log
    after = detections(with_classes(text, 3), values)
    assert after.classes.tolist() == [{1: 3, 2: 1}[number] for number in before.classes]
    np.testing.assert_allclose(after.boxes, before.boxes, atol=1e-5)
    # Under a softmax, the new class takes its 1% from the others.
    np.testing.assert_allclose(after.scores, before.scores, rtol=0.01)
    if before.masks is not None:
        np.testing.assert_allclose(after.masks, before.masks, atol=1e-5)


@pytest.mark.parametrize(
    ("label_map", "is_coco"), [("PATH_TO_BE_CONFIGURED/label_map.txt", True), ("mine.pbtxt", False)]
)
def test_a_download_of_the_zoos_has_cocos_classes(project, label_map, is_coco):
    source, key = project.folder / "zoo", "BoxPredictor_0/ClassPredictor/biases"
    old = write_download(source, with_classes(support.SSD, 90), label_map)[key].reshape(-1, 91)
    new = second_round(project, support.SSD, source)[1][key].reshape(-1, 4)
    assert (new[:, [0, 2]] == old[:, :2]).all() == is_coco


def test_a_run_gives_its_classes_and_the_averages_that_it_was_scored_with(project):
    project.configure(evaluation="use_moving_averages: true").train()
    stored = weight_sources.read(str(project.run), "", model_of(support.SSD))
    key, saved = "BoxPredictor_0/ClassPredictor/biases", support.weights(project.run, 2)
    assert stored.classes == {1: "square", 2: "disc"}
    assert (stored.values[key] == saved[f"{key}/ExponentialMovingAverage"]).all()
    assert (stored.values[key] != saved[key]).any()


def test_names_match_in_any_case_but_the_same_spelling_first():
    old, new = {1: "Car", 2: "car", 3: "", 4: "Bus"}, {1: "car", 2: "", 3: "bus", 4: "van"}
    assert class_outputs.old_ids(old, new) == {1: 2, 3: 4}
