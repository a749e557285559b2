"""One labelled image in memory."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from object_detection.arrays import Array


@dataclass(frozen=True)
class Instances:
    """These are the N labelled objects of an image."""

    boxes: Array
    """It is [N, 4] float32: ymin, xmin, ymax, xmax, as shares of the image."""
    classes: Array
    """It is [N] ids, from 1."""
    weights: Array
    difficult: Array
    crowd: Array
    group: Array
    areas: Array
    """It is [N] pixels, or 0 where the record gives none."""
    masks: Array | None = None
    """It is [N, height, width] uint8, 0 or 1."""

    def __len__(self) -> int:
        return len(self.boxes)

    def select(self, which: Array) -> Instances:
        """Returns the objects that a boolean mask or a list of rows picks."""
        if which.dtype == bool and which.all():
            return self
        columns = {name: value for name, value in vars(self).items() if value is not None}
        return Instances(**{name: value[which] for name, value in columns.items()})

    @property
    def has_area(self) -> Array:
        return np.asarray((self.boxes[:, 2:] > self.boxes[:, :2]).all(axis=1))


@dataclass(frozen=True)
class Example:
    """An example is one image with its objects."""

    image: Array
    """It is [height, width, 3] from 0 to 255: uint8 until an augmentation needs float32."""
    objects: Instances
    place: str = ""
    """This is the file, the record and the image's name, for messages."""
    source_id: str = ""
    name: str = ""
    image_classes: tuple[int, ...] = ()
    """The record says of these classes whether they are in the image, with or without boxes."""

    @property
    def size(self) -> Array:
        return np.array(self.image.shape[:2])

    def with_image(self, image: Array) -> Example:
        return dataclasses.replace(self, image=image)

    def with_objects(self, objects: Instances | None = None, **columns: Any) -> Example:
        objects = self.objects if objects is None else objects
        return dataclasses.replace(self, objects=dataclasses.replace(objects, **columns))
