"""From one annotation and its image file to one tf.train.Example."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from object_detection import files, photos
from object_detection.arrays import Array
from object_detection.errors import InputError, suggestion
from object_detection.labelled import copies, masks
from object_detection.labelled.dataset import CORNERS, MAX_BOXES, SLACK, Annotation
from object_detection.labelled.formats import labelme

# What makes each EXIF orientation upright: swap the axes, then mirror x, then mirror y.
_TURNS = {1: "", 2: "x", 3: "xy", 4: "y", 5: "s", 6: "sx", 7: "sxy", 8: "sy"}
_JPEG = ("JPEG", "MPO")
_PHOTO_FORMATS = (*_JPEG, "HEIF", "AVIF")


@dataclass(frozen=True, slots=True)
class LabelledImage:
    """This is an annotation with its image, which has been decoded once and found whole."""

    path: str
    annotation: Annotation
    size: tuple[int, int]
    """These are its width and height when it is upright."""
    turn: str
    thumbnail: Array

    def fits(self, size: Sequence[float], slack: float) -> bool:
        """Says whether all the boxes lie within an image of that size."""
        return bool((self.shares(size) <= 1 + slack).all())

    def shares(self, size: Sequence[float]) -> Array:
        corners = np.array([box.corners for box in self.annotation.boxes], np.float64)
        return np.asarray(corners.reshape(-1, 4) / np.tile(size, 2))

    @property
    def claims_other_size(self) -> bool:
        claimed = self.annotation.size
        return all(claimed) and claimed not in (self.size, self.size[::-1])


@dataclass(frozen=True)
class Encoded:
    """This is one record, with what is known about it."""

    data: bytes
    size: tuple[int, int]
    classes: list[int]
    shares: Array
    """It is [N, 4], with xmin, ymin, xmax and ymax."""
    remarks: list[tuple[str, str]]


def _content(path: str, annotation: Annotation) -> bytes:
    try:
        return (
            labelme.embedded_image(path)
            if path == annotation.source and annotation.holds_image
            else files.read(path)
        )
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read: {files.reason(error)}. Check the file."
        ) from None


def inspect(path: str, annotation: Annotation) -> LabelledImage:
    data = _content(path, annotation)
    image, header = photos.open_image(data, path), photos.open_image(data, path)
    try:
        (width, height), turn = image.size, _TURNS[photos.orientation(header)]
        image.draft(None, (8 * copies.SIDE,) * 2)  # A JPEG decodes much faster at a smaller size.
    except (OSError, ValueError, SyntaxError):
        raise photos.Undecodable(path) from None
    small = copies.thumbnail(photos.upright(image, path))
    return LabelledImage(
        path, annotation, (height, width) if "s" in turn else (width, height), turn, small
    )


def were_resized(images: Sequence[LabelledImage]) -> bool:
    """Says whether most of a set's images were scaled after their boxes were drawn."""
    other = [image for image in images if image.claims_other_size]
    fitting = [image for image in other if image.fits(image.annotation.size, 0.02)]
    if 2 * len(other) <= len(images) or len(fitting) < 0.9 * len(other):
        return False
    were_shrunk = any(not image.fits(image.size, 0.02) for image in fitting)
    were_enlarged = all(
        np.greater_equal(image.size, image.annotation.size).all() for image in other
    )
    return were_shrunk or (were_enlarged and len(fitting) >= 3)


def _check(
    annotation: Annotation, shares: Array, size: Sequence[int], ids: Mapping[str, int]
) -> None:
    if len(shares) > MAX_BOXES:
        raise InputError(
            f"{annotation.place}: above the limit of {MAX_BOXES} boxes. Cut the image into tiles."
        )
    for box, row in zip(annotation.boxes, shares.tolist(), strict=True):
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
        elif not annotation.in_shares and max(box.corners) <= 1 and any(v % 1 for v in box.corners):
            fault = "is in shares of the image. Write pixels."
        else:
            continue
        shown = ", ".join(f"{name} {v:g}" for name, v in zip(CORNERS, box.corners, strict=True))
        raise InputError(f"{box.place}: the box ({shown}) {fault}")


def _turned(shares: Array, planes: list[Array], turn: str) -> tuple[Array, list[Array]]:
    if "s" in turn:
        shares, planes = shares[:, [1, 0, 3, 2]], [mask.T for mask in planes]
    for axis, letter in enumerate("xy"):
        if letter in turn:
            shares[:, [axis, axis + 2]] = 1 - shares[:, [axis + 2, axis]]
            planes = [np.flip(mask, 1 - axis) for mask in planes]
    return shares, planes


def _pixels(image: LabelledImage, remarks: list[tuple[str, str]]) -> tuple[bytes, str]:
    """Returns a JPEG or PNG that TensorFlow shows as a viewer shows the file, and which it is."""
    data = _content(image.path, image.annotation)
    stored = photos.open_image(data, image.path)
    kind, change = "jpeg" if stored.format in _PHOTO_FORMATS else "png", photos.conversion(stored)
    if change:
        remarks.append((change, image.path))
    is_plain = stored.format in (*_JPEG, "PNG") and stored.mode != "CMYK"
    if change or image.turn or not is_plain:  # TensorFlow ignores EXIF.
        data = photos.encoded(photos.upright(stored, image.path), kind, quality=95)
    return data, kind


def _serialized(columns: Mapping[str, Any]) -> bytes:
    from object_detection.runtime import tf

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
    image: LabelledImage, ids: Mapping[str, int], with_masks: bool, resized: bool
) -> Encoded:
    """With `resized`, the boxes were drawn at the size that the annotation claims."""
    annotation, remarks, size = image.annotation, list[tuple[str, str]](), image.size
    # Some tools show the stored pixels, and only the size that they write gives that away.
    as_stored = (
        "s" in image.turn and size != annotation.size == size[::-1] and image.fits(size[::-1], 0.01)
    )
    if as_stored:
        size = size[::-1]
        remarks.append(
            ("photos that were labelled lying on their side, and are now upright", image.path)
        )
    drawn_at: Sequence[float] = (1, 1) if annotation.in_shares else size
    if resized and image.claims_other_size:
        drawn_at = annotation.size
        remarks.append(
            ("images that were resized after labelling, whose boxes were scaled", image.path)
        )
    elif all(annotation.size) and annotation.size != size:
        remarks.append(
            ("annotations whose size is not their image's, which is the one used", annotation.place)
        )
    shares = image.shares(drawn_at)
    _check(annotation, shares, size, ids)
    inside = shares.clip(0, 1)
    has_area = np.asarray((inside[:, 2:] > inside[:, :2]).all(axis=1))
    for row in np.flatnonzero((np.abs(inside - shares) > 1e-4).any(axis=1) | ~has_area):
        what = (
            "that stuck out of the image, and were clipped"
            if has_area[row]
            else "with no area, which were dropped"
        )
        remarks.append((f"boxes {what}", annotation.boxes[row].place))
    boxes = [box for box, kept in zip(annotation.boxes, has_area, strict=True) if kept]
    planes = [masks.decode(box, size, drawn_at) for box in boxes if with_masks]
    inside, planes = _turned(inside[has_area], planes, image.turn if as_stored else "")
    data, kind = _pixels(image, remarks)
    name, classes = files.base_name(image.path), [ids[box.name] for box in boxes]
    if image.path == annotation.source and annotation.holds_image:
        name = files.foreign_base_name(annotation.file_names[-1])
    growth = 1 if annotation.in_shares else np.prod(size) / np.prod(drawn_at)
    columns = {
        "encoded": [data],
        "format": [kind],
        "filename": [name],
        "source_id": [annotation.source_id or name],
        "width": np.array([image.size[0]]),
        "height": np.array([image.size[1]]),
        **{f"object/bbox/{corner}": inside[:, column] for column, corner in enumerate(CORNERS)},
        "object/class/text": [box.name for box in boxes],
        "object/class/label": np.array(classes, int),
        "object/difficult": np.array([box.difficult for box in boxes], int),
        "object/is_crowd": np.array([box.crowd for box in boxes], int),
        "object/area": np.array([box.area * growth for box in boxes], float),
    }
    if with_masks:
        columns["object/mask"] = [photos.encoded(Image.fromarray(mask), "png") for mask in planes]
    return Encoded(_serialized(columns), image.size, classes, inside, remarks)
