"""`check` names the limits on detections that a dense photo passes, and impossible tiles."""

import re

import pytest

from tests import support

pytestmark = pytest.mark.usefixtures("shallow_backbone")
COCO = 'metrics_set: "coco_detection_metrics" max_detections_per_image: 7'


@pytest.mark.parametrize(
    ("model", "squares", "discs", "named"),
    [
        (support.SSD, 5, 5, []),
        (support.SSD, 6, 5, ["max_total_detections"]),
        (support.SSD, 8, 1, ["max_detections_per_image"]),
        (
            support.FASTER_RCNN,
            6,
            3,
            ["first_stage_max_proposals", "max_total_detections", "max_detections_per_class"],
        ),
    ],
    ids=["within", "total", "metric", "faster_rcnn"],
)
def test_a_limit_that_a_photo_passes_is_named(project, model, squares, discs, named):
    dense = {k: v * (squares + discs) if "bbox" in k else v for k, v in support.features(0).items()}
    dense["object/class/text"] = ["square"] * squares + ["disc"] * discs
    support.write_records(project.folder / "test.record", [support.features(101), dense])
    project.configure(evaluation=COCO, model=model)
    log = support.cli("check", project.config).text
    assert re.findall(r"(\w+) is \d+, but a photo has", log) == named


@pytest.mark.parametrize(
    ("tiling", "fix"), [("size: 31", "32 or more"), ("size: 64 overlap: 33", "at most 32")]
)
def test_impossible_tiles_are_refused(project, tiling, fix):
    project.edit("width: 64 }", f"width: 64 }} tiling {{ {tiling} }}")
    assert fix in project.train(code=2).err
