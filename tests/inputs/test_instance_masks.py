"""Lazy masks, against the same steps on plain arrays."""

import numpy as np
import pytest
from pycocotools import mask as run_lengths

from object_detection.evaluation import coco, drawing, outlines
from object_detection.inputs.instance_masks import InstanceMasks


@pytest.mark.parametrize("seed", range(30))
def test_any_chain_of_steps_gives_what_arrays_give(seed):
    rng = np.random.default_rng(seed)
    plain = np.uint8(rng.random((3, 19, 27)) < 0.4)
    plain[0], plain[1, :6], plain[1, :, 20:] = 0, 0, 0
    lazy = InstanceMasks.of(plain, plain.shape[1:])
    for step in rng.integers(5, size=6):
        _, height, width = plain.shape
        if step < 2:
            plain, lazy = np.flip(plain, step + 1), lazy.mirrored(step)
        elif step == 2:
            plain, lazy = plain.swapaxes(1, 2), lazy.transposed()
        elif step == 3:
            rows = np.sort(rng.integers(height, size=15))
            plain, lazy = plain[:, rows, 1:], lazy[:, rows, 1:]
        else:
            plain = np.pad(plain, [(0, 0), (2, 1), (3, 4)])
            lazy = lazy.placed((2, 3), (height + 3, width + 7))
    both = InstanceMasks.joined([lazy, lazy[np.array([False, True, False])]])
    assert np.array_equal(both, plain[[0, 1, 2, 1]]) and np.array_equal(list(lazy), plain)


def test_a_small_object_in_a_large_photo_takes_few_bytes():
    mask = np.zeros((3000, 4000), np.uint8)
    mask[100:180, 200:280] = 1
    assert InstanceMasks.of([mask], mask.shape).nbytes == 80 * 80 // 8


@pytest.mark.parametrize("box", [(0, 0, 1, 1), (0.2, 0.5, 1, 0.9), (0.5, 0.5, 0.501, 0.501)])
def test_a_mask_encoded_in_its_box_equals_the_pasted_one(box):
    mask = np.random.default_rng(0).random((6, 6)) + 0.2
    decoded = run_lengths.decode(coco.encode_in_box(mask, box, (30, 40)))
    assert np.array_equal(decoded, drawing.pasted_mask(mask, box, (30, 40)))


def test_polygons_are_short_and_cover_their_mask():
    y, x = np.mgrid[:200, :300]
    disc, square = np.hypot(y - 90, x - 100) < 70, (y >= 180) & (x >= 270)
    pieces = outlines.polygons((disc | square) & (np.hypot(y - 90, x - 100) > 5))
    assert len(pieces) == 2 and len(pieces[0]) < 40
    for points, mask in zip(pieces, (disc, square), strict=True):
        drawn = run_lengths.frPyObjects([points.ravel().tolist()], 200, 300)
        assert run_lengths.iou(drawn, coco.encode([np.uint8(mask)]), [0]) > 0.95
    assert outlines.polygons(np.zeros((4, 4), bool)) == []
