"""Crops and flips that are only noted, until the pixels are needed.

The usual augmentations then cost no copy, only the part that stays is mirrored, and the pixels go
from the decoder to the resizer inside TensorFlow, which lets other threads run meanwhile.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from object_detection.common.arrays import Array
from object_detection.system.runtime import eager, tf


@dataclass(frozen=True)
class ImageView:
    """A window of an image, which may be mirrored."""

    load: Callable[[], tf.Tensor | Array]
    """Gives the whole image, as [height, width, channels]."""
    size: tuple[int, int]
    corner: tuple[int, int] | None = None
    """The window's top left in the whole image. With None, the window is all of it."""
    mirrored_axes: frozenset[int] = frozenset()
    photo: int | None = None
    """The number of the training photo that `load` decodes, under which caches keep it."""

    def mirrored(self, axis: int) -> ImageView:
        return replace(self, mirrored_axes=self.mirrored_axes ^ {axis})

    def cropped(self, top: int, left: int, height: int, width: int) -> ImageView:
        if 0 in self.mirrored_axes:
            top = self.size[0] - top - height
        if 1 in self.mirrored_axes:
            left = self.size[1] - left - width
        above, before = self.corner or (0, 0)
        return replace(self, size=(height, width), corner=(above + top, before + left))

    def render(self) -> tf.Tensor | Array:
        """Returns the pixels. Call it with eager execution on."""
        image = self.load()
        if self.corner and isinstance(image, np.ndarray):  # An op would first copy all of it.
            (top, left), (height, width) = self.corner, self.size
            image = image[top : top + height, left : left + width]
        elif self.corner:  # An op takes far longer to start on a list than on an array.
            begin, size = np.array([(*self.corner, 0), (*self.size, -1)])
            image = tf.raw_ops.Slice(input=image, begin=begin, size=size)
        for axis in sorted(self.mirrored_axes):  # TensorFlow is quick only on one axis at a time.
            image = tf.raw_ops.ReverseV2(tensor=image, axis=np.array([axis], np.int32))
        return image

    def to_array(self) -> Array:
        with eager():
            return np.asarray(self.render())
