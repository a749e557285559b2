"""Decoded images that are kept in bounded memory, for augmentations that use several at once."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable

from object_detection.common.arrays import Array


class ImageCache:
    """Keeps the first images that fit into `limit` bytes.

    Training draws its images evenly, so evicting one for another would gain nothing.
    """

    def __init__(self, limit: int) -> None:
        self._room, self._lock = limit, threading.Lock()
        self._images: dict[Hashable, Array] = {}

    def get(self, key: Hashable, make: Callable[[], Array]) -> Array:
        """Returns the image for a key, read-only. `make` must always give the same one for it."""
        if key in self._images:
            return self._images[key]
        image = make()
        image.flags.writeable = False
        with self._lock:
            if key not in self._images and image.nbytes <= self._room:
                self._images[key] = image
                self._room -= image.nbytes
        return image
