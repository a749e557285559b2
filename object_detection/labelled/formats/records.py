"""TFRecord files that were made for this trainer, with their label map."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from PIL import Image

from object_detection.common.errors import Findings, InputError, suggestion
from object_detection.config import label_map
from object_detection.config.label_map import LabelMap
from object_detection.labelled import dataset
from object_detection.labelled.dataset import CORNERS, Annotation, Bitmap, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder, path_names, shared_start
from object_detection.storage import atomic, files, photos, tfrecord

NAME = "TFRecord"
Features = dict[str, Sequence[Any]]


def recognizes(file: LabelFile) -> bool:
    if re.search(r"\.(tf)?rec(ords?)?(-\d+-of-\d+)?$", file.name):
        return file.is_named or atomic.SET_ASIDE not in path_names(file.path)[-3:]
    is_plain = file.is_named or "record" in file.name or re.search(r"-\d+-of-\d+$", file.name)
    start = files.read(file.path, tfrecord.HEADER_BYTES) if is_plain else b""
    return tfrecord.checksum(start[:8]) == start[8:]


def _features(data: bytes) -> Features:
    """Returns the lists of a tf.train.Example, by their keys without "image/"."""
    from object_detection.system.runtime import tf

    return {
        key.removeprefix("image/"): one.float_list.value
        or one.int64_list.value
        or one.bytes_list.value
        for key, one in tf.train.Example.FromString(data).features.feature.items()
    }


def examples(path: str) -> Iterator[tuple[str, int, Features]]:
    """Yields each record's place, its offset in the file, and its features."""
    count, offset = 1, 0
    try:
        with files.opened(path) as file:
            for data in tfrecord.read_all(file):
                features = _features(data)
                if not isinstance(next(iter(features.get("encoded", ())), None), bytes):
                    raise DecodeError
                yield f"{path}, record {count}", offset, features
                count, offset = count + 1, offset + len(data) + tfrecord.FRAME_BYTES
    except (tfrecord.Damaged, tfrecord.CutOff, DecodeError):
        raise InputError(
            f"{path}, record {count}: the file is damaged or cut off here, or holds no labelled"
            " images. Copy it again, or make it again and close the writer at the end."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {files.reason(error)}. Check it.") from None


def image_at(path: str, offset: int) -> bytes:
    with files.opened(path) as file:
        file.seek(offset)
        return bytes(_features(next(tfrecord.read_all(file)))["encoded"][0])


def _text(value: object) -> str:
    return dataset.clean(value.decode(errors="replace") if isinstance(value, bytes) else value)


def _label_map(path: str, folder: SetFolder, maps: list[LabelMap]) -> LabelMap | None:
    nearness = [shared_start(path_names(one.path)[:-1], path_names(path)[:-1]) for one in maps]
    near = [one for one, count in zip(maps, nearness, strict=True) if count == max(nearness)]
    own = [
        one
        for one in near
        if path_names(one.path)[-1].startswith(path_names(path)[-1].split(".")[0])
    ]
    near = own or near
    if other := next((one for one in near if one.ids != near[0].ids), None):
        if folder.label_map:
            return folder.label_map
        raise InputError(
            f"{path}: both {near[0].path} and {other.path} could be its label map. Name the right"
            " one with --label_map."
        )
    return near[0] if near else folder.label_map


def _class_name(text: str, number: Any, labels: LabelMap | None, place: str) -> str | None:
    """Returns a box's class, or None for the background. The text wins over the number."""
    ids = {dataset.clean(name): n for name, n in labels.ids.items()} if labels else {}
    if labels and (text in ids or (not text and number in labels.names)):
        return dataset.clean(labels.names[ids[text] if text else number])
    if text == "background" or (labels and labels.background_names and not text and number == 0):
        return None
    if labels:
        raise InputError(
            f'{place}: the class "{text or number}" is not in {labels.path}.{suggestion(text, ids)}'
            " Add it there, or correct the record."
        )
    if not text:
        raise InputError(
            f"{place}: its classes have no names. Name its label map with --label_map."
        )
    return text


def _masks(values: Sequence[Any], size: tuple[int, int]) -> list[bytes]:
    if not values or isinstance(values[0], bytes) or len(values) % (size[0] * size[1]):
        return [one for one in values if isinstance(one, bytes)]
    planes = np.reshape(values, (-1, size[1], size[0])) > 0
    return [photos.encoded(Image.fromarray(plane), "png") for plane in planes]


def _boxes(
    features: Features, size: tuple[int, int], labels: LabelMap | None, place: str
) -> list[Box]:
    columns = [features.get(f"object/bbox/{corner}", ()) for corner in CORNERS]
    if len(set(map(len, columns))) > 1:
        raise InputError(f"{place}: its lists of corners differ in length. Make it again.")
    rows = [dataset.corners(row, place) for row in zip(*columns, strict=True)]
    real = [index for index, row in enumerate(rows) if any(row)]  # Four zeros are padding.
    lists = {**features, "object/mask": _masks(features.get("object/mask", ()), size)}

    def value(key: str, count: int, default: Any) -> Any:
        values = lists.get(f"object/{key}", ())
        if len(values) in (len(rows), len(real)):
            return values[real[count] if len(values) == len(rows) else count]
        return default

    boxes = []
    for count, index in enumerate(real):
        here, mask = f"{place}, box {index + 1}", value("mask", count, None)
        text, number = _text(value("class/text", count, "")), value("class/label", count, None)
        if name := _class_name(text, number, labels, here):
            difficult, crowd, group_of, area, weight = (
                dataset.number(value(key, count, int(key == "weight")), key, here)
                for key in ("difficult", "is_crowd", "group_of", "area", "weight")
            )
            shape = [Bitmap(mask)] if mask else None
            flags = bool(difficult), bool(crowd)
            boxes.append(Box(here, name, rows[index], *flags, area, shape, bool(group_of), weight))
    return boxes


def is_labelled_upright(
    header: Image.Image, claimed: Sequence[object], reach: Sequence[float]
) -> bool:
    """Says whether a record's boxes show that they were drawn on its photo as EXIF turns it.

    The tutorials' script stores the photo unturned, and divides the boxes by either size.

    Args:
        header: The record's image.
        claimed: The record's width and height.
        reach: The greatest normalized x and y of its boxes.
    """
    (width, height), (x, y) = header.size, reach
    overflows = max(x, y) > 1.02 and x * width <= height + 1 and y * height <= width + 1
    is_swapped = width != height and tuple(claimed) == (height, width)
    return (is_swapped or overflows) and photos.orientation(header) > 4


def _turn_upright(turned: list[tuple[Annotation, Image.Image, tuple[object, ...]]]) -> bool:
    """Moves all turned photos' boxes upright if any shows the need, and says if it did."""
    scales, votes = [], []
    for annotation, header, claimed in turned:
        reach = np.max([(0, 0), *(box.corners[2:] for box in annotation.boxes)], axis=0)
        upright = photos.upright_size(header)
        scales.append(np.divide(upright if claimed == upright else header.size, upright))
        fits_upright = bool((reach * scales[-1] <= 1.02).all())
        votes.append((is_labelled_upright(header, claimed, reach), fits_upright))
    if not any(is_upright for is_upright, _ in votes):
        return False
    for (annotation, _, _), scale, (_, fits_upright) in zip(turned, scales, votes, strict=True):
        if fits_upright:
            annotation.ignores_exif = False
            annotation.boxes = [
                replace(box, corners=tuple(np.tile(scale, 2) * box.corners))
                for box in annotation.boxes
            ]
    return True


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    maps = [
        label_map.load(path)
        for path in folder.paths
        if path.lower().endswith((".pbtxt", "map.txt"))
        and re.search(r"(?m)^\W*item\s*:?\s*\{", LabelFile(path, folder).start)
    ]
    found, turned = LabelledSet(has_label_map=bool(maps)), []
    for path in paths:
        with findings.collecting():
            labels = _label_map(path, folder, maps)
            for number, name in labels.names.items() if labels else ():
                is_free = number not in found.ids.values()
                found.ids.setdefault(
                    _text(name), number if is_free else max(found.ids.values()) + 1
                )
            for place, offset, features in examples(path):
                with findings.collecting():
                    name, source_id = (
                        _text(next(iter(features.get(key, ())), ""))
                        for key in ("filename", "source_id")
                    )
                    header = photos.open_image(features["encoded"][0], place)
                    annotation = Annotation(
                        place,
                        path,
                        [name or source_id or f"{files.base_name(path)}-{offset}"],
                        boxes=_boxes(features, header.size, labels, place),
                        source_id=source_id,
                        normalized=True,
                        embedded_image=functools.partial(image_at, path, offset),
                        ignores_exif=True,
                    )
                    found.annotations.append(annotation)
                    if photos.orientation(header) > 1:
                        claimed = (*features.get("width", ()), *features.get("height", ()))
                        turned.append((annotation, header, claimed))
                        header.close()  # Its size and EXIF data stay.
    if _turn_upright(turned):
        text = "photos that lay on their side under upright boxes, and are now upright"
        found.remarks += [(text, one.place) for one, _, _ in turned if not one.ignores_exif]
    return found
