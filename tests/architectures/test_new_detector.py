"""A detector that is only new functions and rows gets every command."""

import json

import pytest

import object_detection as od
from object_detection.exporting import formats
from tests import support, toy_detector
from tests.toy_detector import MODEL, TAGS

MAP = "PascalBoxes_Precision/mAP@0.5IOU"


@pytest.fixture(autouse=True)
def _rows(monkeypatch):
    toy_detector.install(monkeypatch)


def test_it_trains_evaluates_and_scores_the_same_from_every_export(project):
    for module in ("tf2onnx", "onnxruntime", "cv2"):
        pytest.importorskip(module)
    support.write_records(project.folder / "train.record", map(support.features, range(200, 400)))
    project.configure("num_steps: 150 seed: 1 save_summaries_steps: 50", model=MODEL, batch=8)
    assert "Trains Toy (toy)" in project.train().err
    assert set(TAGS) <= set(project.events("train")[0]["metrics"])
    scores = od.evaluate(project.config, project.run)
    assert scores[MAP] > 0.7 and set(TAGS) <= set(scores)

    export = project.folder / "export"
    flags = (f"--trained_checkpoint_prefix={project.run}", f"--output_directory={export}")
    support.cli("export", *flags, "--tflite", "--onnx", "--opencv")
    paths = formats.in_folder(str(export))
    evaluated = json.loads(
        support.cli("eval", f"--export={export}", project.flags()[0], "--json").out
    )
    assert [one[MAP] for one in evaluated.values()] == pytest.approx([scores[MAP]] * 5, abs=0.005)
    own, *others = od.score(project.run, paths)["models"]
    assert [one["mAP"] for one in others] == pytest.approx([own["mAP"]] * 5, abs=0.005)


@pytest.mark.parametrize(
    ("addition", "cause"),
    [
        ("anchor_generator { ssd_anchor_generator {} }", "Remove anchor_generator"),
        ("matcher { argmax_matcher {} }", "Remove matcher"),
        ("box_coder { faster_rcnn_box_coder {} }", "toy cannot do box_coder"),
    ],
)
def test_a_part_that_does_not_suit_its_head_is_refused(project, addition, cause):
    project.configure(model=MODEL.replace("{", "{ " + addition, 1))
    assert cause in project.train(code=2).err
