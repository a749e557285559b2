"""One labelled image in memory."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from object_detection.common.arrays import Array
from object_detection.inputs.image_view import ImageView
from object_detection.inputs.instance_masks import InstanceMasks


@dataclass(frozen=True)
class Instances:
    """The N labelled objects of an image."""

    boxes: Array
    """[N, 4] float32, normalized (ymin, xmin, ymax, xmax)."""
    classes: Array
    """[N] ids, from 1."""
    weights: Array
    difficult: Array
    crowd: Array
    group: Array
    areas: Array
    """[N] pixels, or 0 where the record gives none."""
    masks: InstanceMasks | None = None

    def __len__(self) -> int:
        return len(self.boxes)

    def select(self, which: Array) -> Instances:
        """Returns the objects that a boolean mask or a list of rows picks."""
        if which.dtype == bool and which.all():
            return self
        columns = {name: value for name, value in vars(self).items() if value is not None}
        return Instances(**{name: value[which] for name, value in columns.items()})

    def replace(self, **columns: Any) -> Instances:
        return dataclasses.replace(self, **columns)

    @staticmethod
    def joined(parts: Sequence[Instances]) -> Instances:
        names = vars(parts[0]).keys() - {"masks"}
        columns = {name: np.concatenate([vars(one)[name] for one in parts]) for name in names}
        masks = [one.masks for one in parts if one.masks is not None]
        return Instances(**columns, masks=InstanceMasks.joined(masks) if masks else None)

    @property
    def has_area(self) -> Array:
        return np.asarray((self.boxes[:, 2:] > self.boxes[:, :2]).all(axis=1))


@dataclass(frozen=True)
class Example:
    """One image with its objects."""

    pixels: Array | ImageView
    """[height, width, 3] from 0 to 255: uint8 until an augmentation needs float32."""
    objects: Instances
    place: str = ""
    """The file, the record and the image's name, for messages."""
    source_id: str = ""
    name: str = ""
    image_classes: tuple[int, ...] = ()
    """Classes that the record marks as present or absent, with or without boxes."""

    @property
    def image(self) -> Array:
        """The pixels as an array. A view is rendered each time they are asked for."""
        return self.pixels.to_array() if isinstance(self.pixels, ImageView) else self.pixels

    @property
    def view(self) -> ImageView:
        pixels = self.pixels
        if isinstance(pixels, ImageView):
            return pixels
        return ImageView(lambda: pixels, (pixels.shape[0], pixels.shape[1]))

    @property
    def size(self) -> Array:
        return np.array(self.view.size)

    def with_image(self, image: Array | ImageView) -> Example:
        return dataclasses.replace(self, pixels=image)

    def with_objects(self, objects: Instances | None = None, **columns: Any) -> Example:
        objects = self.objects if objects is None else objects
        if columns:
            objects = objects.replace(**columns)
        return self if objects is self.objects else dataclasses.replace(self, objects=objects)

    def rendered(self) -> Example:
        return self.with_image(self.image)
