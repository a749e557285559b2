"""From a serialized tf.train.Example to checked labels and pixels."""

from __future__ import annotations

import contextlib
import io
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from google.protobuf.message import DecodeError
from PIL.PngImagePlugin import PngImageFile

from object_detection.common.arrays import Array
from object_detection.common.console import counted
from object_detection.common.errors import InputError, suggestion
from object_detection.config.label_map import LabelMap
from object_detection.inputs.example import Example, Instances
from object_detection.inputs.image_view import ImageView
from object_detection.inputs.instance_masks import InstanceMasks
from object_detection.labelled.dataset import MAX_BOXES, SLACK
from object_detection.labelled.formats.records import is_labelled_upright
from object_detection.storage import photos
from object_detection.system.runtime import eager, tf

CORNERS = ("ymin", "xmin", "ymax", "xmax")
_TEXT, _LABEL, _MASK = "image/object/class/text", "image/object/class/label", "image/object/mask"
_Value = TypeVar("_Value")


class Repair(NamedTuple):
    """One way in which a record that TF1 reads is put right."""

    verb: str
    noun: str
    reason: str

    def describe(self, count: int) -> str:
        return f"{self.verb} {counted(count, self.noun)} {self.reason}"


_CLIPPED = Repair("clipped", "box", "that stuck out of the image")
_NO_AREA = Repair("dropped", "box", "with no area")
_BACKGROUND = Repair("dropped", "box", "of the background class")
_ODD_PNG = Repair("read", "PNG", "in spite of a damaged or huge side chunk")


class _Fields:
    """Reads the lists of one tf.train.Example, and notes the repairs that they need."""

    def __init__(self, features: Mapping[str, tf.train.Feature], place: str) -> None:
        self._features, self.place = features, place
        self._keys = set(features)
        self.repairs: list[Repair] = []

    def values(self, key: str) -> Sequence[Any]:
        if key not in self._keys:
            return ()
        feature = self._features[key]
        values: Sequence[Any] = (
            feature.float_list.value or feature.int64_list.value or feature.bytes_list.value
        )
        return values

    def texts(self, key: str) -> list[str]:
        values = self.values(key)
        return [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values]

    def numbers(self, key: str) -> list[float]:
        values = list(self.values(key))
        if values and isinstance(values[0], bytes):
            raise InputError(f"{self.place}: {key} holds text. Write numbers there.")
        return values

    def unequal_length(self, key: str, boxes: int) -> InputError:
        return InputError(
            f"{self.place}: lists of unequal length: {key} has {len(self.values(key))} values for "
            f"{boxes} boxes. Write one value for each box."
        )

    def ignore(self, key: str) -> None:
        self.repairs.append(Repair("ignored", "list", f"of the wrong length in {key}"))


def _is_real(boxes: Array) -> list[bool]:
    """Whether each box is one. Four zeros are padding, or stand for "no objects"."""
    return list(map(any, boxes.tolist()))


def _per_box(values: Sequence[_Value], is_real: list[bool]) -> list[_Value] | None:
    """Returns the values of the boxes that are not padding, or None if they cannot be paired.

    A list may or may not have values for the padding.
    """
    if len(values) == len(is_real):
        return list(itertools.compress(values, is_real))
    return list(values) if len(values) == sum(is_real) else None


def _boxes(fields: _Fields) -> Array:
    keys = [f"image/object/bbox/{corner}" for corner in CORNERS]
    columns = [fields.numbers(key) for key in keys]
    count = max(map(len, columns))
    for key, column in zip(keys, columns, strict=True):
        if len(column) != count:
            raise fields.unequal_length(key, count)
    if count > MAX_BOXES:
        raise InputError(
            f"{fields.place}: {count} boxes, above the limit of {MAX_BOXES}. Cut the image into "
            "tiles."
        )
    boxes = np.array(columns, np.float32).T
    swapped, near = boxes[:, :2] > boxes[:, 2:], np.abs(boxes - 0.5) <= 0.5 + SLACK
    if near.all() and not swapped.any():
        return boxes
    faults = {
        "is not finite. Check for a width or height of 0 in the annotation": ~np.isfinite(boxes),
        "is in pixel coordinates. Divide x by the image's width and y by its height": boxes > 2,
        "has swapped corners. Each min must be below its max": swapped,
        "lies far outside the image. Check the size in the annotation, and the photo's rotation": (
            ~near
        ),
    }
    text, wrong = next(fault for fault in faults.items() if fault[1].any())
    row = wrong.any(axis=1).argmax()
    shown = ", ".join(f"{name} {v:g}" for name, v in zip(CORNERS, boxes[row], strict=True))
    raise InputError(f"{fields.place}: box {row + 1} ({shown}) {text}.")


def _class_id(text: str, number: float | None, labels: LabelMap, place: str) -> int:
    """Returns one box's id, which is 0 for the background. Its text wins over its number."""
    if text in labels.ids:
        return labels.ids[text]
    if text == "background" or text in labels.background_names:
        return 0
    if text or number is None:
        raise InputError(
            f'{place}: the class "{text}" is not in {labels.path}.'
            f"{suggestion(text, labels.ids)} Add it there, or correct the record."
        )
    if number in labels.names or (number == 0 and labels.background_names):
        return int(number)
    fix = "Correct one of them."
    if number == 0:
        fix = (
            'Number the classes from 1, or add item { id: 0 name: "background" } to the label map '
            "if such boxes mark the background."
        )
    raise InputError(
        f"{place}: class id {number:g} is not in {labels.path or 'the model'}, whose ids run from "
        f"{min(labels.names)} to {max(labels.names)}. {fix}"
    )


def _classes(fields: _Fields, is_real: list[bool], labels: LabelMap) -> list[int]:
    written_texts, written_numbers = fields.texts(_TEXT), fields.numbers(_LABEL)
    by_text = any(written_texts) and bool(labels.ids)
    texts = _per_box(written_texts, is_real) if by_text else None
    numbers = _per_box(written_numbers, is_real)
    if texts is None and (numbers is None or (by_text and not written_numbers)):
        raise fields.unequal_length(_TEXT if by_text else _LABEL, len(is_real))
    if by_text and texts is None:
        fields.ignore(_TEXT)
    if written_numbers and numbers is None:
        fields.ignore(_LABEL)
    pairs = itertools.zip_longest(texts or (), numbers or ())
    return [_class_id(text or "", number, labels, fields.place) for text, number in pairs]


def _column(fields: _Fields, name: str, is_real: list[bool], default: float) -> list[float]:
    """Returns an optional value for each box. A list of the wrong length counts as unwritten."""
    key = f"image/object/{name}"
    if written := fields.numbers(key):
        if (values := _per_box(written, is_real)) is not None:
            return values
        fields.ignore(key)
    return [default] * sum(is_real)


def _objects(fields: _Fields, boxes: Array, is_real: list[bool], labels: LabelMap) -> Instances:
    classes = _classes(fields, is_real, labels)
    weights = _column(fields, "weight", is_real, 1)
    if not all(0 <= weight < math.inf for weight in weights):
        raise InputError(
            f"{fields.place}: a box's weight is negative or not finite. Make it 0 or more."
        )
    return Instances(
        boxes,
        np.array(classes, np.int32),
        weights=np.array(weights, np.float32),
        difficult=np.array(_column(fields, "difficult", is_real, 0), bool),
        crowd=np.array(_column(fields, "is_crowd", is_real, 0), bool),
        group=np.array(_column(fields, "group_of", is_real, 0), bool),
        areas=np.array(_column(fields, "area", is_real, 0), np.float32),
    )


def _image_classes(fields: _Fields, labels: LabelMap) -> tuple[int, ...]:
    """Returns the image-level labels. Many records describe the image there in other words."""
    if texts := fields.texts("image/class/text"):
        return tuple(labels.ids[text] for text in texts if text in labels.ids)
    return tuple(int(n) for n in fields.values("image/class/label") if n in labels.names)


def _is_odd_png(data: bytes, place: str) -> bool:
    """Says whether a PNG opens only when its texts and its colour profile are passed over."""
    if not data.startswith(b"\x89PNG"):
        return False
    try:
        PngImageFile(io.BytesIO(data))
    except (OSError, ValueError, SyntaxError):
        with contextlib.suppress(photos.Undecodable):
            return photos.open_image(data, place).format == "PNG"
    return False


def _refuse_sideways(fields: _Fields, encoded: bytes) -> None:
    """Refuses a photo that is stored on its side, and whose boxes are upright.

    The tutorials' script does that to phone photos.
    """
    if b"Exif" not in encoded[: 2**17]:
        return
    claimed = (*fields.values("image/width"), *fields.values("image/height"))
    reach = [max(fields.numbers(f"image/object/bbox/{key}"), default=0) for key in ("xmax", "ymax")]
    with contextlib.suppress(photos.Undecodable):
        if any(reach) and is_labelled_upright(
            photos.open_image(encoded, fields.place), claimed, reach
        ):
            raise InputError(
                f"{fields.place}: the photo is stored on its side and its boxes are upright,"
                " so they are off their objects. Give the records' folder to `object-detection"
                " make-records`, which turns such photos."
            )


def _decoded(data: bytes, place: str, channels: int = 3) -> tf.Tensor:
    """Uses TensorFlow's decoder, because Pillow's gives slightly different pixels from TF1's."""
    contents = np.array(data, object)
    try:
        return tf.raw_ops.DecodeImage(contents=contents, channels=channels, expand_animations=False)
    except tf.errors.OpError:
        raise photos.Undecodable(place) from None


def _view(data: bytes, place: str, channels: int = 3) -> ImageView:
    """Refuses a huge image from its header. Whether an image is good is for TensorFlow to say."""
    with contextlib.suppress(photos.Undecodable):
        header = photos.open_image(data, place)
        if header.format in ("JPEG", "MPO", "PNG"):
            return ImageView(lambda: _decoded(data, place, channels), header.size[::-1])
    with eager():  # In other formats, the decoder's size may not be the header's.
        image = _decoded(data, place, channels)
    return ImageView(lambda: image, (image.shape[0], image.shape[1]))


def decode_image(data: bytes, place: str, channels: int = 3) -> Array:
    return _view(data, place, channels).to_array()


def _masks(fields: _Fields, is_real: list[bool], size: tuple[int, ...]) -> Iterator[Array]:
    """Yields a mask for each box that is not padding."""
    values, place = fields.values(_MASK), fields.place
    if not values:
        raise InputError(f"{place}: it has boxes but no {_MASK}. Make records with masks.")
    masks: Iterable[Array] | None = None
    if isinstance(values[0], bytes):
        if (pngs := _per_box(values, is_real)) is None:
            raise fields.unequal_length(_MASK, len(is_real))
        masks = (decode_image(png, f"{place}, a mask", 1)[..., 0] for png in pngs)
    elif len(values) % math.prod(size) == 0:
        masks = _per_box(list(np.array(values, np.float32).reshape(-1, *size)), is_real)
    for mask in [None] if masks is None else masks:
        if mask is None or mask.shape != size:
            raise InputError(
                f"{place}: the masks are not of the image's size, {size[1]} x {size[0]}. Write one "
                "of that size for each box."
            )
        yield mask


@dataclass(frozen=True)
class Record:
    """An example whose labels are checked and whose image is not decoded yet."""

    fields: _Fields
    name: str
    encoded: bytes
    objects: Instances
    image_classes: tuple[int, ...]
    written_boxes: Array
    """The boxes before any was clipped or dropped."""
    is_kept: Array
    """Which of the boxes that are not padding are among the objects."""

    @property
    def place(self) -> str:
        return self.fields.place

    @property
    def repairs(self) -> list[Repair]:
        return self.fields.repairs

    @property
    def has_masks(self) -> bool:
        return bool(self.fields.values(_MASK))

    def decode(self, with_masks: bool) -> Example:
        return self.as_view(with_masks).rendered()

    def as_view(self, with_masks: bool) -> Example:
        """Returns the example with an image that is decoded when its pixels are asked for."""
        image = _view(self.encoded, self.place)
        source_id = "".join(self.fields.texts("image/source_id")[:1])
        example = Example(image, self.objects, self.place, source_id, self.name, self.image_classes)
        return example.with_objects(masks=self.masks(image.size)) if with_masks else example

    def masks(self, size: tuple[int, int]) -> InstanceMasks:
        """Returns the objects' masks, which must be of the image's `size`."""
        every = _masks(self.fields, _is_real(self.written_boxes), size) if len(self.objects) else ()
        return InstanceMasks.of(itertools.compress(every, self.is_kept), size)


def parse(data: bytes, place: str, labels: LabelMap) -> Record:
    try:
        fields = _Fields(tf.train.Example.FromString(data).features.feature, place)
    except DecodeError:
        raise InputError(
            f"{place}: this is not a tf.train.Example. Name a file of labelled images."
        ) from None
    names = fields.texts("image/filename") or fields.texts("image/source_id")
    name = names[0][:200] if names else ""
    fields.place += f" ({name})" if name else ""
    encoded = next(iter(fields.values("image/encoded")), None)
    if not isinstance(encoded, bytes):
        raise InputError(
            f"{fields.place}: it has no image/encoded. Store the image file's bytes there."
        )
    if _is_odd_png(encoded, fields.place):
        fields.repairs.append(_ODD_PNG)
    _refuse_sideways(fields, encoded)
    written = _boxes(fields)
    is_real = _is_real(written)
    boxes = written[is_real]
    objects = _objects(fields, boxes.clip(0, 1), is_real, labels)
    has_area = objects.has_area
    is_kept = has_area & (objects.classes > 0)
    fields.repairs += [_CLIPPED] * np.count_nonzero((objects.boxes != boxes).any(axis=1))
    fields.repairs += [_NO_AREA] * (len(written) - np.count_nonzero(has_area))
    fields.repairs += [_BACKGROUND] * np.count_nonzero(has_area != is_kept)
    image_classes = _image_classes(fields, labels)
    return Record(fields, name, encoded, objects.select(is_kept), image_classes, written, is_kept)
