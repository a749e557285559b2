"""Tiled prediction, around a stand-in for a model that finds rectangles by their grey value."""

import collections
import itertools

import numpy as np
import pytest
from PIL import Image

import object_detection as od
from object_detection.common.errors import InputError
from object_detection.evaluation import drawing
from object_detection.evaluation.structures import Detections
from object_detection.evaluation.tiling import TiledPredictor, Tiling
from tests import support
from tools import deployment_page

TILING = Tiling(100, 30)


class Finder:
    """Finds what shows of each rectangle, unless that is under `least` of the image's side."""

    def __init__(self, least=0.03, sees_whole=True):
        self.least, self.sees_whole, self.batches = least, sees_whole, []

    def predict(self, images):
        self.batches.append(len(images))
        return list(map(self.find, images))

    def find(self, image):
        boxes, size = [], np.array(image.shape[:2])
        for value in np.unique(image[image > 0]) if self.sees_whole or max(size) <= 100 else ():
            where = np.argwhere(image[..., 0] == value)
            box = np.concatenate([where.min(axis=0), where.max(axis=0) + 1]) / np.tile(size, 2)
            boxes += [box] if min(box[2:] - box[:2]) >= self.least else []
        scores = np.sort(np.random.default_rng(int(image.sum())).uniform(0.6, 1, len(boxes)))[::-1]
        return Detections(np.reshape(boxes, (-1, 4)), scores, np.ones(len(boxes), int))


def found_in(size, boxes, finder):
    image = np.zeros((*size, 3), np.uint8)
    for value, (top, left, bottom, right) in enumerate(boxes, 1):
        image[top:bottom, left:right] = value
    (found,) = TiledPredictor(finder, TILING).predict([image])
    assert list(found.scores) == sorted(found.scores, reverse=True)
    return sorted((found.boxes * np.tile(size, 2)).round().astype(int).tolist())


@pytest.mark.parametrize("seed", range(20))
def test_each_object_is_found_once_and_whole_wherever_it_lies(seed):
    rng = np.random.default_rng(seed)
    size, boxes = rng.integers(60, 500, 2), []
    taken = np.zeros(size, bool)
    for most in [250, 250, 90, 90, *[25] * 30]:
        sides = np.minimum(rng.integers(most // 3, most, 2), size)
        corner = rng.integers(0, size - sides + 1)
        area = taken[corner[0] :, corner[1] :][: sides[0], : sides[1]]
        if not area.any():
            area[:] = True
            boxes.append([*corner.tolist(), *(corner + sides).tolist()])
    assert found_in(size, boxes, Finder()) == sorted(boxes)


def test_pieces_are_joined_where_the_whole_pass_misses_the_object():
    box = [20, 30, 260, 290]
    assert found_in((300, 400), [box], Finder(sees_whole=False)) == [box]


def test_tiles_go_in_batches_and_a_small_photo_goes_as_it_is():
    assert found_in((240, 310), [], finder := Finder()) == [] and finder.batches == [8, 5]
    assert found_in((50, 100), [[0, 0, 9, 9]], finder := Finder()) and finder.batches == [1]


def test_too_many_tiles_are_refused():
    with pytest.raises(InputError, match=r"2500 tiles.*limit is 2000"):
        TILING.windows(3500, 3500)


@pytest.mark.parametrize("tile", [-1, 5, 64.5, "64"])
def test_a_tile_that_is_no_size_is_refused(tile):
    with pytest.raises(InputError, match="--tile cannot be"):
        Tiling.chosen(tile, None)


def test_the_manuals_loop_finds_each_object_once():
    def detect(photo):
        found = Finder().find(np.asarray(photo))
        return found.boxes, found.scores, found.classes

    boxes = [[5, 5, 12, 12], [60, 90, 80, 110], [95, 160, 105, 175], [120, 20, 230, 250]]
    info = {"tiling": {"size": 100, "overlap": 30}, "one_class_per_object": False}
    image, names = np.zeros((240, 310, 3), np.uint8), {"detect": detect, "info": info, "np": np}
    for value, (top, left, bottom, right) in enumerate(boxes, 1):
        image[top:bottom, left:right] = value
    exec(deployment_page.sections()["Tiles"], names)
    found = names["detect_tiled"](Image.fromarray(image))
    assert sorted((box * (240, 310, 240, 310)).round().tolist() for box, _, _ in found) == boxes


@pytest.mark.parametrize(("side", "is_captioned"), [(20, False), (60, True), (300, True)])
def test_a_caption_is_little_longer_than_its_box(side, is_captioned):
    picture = Image.new("RGB", (2000, 1500))
    box = np.array([500, 500, 500 + side, 500 + side]) / (1500, 2000, 1500, 2000)
    drawing.draw(picture, [drawing.Mark(box, (255, 0, 0), "vehicle: 95%")], fit=True)
    left, top, right, _ = picture.getbbox()
    assert right - left <= 1.4 * side and (top < 499) == is_captioned


def test_a_tiled_model_is_evaluated_exported_and_run_on_tiles(trained, shallow_backbone):
    photo, boxes = Image.new("RGB", (160, 128)), collections.defaultdict(list)
    for seed, (left, top) in enumerate(itertools.product((0, 1), repeat=2), 100):
        one = support.features(seed, (64, 64))
        photo.paste(support.decoded(one["encoded"][0]), (96 * left, 64 * top))
        boxes["object/class/text"] += one["object/class/text"]
        for key in ("object/bbox/" + name for name in ("xmin", "xmax", "ymin", "ymax")):
            offset, side = (96 * left, 160) if key[-4] == "x" else (64 * top, 128)
            boxes[key].append((offset + 64 * one[key][0]) / side)
    record = {"encoded": [support.encoded(photo, "PNG")], **boxes}
    support.write_records(trained.folder / "test.record", [record])
    whole = od.evaluate(trained.config, trained.run)["mAP"]
    trained.edit("image_resizer {", "image_resizer { tiling { size: 64 overlap: 32 }")
    assert od.evaluate(trained.config, trained.run)["mAP"] > whole + 0.3
    export, words = trained.folder / "export", (f"--pipeline_config_path={trained.config}",)
    log = support.cli("export", trained.run, f"--output_directory={export}", *words).err
    assert "expect tiles of 64" in log
    counts = [len(od.Detector(export, tile=tile)(photo, 0)) for tile in (0, None, 64, 100)]
    assert counts[0] == 10 < counts[3] < counts[1] == counts[2]


def test_the_pieces_of_a_long_object_give_one_mask():
    class WithMasks(Finder):
        def find(self, image):
            found = super().find(image)
            upper_half = np.tile(np.arange(20)[:, None] < 10, (len(found.scores), 1, 20))
            return Detections(found.boxes, found.scores, found.classes, np.float32(upper_half))

    image = np.zeros((100, 300, 3), np.uint8)
    image[30:70, 20:280] = 1
    (found,) = TiledPredictor(WithMasks(sees_whole=False), TILING).predict([image])
    (mask,), (box,) = found.masks, found.boxes
    assert box * [100, 300, 100, 300] == pytest.approx([30, 20, 70, 280])
    assert mask[1:10, 1:-1].all() and not mask[10:].any()
