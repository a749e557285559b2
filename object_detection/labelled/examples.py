"""One annotation and its image file to one tf.train.Example."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from object_detection import files, photos
from object_detection.arrays import Array
from object_detection.errors import InputError, suggestion
from object_detection.labelled import coco
from object_detection.labelled.dataset import CORNERS, MAX_BOXES, SLACK, Annotation
from object_detection.runtime import tf

# What makes each EXIF orientation upright: swap the axes, then mirror x, then mirror y.
_TURNS = {1: "", 2: "x", 3: "xy", 4: "y", 5: "s", 6: "sx", 7: "sxy", 8: "sy"}


@dataclass(frozen=True)
class Encoded:
    data: bytes
    boxes: int
    remarks: list[tuple[str, str]]
    """Each thing that was mended or assumed, and where."""


def _saved(image: Image.Image, kind: str) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=95)
    return buffer.getvalue()


def _shares(annotation: Annotation, size: tuple[int, int]) -> Array:
    corners = np.array([box.corners for box in annotation.boxes], np.float64).reshape(-1, 4)
    return np.asarray(corners / np.tile(size, 2))


def _check(annotation: Annotation, shares: Array, size: tuple[int, int]) -> None:
    if len(shares) > MAX_BOXES:
        raise InputError(
            f"{annotation.place}: above the limit of {MAX_BOXES} boxes. Cut the image into tiles."
        )
    for box, row in zip(annotation.boxes, shares, strict=True):
        shown = ", ".join(
            f"{name} {value:g}" for name, value in zip(CORNERS, box.corners, strict=True)
        )
        if (row[:2] > row[2:]).any():
            raise InputError(
                f"{box.place}: the box ({shown}) has swapped corners. Each min must be below its"
                " max."
            )
        if (abs(row - 0.5) > 0.5 + SLACK).any():
            raise InputError(
                f"{box.place}: the box ({shown}) lies far outside its image, which is {size[0]} x "
                f"{size[1]}. If the image was resized or turned after labelling, use the original."
            )
        if max(box.corners) <= 1 and any(value % 1 for value in box.corners):
            raise InputError(
                f"{box.place}: the box ({shown}) is in shares of the image. Write pixels."
            )


def _turned(shares: Array, masks: list[Array], turn: str) -> tuple[Array, list[Array]]:
    if "s" in turn:
        shares, masks = shares[:, [1, 0, 3, 2]], [mask.T for mask in masks]
    for axis, letter in enumerate("xy"):
        if letter in turn:
            shares[:, [axis, axis + 2]] = 1 - shares[:, [axis + 2, axis]]
            masks = [np.flip(mask, 1 - axis) for mask in masks]
    return shares, masks


def _example(columns: Mapping[str, Any]) -> bytes:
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


def encode(annotation: Annotation, path: str, ids: Mapping[str, int], with_masks: bool) -> Encoded:
    for box in annotation.boxes:
        if box.name not in ids:
            raise InputError(
                f'{box.place}: the class "{box.name}" is not in the label'
                f" map.{suggestion(box.name, ids)} Correct one of them."
            )
    data = files.read(path)
    stored = photos.open_image(data, path)
    stored_size, kind = stored.size, "jpeg" if stored.format in ("JPEG", "MPO") else "png"
    image = photos.upright(stored, path)
    turn, remarks = _TURNS[photos.orientation(stored)], []
    if turn or stored.format not in ("JPEG", "MPO", "PNG"):  # TensorFlow ignores EXIF.
        data = _saved(image, kind)
    # Some tools show the stored pixels, and only the size that they write gives that away.
    as_stored = (
        image.size != stored_size == annotation.size
        and (_shares(annotation, stored_size) <= 1.01).all()
    )
    size = stored_size if as_stored else image.size
    if as_stored:
        remarks.append(("photos that were labelled lying on their side, and are now upright", path))
    elif all(annotation.size) and annotation.size != size:
        remarks.append(
            ("annotations whose size is not their image's, which is the one used", annotation.place)
        )
    shares = _shares(annotation, size)
    _check(annotation, shares, size)
    inside: Array = shares.clip(0, 1)
    has_area = np.asarray((inside[:, 2:] > inside[:, :2]).all(axis=1))
    for box, clipped, kept in zip(
        annotation.boxes, np.asarray((inside != shares).any(axis=1)), has_area, strict=True
    ):
        remarks += [("boxes that stuck out of the image, and were clipped", box.place)] * bool(
            clipped and kept
        )
        remarks += [("boxes with no area, which were dropped", box.place)] * (not kept)
    boxes = [box for box, kept in zip(annotation.boxes, has_area, strict=True) if kept]
    masks = [coco.mask(box, *size) for box in boxes if with_masks]
    inside, masks = _turned(inside[has_area], masks, turn if as_stored else "")
    columns = {
        "encoded": [data],
        "format": [kind],
        "filename": [files.base_name(path)],
        "source_id": [annotation.source_id or files.base_name(path)],
        "width": np.array([image.width]),
        "height": np.array([image.height]),
        **{f"object/bbox/{corner}": inside[:, column] for column, corner in enumerate(CORNERS)},
        "object/class/text": [box.name for box in boxes],
        "object/class/label": np.array([ids[box.name] for box in boxes], int),
        "object/difficult": np.array([box.difficult for box in boxes], int),
        "object/is_crowd": np.array([box.crowd for box in boxes], int),
        "object/area": np.array([box.area for box in boxes], float),
        **(
            {"object/mask": [_saved(Image.fromarray(mask), "png") for mask in masks]}
            if with_masks
            else {}
        ),
    }
    return Encoded(_example(columns), len(boxes), remarks)
