"""YOLO's text files, one for each image, as Darknet, labelImg and Ultralytics lay them out."""

from __future__ import annotations

import os
import re
from typing import NamedTuple

import numpy as np

from object_detection.common.errors import Findings, InputError
from object_detection.config import document
from object_detection.labelled import dataset, own_split
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder, path_names, stem
from object_detection.labelled.formats import class_lists, data_yaml
from object_detection.labelled.formats.data_yaml import DataYaml
from object_detection.labelled.prelabels import marks
from object_detection.storage import files

NAME = "YOLO"


class _Row(NamedTuple):
    place: str
    number: str
    values: list[float]


def recognizes(file: LabelFile) -> bool:
    if file.extension != ".txt" or class_lists.FILE_NAMES.fullmatch(file.name):
        return file.is_named and data_yaml.recognizes(file)
    is_row = re.match(r"\s*\d+(\s+-?[\d.,e-]+){4}", file.start)
    return bool(is_row) or (file.has_image and not own_split.is_list(file.path))


def _rows(path: str, text: str) -> list[_Row]:
    rows = []
    for count, line in enumerate(text.splitlines(), 1):
        if words := line.split():
            place = f"{path}:{count}"
            _, *values = (dataset.number(word, "a value", place) for word in words)
            if len(values) < 4 or max(values[:4]) > 2:
                raise InputError(
                    f"{place}: this is no YOLO row. Write the class's number, and then the box's"
                    " centre x, centre y, width and height, each from 0 to 1."
                )
            if len(values) == 5 and values[4] % 1 and not 0 < values[4] < 1:
                raise InputError(
                    f"{place}: the sixth number is no score and may be an angle, whose unit is not"
                    " known. Export turned boxes as four corners, or remove that column."
                )
            rows.append(_Row(place, words[0], values))
    return rows


def _are_polygons(rows: list[_Row], task: str) -> bool:
    """Says whether a set's long rows are outlines, or boxes with keypoints, scores or track ids."""
    long = [row for row in rows if len(row.values) >= 6]
    if task in ("pose", "segment", "obb") or len({len(row.values) for row in long}) != 1:
        return task != "pose"
    values = np.array([row.values for row in long])
    centres, sizes, extra = values[:, :2], values[:, 2:4], values[:, 4:]
    fits = bool((np.abs(centres - 0.5) + sizes / 2 <= 0.52).all())
    has_visibility = extra.shape[1] % 3 == 0 and np.isin(extra[:, 2::3], (0, 1, 2)).all()
    has_ids = extra.shape[1] < 4 and not (extra % 1).any(axis=0).all()
    if np.abs(extra - 0.5).max() > 1 or (fits and (has_visibility or has_ids)):
        return False
    points = values[:, : values.shape[1] // 2 * 2].reshape(len(values), -1, 2)
    are_turned_boxes = points.shape[1] == 4 and np.allclose(
        points[:, 0] + points[:, 2], points[:, 1] + points[:, 3], atol=0.005
    )
    inside = np.abs(points[:, 2:] - centres[:, None]) <= sizes[:, None] / 2
    could_be_extras = (inside | (points[:, 2:] == 0)).all() or extra.shape[1] < 4
    if fits and could_be_extras and not are_turned_boxes and len(np.unique(values, axis=0)) > 2:
        raise InputError(
            f"{long[0].place}: each row could be a polygon, or a box with more columns after it. In"
            " data.yaml, write `task: segment` for polygons, or `task: pose` for boxes."
        )
    return True


def _box(row: _Row, are_polygons: bool) -> Box:
    if are_polygons and len(row.values) >= 6:  # A score may follow.
        return Box.around(row.place, row.number, row.values[: len(row.values) // 2 * 2])
    return Box(row.place, row.number, dataset.from_centre(*row.values[:4]))


def _image_path(label_path: str) -> str:
    """Returns a label's image without its extension. Ultralytics has `images` for `labels`."""
    return re.sub(r"^(.*[/\\]|)labels([/\\])", r"\1images\2", os.path.splitext(label_path)[0])


def _settings_of(path: str, yamls: list[DataYaml]) -> DataYaml | None:
    above = [one for one in yamls if one.lies_above(path)] or (yamls if len(yamls) == 1 else [])
    return max(
        above,
        key=lambda one: (len(path_names(one.classes.path)), bool(one.split_of(path))),
        default=None,
    )


def is_named_background(image: str) -> bool:
    """Whether an image's folder is named as one of images without objects."""
    return bool(re.search(r"background|negative|empty", "".join(path_names(image)[-2:-1])))


def _backgrounds(labels: list[str], folder: SetFolder, yamls: list[DataYaml]) -> list[str]:
    """Returns the images that have no label file, and so no objects.

    That holds in a folder of labelled images and below it. But labelImg writes beside the images,
    and there such an image has been skipped.
    """
    expected = [
        path_names(_image_path(path))
        for path in labels
        if yamls or _image_path(path) != os.path.splitext(path)[0]
    ]
    labelled = {(*path[:-1], stem(path[-1])) for path in expected}
    folders, named = (
        {path[:-1] for path in labelled},
        {stem(os.path.splitext(p)[0]) for p in labels},
    )
    all_labelled = len(named) == len(labels) and len(labels) >= len(folder.images.paths)
    found = []
    for path in () if all_labelled else folder.images.paths:
        names, settings = tuple(path_names(path)[:-1]), _settings_of(path, yamls)
        ends = [end for end in range(len(names) + 1) if names[:end] in folders]
        # A split that has no labels at all, as many a test split, is not known to be empty.
        is_apart = ends and not any(map(own_split.named, names[ends[-1] :]))
        is_listed = settings and settings.split_of(path) and is_named_background(path)
        if (is_apart or is_listed) and (*names, stem(path)) not in labelled:
            found.append(path)
    return found


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    yamls, found = data_yaml.find(folder), LabelledSet()
    if folder.named:
        paths = [p for p in folder.paths if p not in paths and recognizes(LabelFile(p, folder))]
        paths = [path for path in paths if yamls[0].split_of(_image_path(path))] or paths
    rows: dict[DataYaml | None, dict[str, list[_Row]]] = {}
    is_ours = {}
    for path in paths:
        with findings.collecting():
            is_ours[path] = marks.has_yolo_mark(text := document.read_text(path))
            rows.setdefault(_settings_of(_image_path(path), yamls), {})[path] = _rows(path, text)
    for settings, by_path in rows.items():
        every = [row for several in by_path.values() for row in several]
        are_polygons = _are_polygons(every, settings.task if settings else "")
        for path, several in by_path.items():
            boxes = [_box(row, are_polygons) for row in several]
            found.annotations.append(
                Annotation(
                    path,
                    path,
                    [_image_path(path)],
                    boxes=boxes,
                    normalized=True,
                    is_prelabel=is_ours[path],
                )
            )
    for path in marks.without_unlabelled(_backgrounds(paths, folder, yamls), folder):
        found.annotations.append(Annotation(path, path, [path], normalized=True))
    for annotation in found.annotations:
        if settings := _settings_of(annotation.file_names[0], yamls):
            annotation.split = settings.split_of(annotation.file_names[0])
    for path in folder.paths:
        settings = _settings_of(path, yamls) if path.lower().endswith(".txt") else None
        for end, split in reversed(settings.places if settings else ()):
            if end[-1] == files.base_name(path).casefold():
                found.split_lists[path] = split
    lists = [one.classes for one in yamls if one.classes.names]
    if not (folder.named and lists):
        lists += class_lists.in_text_files(folder)
    class_lists.name_boxes(found, lists, findings)
    return found
