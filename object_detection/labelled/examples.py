"""From one annotation and its image file to one tf.train.Example."""

from __future__ import annotations

import collections
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from PIL import Image

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError, suggestion
from object_detection.labelled import identity, masks
from object_detection.labelled.dataset import CORNERS, MAX_BOXES, SLACK, Annotation, Box
from object_detection.labelled.identity import Identity
from object_detection.labelled.pairing import Pair
from object_detection.storage import photos
from object_detection.storage.photos import PixelMapping

# What makes each EXIF orientation upright: swap the axes, then mirror x, then mirror y.
_TURNS = {1: "", 2: "x", 3: "xy", 4: "y", 5: "s", 6: "sx", 7: "sxy", 8: "sy"}
_JPEG = ("JPEG", "MPO")
_PHOTO_FORMATS = (*_JPEG, "HEIF", "AVIF")


@dataclass(frozen=True, slots=True)
class LabelledImage:
    """An annotation with its image, which has been decoded once and found whole."""

    pair: Pair
    size: tuple[int, int]
    """Its width and height when it is upright."""
    turn: str
    identity: Identity
    """Once the boxes are placed, it holds their corners on the upright image."""
    is_deep: bool
    """Whether its pixels have more than 8 bits."""
    boxes: list[Box] = field(default_factory=list)
    """The boxes that are kept. `place_boxes` sets this and the fields below."""
    drawn_at: Sequence[float] = (1, 1)
    """The width and height in the unit of the annotation's corners."""
    as_stored: bool = False
    """Whether the boxes were drawn on the stored pixels, before EXIF turns them."""

    @property
    def annotation(self) -> Annotation:
        return self.pair.annotation

    def fits(self, size: Sequence[float], slack: float) -> bool:
        """Says whether all the boxes lie within an image of that size."""
        return bool((_normalized(self.annotation.boxes, size) <= 1 + slack).all())

    @property
    def claims_other_size(self) -> bool:
        claimed = self.annotation.size
        return all(claimed) and claimed not in (self.size, self.size[::-1])


@dataclass(frozen=True)
class Encoded:
    """One record, with what is known about it."""

    data: bytes
    digest: str
    """The digest of the image as the record holds it."""
    size: tuple[int, int]
    classes: list[int]
    corners: Array
    """[N, 4] normalized (xmin, ymin, xmax, ymax)."""
    remarks: list[tuple[str, str]]


def _normalized(boxes: Sequence[Box], size: Sequence[float]) -> Array:
    corners = np.array([box.corners for box in boxes], np.float64)
    return np.asarray(corners.reshape(-1, 4) / np.tile(size, 2))


def _content(pair: Pair) -> bytes:
    embedded = pair.annotation.embedded_image
    return embedded() if embedded and pair.is_embedded else photos.read(pair.path)


def inspect(pair: Pair) -> LabelledImage:
    """Decodes a pair's image for its size and identity. Raises InputError if it is damaged."""
    data = _content(pair)
    known = identity.identify(data, pair.path, read=lambda: _content(pair))
    header = photos.open_image(data, pair.path)
    is_deep, turn = photos.is_deep(header), _TURNS[photos.orientation(header)]
    return LabelledImage(pair, photos.upright_size(header), turn, known, is_deep)


def resized(images: Sequence[LabelledImage]) -> set[str]:
    """Returns the paths of the images that were scaled after their boxes were drawn.

    labelImg also writes another photo's size beside right boxes. So the boxes must fit the claimed
    size, and the image must have kept its shape, or have been squeezed along with others.
    """
    other = [image for image in images if image.claims_other_size]
    fitting = [image for image in other if image.fits(image.annotation.size, 0.02)]
    found, by_size = set(), collections.defaultdict(list)
    for image in fitting:
        across, down = np.divide(image.size, image.annotation.size)
        if abs(across / down - 1) <= 0.002 + 1 / min(image.size):
            found.add(image.pair.path)
        else:
            by_size[image.size].append(image)
    is_most = 2 * len(other) > len(images) and len(fitting) >= 0.9 * len(other)
    all_of_size = collections.Counter(one.size for one in other if one.pair.path not in found)
    batches = [one for size, one in by_size.items() if len(one) == all_of_size[size] > 1]
    for batch in [fitting] if is_most else batches:
        were_shrunk = any(not image.fits(image.size, 0.02) for image in batch)
        were_enlarged = len(batch) >= 3 and all(
            np.greater_equal(image.size, image.annotation.size).all() for image in batch
        )
        if were_shrunk or were_enlarged:
            found.update(image.pair.path for image in batch)
    return found


def _check_boxes(
    annotation: Annotation, corners: Array, size: Sequence[int], ids: Mapping[str, int]
) -> None:
    if len(corners) > MAX_BOXES:
        raise InputError(
            f"{annotation.place}: above the limit of {MAX_BOXES} boxes. Cut the image into tiles."
        )
    for box, row in zip(annotation.boxes, corners.tolist(), strict=True):
        if box.name not in ids:
            raise InputError(
                f'{box.place}: the class "{box.name}" is not in the label map.'
                f"{suggestion(box.name, ids)} Correct one of them."
            )
        if row[0] > row[2] or row[1] > row[3]:
            fault = "has swapped corners. Each min must be below its max."
        elif min(row) < -SLACK or max(row) > 1 + SLACK:
            fault = (
                f"lies far outside its image, which is {size[0]} x {size[1]}. If the image was "
                "resized or turned after labelling, use the original."
            )
        elif (
            not annotation.normalized and max(box.corners) <= 1 and any(v % 1 for v in box.corners)
        ):
            fault = "runs from 0 to 1. Write pixels."
        else:
            continue
        shown = ", ".join(f"{name} {v:g}" for name, v in zip(CORNERS, box.corners, strict=True))
        raise InputError(f"{box.place}: the box ({shown}) {fault}")


def _turned(corners: Array, turn: str) -> Array:
    corners = corners[:, [1, 0, 3, 2] if "s" in turn else [0, 1, 2, 3]]
    for axis, letter in enumerate("xy"):
        if letter in turn:
            corners[:, [axis, axis + 2]] = 1 - corners[:, [axis + 2, axis]]
    return corners


def _turned_mask(mask: Array, turn: str) -> Array:
    axes = [1 - axis for axis, letter in enumerate("xy") if letter in turn]
    return np.flip(mask.T if "s" in turn else mask, tuple(axes))


def _check_rivals(image: LabelledImage, corners: Array, size: Sequence[float]) -> None:
    """Refuses an image that another format labels differently, beyond rounding and clipping."""
    names = [box.name.casefold() for box in image.annotation.boxes]
    for rival in image.pair.rivals:
        theirs = _normalized(rival.boxes, (1, 1) if rival.normalized else size).clip(0, 1)
        slack = 0.01 + 2 / min(size)
        agree = np.abs(corners.clip(0, 1)[:, None] - theirs).max(axis=2) <= slack
        for column, box in enumerate(rival.boxes):  # Its classes may have other names throughout.
            if box.name.casefold() in names:
                agree[:, column] &= np.equal(names, box.name.casefold())
        ours_empty, theirs_empty = ((b[:, 2:] <= b[:, :2]).any(axis=1) for b in (corners, theirs))
        if not ((agree.any(1) | ours_empty).all() and (agree.any(0) | theirs_empty).all()):
            raise InputError(
                f"{image.annotation.place} and {rival.place} give {image.pair.path} different"
                " boxes. Remove the labels that are out of date, or name the right file or folder."
            )


def place_boxes(
    image: LabelledImage, ids: Mapping[str, int], is_resized: bool, remarks: list[tuple[str, str]]
) -> LabelledImage | None:
    """Checks the boxes, and puts them on the upright image. Returns None to leave the image out."""
    annotation, size, path = image.annotation, image.size, image.pair.path
    is_swapped = size != annotation.size == size[::-1] and image.fits(size[::-1], 0.01)
    # Some tools show the stored pixels, and only the size that they write gives that away.
    as_stored = bool(image.turn) and (annotation.ignores_exif or ("s" in image.turn and is_swapped))
    if as_stored:
        size = size[::-1] if "s" in image.turn else size
        remarks.append(("photos that were labelled lying on their side, and are now upright", path))
    elif is_swapped and not image.fits(size, 0.02):
        raise InputError(
            f"{annotation.place}: its boxes fit only a photo of {size[1]} x {size[0]}, and {path}"
            f" is {size[0]} x {size[1]}. It was turned after labelling: turn it back."
        )
    pixels = annotation.size if is_resized else size
    if is_resized:
        remarks.append(("images that were resized after labelling, whose boxes were scaled", path))
    elif all(annotation.size) and annotation.size != size:
        text = "annotations whose size is not their image's, which is the one used"
        remarks.append((text, annotation.place))
    drawn_at = (1, 1) if annotation.normalized else pixels
    corners = _normalized(annotation.boxes, drawn_at)
    _check_boxes(annotation, corners, size, ids)
    _check_rivals(image, corners, pixels)
    inside, kept = corners.clip(0, 1), dict[tuple[object, ...], int]()
    for row, (box, values) in enumerate(zip(annotation.boxes, inside.tolist(), strict=True)):
        first = kept.get(key := (box.name, box.corners))
        if values[2] <= values[0] or values[3] <= values[1]:
            remarks.append(("boxes with no area, which were dropped", box.place))
        elif first is not None and annotation.boxes[first].segmentation == box.segmentation:
            remarks.append(("boxes that were written twice, and are kept once", box.place))
        else:
            kept[key if first is None else (row,)] = row
            if np.abs(corners[row] - values).max() > 1e-4:
                remarks.append(("boxes that stuck out of the image, and were clipped", box.place))
    if not kept and (annotation.boxes or annotation.lost_objects):
        text = "images whose objects gave no box, which were left out and not taught as background"
        remarks.append((text, annotation.place))
        return None
    rows = list(kept.values())
    known = replace(image.identity, boxes=_turned(inside[rows], image.turn if as_stored else ""))
    boxes = [annotation.boxes[row] for row in rows]
    return replace(image, identity=known, boxes=boxes, drawn_at=drawn_at, as_stored=as_stored)


def _tensorflow_decodes(data: bytes) -> bool:
    """Whether TensorFlow decodes an image file. Pillow forgives more, such as a cut-off PNG."""
    from object_detection.system.runtime import eager, tf

    try:
        with eager():
            tf.raw_ops.DecodeImage(contents=np.array(data, object), channels=3)
    except tf.errors.OpError:
        return False
    return True


def _pixels(
    image: LabelledImage, mapping: PixelMapping, remarks: list[tuple[str, str]]
) -> tuple[bytes, str]:
    """Returns a JPEG or PNG that TensorFlow shows as a viewer shows the file, and which it is."""
    data, path = _content(image.pair), image.pair.path
    stored = photos.open_image(data, path)
    kind, change = "jpeg" if stored.format in _PHOTO_FORMATS else "png", photos.conversion(stored)
    if change:
        remarks.append((change, path))
    is_plain = stored.format in (*_JPEG, "PNG") and stored.mode != "CMYK"
    if change or image.turn or not (is_plain and _tensorflow_decodes(data)):  # It ignores EXIF.
        data = photos.encoded(photos.upright(stored, path, mapping), kind, quality=95)
    return data, kind


def _serialized(columns: Mapping[str, Any]) -> bytes:
    from object_detection.system.runtime import tf

    example = tf.train.Example()
    for key, values in columns.items():
        feature = example.features.feature[f"image/{key}"]
        if isinstance(values, np.ndarray):
            target = feature.float_list if values.dtype.kind == "f" else feature.int64_list
            target.value.extend(values.tolist())
        else:
            feature.bytes_list.value.extend(
                v if isinstance(v, bytes) else v.encode(errors="replace") for v in values
            )
    return bytes(example.SerializeToString(deterministic=True))


def encode(
    image: LabelledImage, ids: Mapping[str, int], with_masks: bool, mapping: PixelMapping
) -> Encoded:
    """Returns the record of an image whose boxes have been placed."""
    annotation, remarks, boxes = image.annotation, list[tuple[str, str]](), image.boxes
    corners, turn = np.asarray(image.identity.boxes), image.turn if image.as_stored else ""
    size = image.size[::-1] if "s" in turn else image.size
    data, kind = _pixels(image, mapping, remarks)
    name, classes = image.pair.name, [ids[box.name] for box in boxes]
    growth = 1 if annotation.normalized else np.prod(size) / np.prod(image.drawn_at)
    columns = {
        "encoded": [data],
        "format": [kind],
        "filename": [name],
        "source_id": [annotation.source_id or name],
        "width": np.array([image.size[0]]),
        "height": np.array([image.size[1]]),
        **{f"object/bbox/{corner}": corners[:, column] for column, corner in enumerate(CORNERS)},
        "object/class/text": [box.name for box in boxes],
        "object/class/label": np.array(classes, int),
        "object/difficult": np.array([box.difficult for box in boxes], int),
        "object/is_crowd": np.array([box.crowd for box in boxes], int),
        "object/area": np.array([box.area * growth for box in boxes], float),
    }
    if any(box.group_of for box in boxes):
        columns["object/group_of"] = np.array([box.group_of for box in boxes], int)
    if any(box.weight != 1 for box in boxes):
        columns["object/weight"] = np.array([box.weight for box in boxes], float)
    if with_masks:
        planes = (_turned_mask(masks.decode(box, size, image.drawn_at), turn) for box in boxes)
        columns["object/mask"] = [photos.encoded(Image.fromarray(mask), "png") for mask in planes]
    return Encoded(
        _serialized(columns), identity.digest(data), image.size, classes, corners, remarks
    )
