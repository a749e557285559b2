"""Training tiles: random parts of large photos, drawn so that each decoded photo gives several."""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from object_detection.inputs import spatial
from object_detection.inputs.example import Example
from object_detection.protos import preprocessor_pb2

POOL = 12
"""Tiles come from this many photos at a time."""
TILES_PER_VISIT = 4
"""A photo gives this many tiles, beside those for mosaics, before the next takes its place."""
_WHOLE_PHOTO, _ANYWHERE = 0.1, 0.15
"""The chances of the whole photo, which detection also looks at, and of a tile at any place."""
_CUT_BOXES = preprocessor_pb2.RandomCropImage(overlap_thresh=0.25)


def visit(position: int, slot: int) -> int:
    """Returns the place, in the run's order of photos, of the one that a slot of the pool holds.

    The slots change their photos in turn, so that every step decodes about as many.
    """
    return max(position - slot * TILES_PER_VISIT, 0) // (POOL * TILES_PER_VISIT) * POOL + slot


def draw(photo: Example, side: int, rng: Generator) -> Example:
    """Returns a tile, mostly around an object. It is smaller where the photo is."""
    size, chance, boxes = np.minimum(photo.size, side), rng.random(), photo.objects.boxes
    if chance < _WHOLE_PHOTO:
        return photo
    least, most = np.zeros(2), photo.size - size
    if len(boxes) and chance >= _WHOLE_PHOTO + _ANYWHERE:
        low, high = boxes[rng.integers(len(boxes))].reshape(2, 2) * photo.size
        # The tile holds the whole object, or lies inside one that is larger.
        least, most = np.sort([np.ceil(high) - size, np.floor(low)], axis=0).clip(0, most)
    corner = rng.integers(least.astype(int), most.astype(int), endpoint=True)
    return spatial.cropped(photo, corner, size, _CUT_BOXES)


class RecentPhotos:
    """Keeps the decoded photos that were used last: two pools of them, up to `limit` bytes."""

    def __init__(self, decode: Callable[[int], Example], limit: int) -> None:
        self._decode, self._limit, self._lock = decode, limit, threading.Lock()
        self._photos: OrderedDict[int, Example] = OrderedDict()

    def get(self, number: int) -> Example:
        with self._lock:  # A second thread would decode the same photo, in memory of its own.
            photo = self._photos.pop(number, None) or self._decode(number)
            self._photos[number] = photo
            held = sum(one.image.nbytes for one in self._photos.values())
            while held > self._limit or len(self._photos) > 2 * POOL:
                held -= self._photos.popitem(last=False)[1].image.nbytes
        return photo
