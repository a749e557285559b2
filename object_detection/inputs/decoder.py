"""From a serialized tf.train.Example to checked labels and pixels."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from object_detection import photos
from object_detection.arrays import Array
from object_detection.config.label_map import LabelMap
from object_detection.errors import InputError, suggestion
from object_detection.inputs.example import Example, Instances
from object_detection.labelled.dataset import MAX_BOXES, SLACK
from object_detection.runtime import eager, tf

CORNERS = ("ymin", "xmin", "ymax", "xmax")
_OPTIONAL = {
    "weights": ("weight", np.float32, 1),
    "difficult": ("difficult", bool, 0),
    "crowd": ("is_crowd", bool, 0),
    "group": ("group_of", bool, 0),
    "areas": ("area", np.float32, 0),
}


def _values(features: Any, key: str) -> Any:
    kind = key in features and features[key].WhichOneof("kind")
    return getattr(features[key], kind).value if kind else []


def _texts(features: Any, key: str) -> list[str]:
    values = _values(features, key)
    return [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values]


def _numbers(features: Any, key: str, place: str) -> Array:
    if key in features and features[key].bytes_list.value:
        raise InputError(f"{place}: {key} holds text. Write numbers there.")
    return np.array(_values(features, key), np.float64)


def _check_length(key: str, values: Any, count: int, place: str) -> None:
    if len(values) != count:
        raise InputError(
            f"{place}: lists of unequal length: {key} has {len(values)} values for {count} boxes. "
            "Write one value for each box."
        )


def _boxes(features: Any, place: str) -> Array:
    columns = [_numbers(features, f"image/object/bbox/{corner}", place) for corner in CORNERS]
    count = max(map(len, columns))
    for corner, column in zip(CORNERS, columns, strict=True):
        _check_length(f"image/object/bbox/{corner}", column, count, place)
    if count > MAX_BOXES:
        raise InputError(
            f"{place}: {count} boxes, above the limit of {MAX_BOXES}. Cut the image into tiles."
        )
    boxes = np.stack(columns, axis=1).astype(np.float32)
    faults = {
        "is not finite. Check for a width or height of 0 in the annotation": ~np.isfinite(boxes),
        "is in pixel coordinates. Divide x by the image's width and y by its height": boxes > 2,
        "has swapped corners. Each min must be below its max": boxes[:, :2] > boxes[:, 2:],
        "lies far outside the image. Check the size in the annotation, and the photo's rotation": (
            np.abs(boxes - 0.5) > 0.5 + SLACK
        ),
    }
    for text, wrong in faults.items():
        for row in np.flatnonzero(wrong.any(axis=1)):
            shown = ", ".join(f"{name} {v:g}" for name, v in zip(CORNERS, boxes[row], strict=True))
            raise InputError(f"{place}: box {row + 1} ({shown}) {text}.")
    return boxes


def _classes(features: Any, count: int, labels: LabelMap, place: str) -> Array:
    texts = _texts(features, "image/object/class/text")
    numbers = _numbers(features, "image/object/class/label", place)
    if texts:
        _check_length("image/object/class/text", texts, count, place)
    by_text = any(texts) and bool(labels.ids)
    if len(numbers) or not by_text:
        _check_length("image/object/class/label", numbers, count, place)
    if by_text:
        for text in texts:
            if text not in labels.ids:
                raise InputError(
                    f'{place}: the class "{text}" is not in {labels.path}.'
                    f"{suggestion(text, labels.ids)} Add it there, or correct the record."
                )
        return np.array([labels.ids[text] for text in texts], np.int32)
    for number in numbers:
        if number not in labels.names:
            raise InputError(
                f"{place}: class id {number:g} is not in {labels.path or 'the model'}, whose ids "
                f"run from {min(labels.names)} to {max(labels.names)}. Correct one of them."
            )
    return numbers.astype(np.int32)


def _column(features: Any, name: str, count: int, place: str) -> Array:
    key, dtype, default = _OPTIONAL[name]
    values = _numbers(features, f"image/object/{key}", place)
    if not len(values):
        return np.full(count, default, dtype)
    _check_length(f"image/object/{key}", values, count, place)
    if name == "weights" and not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"{place}: a box's weight is negative or not finite. Make it 0 or more.")
    return values.astype(dtype)


def check_size(data: bytes, place: str) -> None:
    """Refuses a huge image from its header. Whether an image is good is for TensorFlow to say."""
    with contextlib.suppress(photos.Undecodable):
        photos.open_image(data, place)


def decode_image(data: bytes, place: str, channels: int = 3) -> Array:
    """Uses TensorFlow's decoder, because Pillow's gives slightly different pixels from TF1's."""
    check_size(data, place)
    try:
        with eager():
            image = tf.raw_ops.DecodeImage(
                contents=data, channels=channels, expand_animations=False
            )
    except tf.errors.OpError:
        raise photos.Undecodable(place) from None
    return np.asarray(image)


def _masks(features: Any, count: int, size: tuple[int, ...], place: str) -> Array:
    values = _values(features, "image/object/mask")
    if count and not len(values):
        raise InputError(
            f"{place}: it has boxes but no image/object/mask. Make records with masks."
        )
    if count and isinstance(values[0], bytes):
        _check_length("image/object/mask", values, count, place)
        masks = [decode_image(png, f"{place}, a mask", 1)[..., 0] for png in values]
        if all(mask.shape == size for mask in masks):
            return (np.stack(masks) > 0).astype(np.uint8)
    elif len(values) == count * size[0] * size[1]:
        return (np.array(values, np.float32).reshape(count, *size) > 0).astype(np.uint8)
    raise InputError(
        f"{place}: the masks are not of the image's size, {size[1]} x {size[0]}. Write one of that "
        "size for each box."
    )


@dataclass(frozen=True)
class Record:
    """An example whose labels are checked and whose image is not decoded yet."""

    place: str
    encoded: bytes
    objects: Instances
    clipped: int
    features: Any
    name: str
    reach: Array
    """This is how far down and to the right the boxes went before they were clipped."""

    @property
    def claimed_size(self) -> tuple[object, ...]:
        """These are the width and the height that the record gives, where it does."""
        return (*_values(self.features, "image/width"), *_values(self.features, "image/height"))

    def decode(self, with_masks: bool) -> Example:
        image = decode_image(self.encoded, self.place)
        source_id = "".join(_texts(self.features, "image/source_id")[:1])
        example = Example(image, self.objects, self.place, source_id, self.name)
        if with_masks:
            masks = _masks(self.features, len(self.objects), image.shape[:2], self.place)
            example = example.with_objects(masks=masks)
        return example.with_objects(example.objects.select(self.objects.has_area))


def parse(data: bytes, place: str, labels: LabelMap) -> Record:
    try:
        features = tf.train.Example.FromString(data).features.feature
    except DecodeError:
        raise InputError(
            f"{place}: this is not a tf.train.Example. Name a file of labelled images."
        ) from None
    names = _texts(features, "image/filename") or _texts(features, "image/source_id")
    name = names[0][:200] if names else ""
    place += f" ({name})" if name else ""
    encoded = _values(features, "image/encoded")
    if not encoded or not isinstance(encoded[0], bytes):
        raise InputError(f"{place}: it has no image/encoded. Store the image file's bytes there.")
    boxes = _boxes(features, place)
    inside = boxes.clip(0, 1)
    classes = _classes(features, len(boxes), labels, place)
    columns = {key: _column(features, key, len(boxes), place) for key in _OPTIONAL}
    clipped = int((inside != boxes).any(axis=1).sum())
    return Record(
        place,
        encoded[0],
        Instances(inside, classes, **columns),
        clipped,
        features,
        name,
        boxes[:, 2:].max(axis=0, initial=0),
    )
