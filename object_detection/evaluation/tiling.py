"""Prediction on overlapping tiles of a large photo, merged in the photo's own coordinates."""

from __future__ import annotations

import collections
import itertools
import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.config.checks.model_checks import LEAST_TILE
from object_detection.evaluation import drawing, pascal
from object_detection.evaluation.structures import Detections, Predictor
from object_detection.protos.image_resizer_pb2 import ImageResizer

MAX_TILES = 2000
DEFAULT_OVERLAP = 0.2
"""The overlap as a fraction of the size, where none is given."""
_TILES_AT_ONCE = 8
_SEAM = 0.01
"""A box that ends within this fraction of a tile from its inner edge counts as cut off there."""
_SAME_OBJECT_IOU = 0.5
_MOST_WHOLE_PIXELS = 16e6


@dataclass(frozen=True)
class Tiling:
    """Square tiles, with the least overlap between neighbours, in the photo's pixels."""

    size: int
    overlap: int

    @classmethod
    def of(cls, resizer: ImageResizer) -> Tiling | None:
        size, overlap = resizer.tiling.size, resizer.tiling.overlap
        if not resizer.tiling.HasField("overlap"):
            overlap = int(size * DEFAULT_OVERLAP)
        return cls(size, overlap) if size else None

    @classmethod
    def chosen(cls, tile: int | None, own: Tiling | None) -> Tiling | None:
        """Returns the tiling that --tile asks for: the model's own by default, and none for 0."""
        if tile is None or (own and tile == own.size):
            return own
        if not isinstance(tile, numbers.Integral) or (tile != 0 and tile < LEAST_TILE):
            raise InputError(
                f"--tile cannot be {tile!r}. Give a side of {LEAST_TILE} pixels or more, or 0 for "
                "no tiles."
            )
        fraction = own.overlap / own.size if own else DEFAULT_OVERLAP
        return cls(int(tile), int(tile * fraction)) if tile else None

    def _starts(self, side: int) -> list[int]:
        room = max(side - self.size, 0)
        count = math.ceil(room / (self.size - self.overlap)) + 1
        return list(np.linspace(0, room, count).round().astype(int).tolist())

    def windows(self, height: int, width: int) -> Array:
        """Returns [T, 4] (top, left, bottom, right), spread evenly within the photo."""
        tops, lefts = self._starts(height), self._starts(width)
        if len(tops) * len(lefts) > MAX_TILES:
            raise InputError(
                f"A photo of {width} x {height} takes {len(tops) * len(lefts)} tiles of {self.size}"
                f" pixels, and the limit is {MAX_TILES}. Choose larger tiles."
            )
        corners = np.array(list(itertools.product(tops, lefts)))
        return np.hstack([corners, np.minimum(corners + self.size, (height, width))])


@dataclass(frozen=True)
class _Candidates:
    """The detections of one window, in the photo's pixels."""

    window: Array
    found: Detections
    is_cut: Array


class TiledPredictor:
    """A predictor that runs another on each tile, and once more on the whole photo."""

    def __init__(self, predictor: Predictor, tiling: Tiling) -> None:
        self._predictor, self._tiling = predictor, tiling

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return list(map(self._predict_one, images))

    def _predict_one(self, image: Array) -> Detections:
        size = np.array(image.shape[:2])
        windows = self._tiling.windows(*size.tolist())
        if len(windows) == 1:
            return self._predictor.predict([image])[0]
        # A model makes floats of its whole input before it scales that down.
        stride = math.ceil(math.sqrt(size.prod() / _MOST_WHOLE_PIXELS))
        views = [image[top:bottom, left:right] for top, left, bottom, right in windows]
        views.append(image[::stride, ::stride])
        found: list[Detections] = []
        for start in range(0, len(views), _TILES_AT_ONCE):
            batch = views[start : start + _TILES_AT_ONCE]
            found += self._predictor.predict(list(map(np.ascontiguousarray, batch)))
        windows = np.vstack([windows, [0, 0, *size]])
        merged = _merge(
            [self._candidates(*pair, size) for pair in zip(windows, found, strict=True)]
        )
        return replace(merged, boxes=(merged.boxes / np.tile(size, 2)).astype(np.float32))

    def _candidates(self, window: Array, found: Detections, size: Array) -> _Candidates:
        """Drops the boxes that another window sees better."""
        boxes = found.boxes * np.tile(window[2:] - window[:2], 2) + np.tile(window[:2], 2)
        seam, is_inner = max(_SEAM * self._tiling.size, 1), window != (0, 0, *size)
        at_edge = (np.abs(boxes - window) <= seam) & is_inner
        is_cut = at_edge[:, :2] | at_edge[:, 2:]
        fits_overlap = boxes[:, 2:] - boxes[:, :2] < self._tiling.overlap - 2 * seam
        is_worse = (is_cut & fits_overlap).any(axis=1) if is_inner.any() else fits_overlap.all(1)
        kept = replace(found, boxes=boxes).select(~is_worse)
        return _Candidates(window, kept, is_cut.any(axis=1)[~is_worse])


def tiled(predictor: Predictor, tiling: Tiling | None) -> Predictor:
    return TiledPredictor(predictor, tiling) if tiling else predictor


def _links(parts: Sequence[_Candidates]) -> dict[int, list[int]]:
    """Pairs the boxes of different windows that agree within the area that both windows see."""
    links, windows = collections.defaultdict(list), np.array([one.window for one in parts])
    starts = np.cumsum([0, *(len(one.is_cut) for one in parts)])
    for first, second in np.argwhere(np.triu(pascal.iou(windows, windows) > 0, 1)):
        a, b, both = parts[first].found, parts[second].found, windows[[first, second]]
        low, high = np.tile(both[:, :2].max(axis=0), 2), np.tile(both[:, 2:].min(axis=0), 2)
        is_same = pascal.iou(a.boxes.clip(low, high), b.boxes.clip(low, high)) > _SAME_OBJECT_IOU
        pairs = np.argwhere(is_same & (a.classes[:, None] == b.classes)) + starts[[first, second]]
        for row, other in pairs.tolist():
            links[row].append(other)
            links[other].append(row)
    return links


def _union(pieces: Detections) -> tuple[Array, Array | None]:
    """Returns the box around an object's pieces, and their joint mask within it."""
    low, high = pieces.boxes[:, :2].min(axis=0), pieces.boxes[:, 2:].max(axis=0)
    if pieces.masks is None or len(pieces.masks) == 1:
        return np.append(low, high), None if pieces.masks is None else pieces.masks[0]
    boxes = (pieces.boxes - np.tile(low, 2)) / np.tile(high - low, 2)
    pairs = zip(pieces.masks, boxes, strict=True)
    masks = [drawing.pasted_mask(mask, box, mask.shape) for mask, box in pairs]
    return np.append(low, high), np.max(masks, axis=0)


def _merge(parts: Sequence[_Candidates]) -> Detections:
    """Groups each object's boxes, one from each window, and gives the group its best score.

    The group's box is its best one that no seam has cut, or else the union of its pieces.
    """
    boxes, scores, classes = (
        np.concatenate([getattr(one.found, name) for one in parts])
        for name in ("boxes", "scores", "classes")
    )
    some_masks = [one.found.masks for one in parts if one.found.masks is not None]
    every = Detections(boxes, scores, classes, np.concatenate(some_masks) if some_masks else None)
    is_cut, links = np.concatenate([one.is_cut for one in parts]), _links(parts)
    sources = np.repeat(np.arange(len(parts)), [len(one.is_cut) for one in parts]).tolist()
    leaders, used = [], set[int]()
    for leader in np.argsort(-scores, kind="stable").tolist():
        if leader in used:
            continue
        group, seen = [leader], {sources[leader]}
        for member in group:
            for other in sorted(links[member], key=lambda row: -scores[row]):
                if other not in used and sources[other] not in seen:
                    seen.add(sources[other])
                    group.append(other)
        used.update(group)
        leaders.append(leader)
        if is_cut[leader]:
            sure = [row for row in group if row == leader or scores[row] >= scores[leader] / 2]
            whole = sorted((row for row in sure if not is_cut[row]), key=lambda row: -scores[row])
            boxes[leader], mask = _union(every.select(np.array(whole[:1] or sure)))
            if every.masks is not None:
                every.masks[leader] = mask
    return every.select(np.array(leaders, int))
