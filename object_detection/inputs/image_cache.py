"""Decoded images or masks in bounded memory, for augmentations that use several at once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from object_detection.common.arrays import Array
from object_detection.inputs.instance_masks import InstanceMasks

_Image = TypeVar("_Image", Array, InstanceMasks)


class ImageCache(Generic[_Image]):
    """Keeps the first images that fit into `limit` bytes.

    Training draws its images evenly, so evicting one for another would gain nothing.
    """

    def __init__(self, limit: int) -> None:
        self._room, self._lock = limit, threading.Lock()
        self._images: dict[Hashable, _Image] = {}

    def get(self, key: Hashable, make: Callable[[], _Image]) -> _Image:
        """Returns the image for a key. `make` must always give the same one for it."""
        if key in self._images:
            return self._images[key]
        image = make()
        with self._lock:
            if key not in self._images and image.nbytes <= self._room:
                self._images[key] = image
                self._room -= image.nbytes
        return image
