"""COCO's JSON, with polygons and run lengths for masks."""

from __future__ import annotations

from typing import Any

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet, clean
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.prelabels import marks

NAME = "COCO JSON"


def recognizes(file: LabelFile) -> bool:
    if file.extension != ".json" or file.is_named:
        return file.extension == ".json"
    has_keys = b'"images"' in file.json and (b'"categories"' in file.json or b'"bbox"' in file.json)
    return (has_keys or file.name.endswith("coco.json")) and "person_keypoints" not in file.name


def _entries(path: str, content: Any, name: str, *keys: str) -> list[dict[str, Any]]:
    entries = dataset.entries(content, name, path)
    for count, entry in enumerate(entries, 1):
        for key in keys:
            if entry.get(key) is None:
                raise InputError(f'{path}: entry {count} of "{name}" has no "{key}". Add it.')
    return entries


def _key(value: object) -> str:
    return clean(value).removesuffix(".0")


def _by_id(path: str, content: Any, name: str, key: str) -> dict[str, dict[str, Any]]:
    found: dict[str, dict[str, Any]] = {}
    for entry in _entries(path, content, name, "id", key):
        if found.setdefault(_key(entry["id"]), entry) is not entry:
            raise InputError(
                f'{path}: two of the "{name}" have id {entry["id"]}. Give each its own.'
            )
    return found


def _box(entry: dict[str, Any], names: dict[str, str], place: str) -> Box:
    if _key(entry["category_id"]) not in names:
        raise InputError(
            f'{place}: category_id {entry["category_id"]} is not in "categories". Add it there.'
        )
    if not isinstance(entry.get("bbox"), list) or len(entry["bbox"]) != 4:
        raise InputError(f"{place}: bbox is not four numbers. Write [x, y, width, height].")
    x, y, width, height = (dataset.number(value, "bbox", place) for value in entry["bbox"])
    corners: tuple[float, ...] = (x, y, x + width, y + height)
    shape, crowd = entry.get("segmentation"), entry.get("iscrowd")
    if isinstance(shape, list):  # Scripts write a box's four numbers here, which is no outline.
        outlines = shape if all(isinstance(one, list) for one in shape) else [shape]
        shape = [one for one in outlines if len(one) >= 6]
    if isinstance(cvat := entry.get("attributes"), dict):
        if not shape:  # CVAT writes a box as it was before it was turned.
            degrees = dataset.number(cvat.get("rotation") or 0, "rotation", place)
            corners = dataset.around_turned(corners, degrees)
        elif isinstance(shape, dict) and "occluded" in cvat:  # Its iscrowd means "run lengths".
            crowd = cvat.get("is_crowd")
    return Box(
        place,
        names[_key(entry["category_id"])],
        corners,
        crowd=_key(crowd).lower() in ("1", "true"),
        area=dataset.number(entry.get("area") or 0, "area", place),
        segmentation=shape or None,
    )


def _read_file(path: str, findings: Findings) -> tuple[list[Annotation], list[tuple[str, str]]]:
    """Returns the images, and each class's id and name."""
    content = dataset.read_json(path)
    categories = _by_id(path, content, "categories", "name")
    names = {key: dataset.class_name(entry["name"], path) for key, entry in categories.items()}
    photos = _by_id(path, content, "images", "file_name")
    images = {
        key: Annotation(
            f"{path}, image {key}",
            path,
            [str(entry["file_name"])],
            dataset.claimed_size(entry.get("width"), entry.get("height")),
            source_id=key,
        )
        for key, entry in photos.items()
    }
    entries, spoilt = _entries(path, content, "annotations", "image_id", "category_id"), set()
    for count, entry in enumerate(entries, 1):
        place, image = f"{path}, annotation {count}", _key(entry["image_id"])
        try:
            if image not in images:
                raise InputError(
                    f'{place}: image_id {entry["image_id"]} is not in "images". Add it there.'
                )
            images[image].boxes.append(_box(entry, names, place))
        except InputError as error:
            findings.errors.append(str(error))
            spoilt.add(image)
    for key, entry in photos.items():
        if "prelabel" in entry:
            images[key].is_prelabel = entry["prelabel"] == marks.of(images[key].boxes)
    # Roboflow's category 0 only groups the others.
    if "0" not in {_key(entry["category_id"]) for entry in entries}:
        names.pop("0", None)
    return [one for key, one in images.items() if key not in spoilt], list(names.items())


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found, classes = LabelledSet(), dict[tuple[str, str], None]()
    for path in paths:
        with findings.collecting():
            annotations, pairs = _read_file(path, findings)
            found.annotations += annotations
            classes |= dict.fromkeys(pairs)
    keys, names = [key for key, _ in classes], list(dict.fromkeys(name for _, name in classes))
    is_one_to_one = len(set(keys)) == len(names) == len(classes)
    if is_one_to_one and all(key.isdecimal() and int(key) < 2**31 - 1 for key in keys):
        shift = int(0 in map(int, keys))
        found.ids = {name: int(key) + shift for name, key in zip(names, keys, strict=True)}
        change = "start at 0, which is the background's id here, so each is raised by 1" * shift
    else:
        found.ids = {name: number for number, name in enumerate(names, 1)}
        change = "are not one whole number for each class, so the classes are numbered anew"
    if change and not folder.label_map:
        findings.warn(paths[0], f"the category ids {change}. The label map has the new ids.")
    return found
