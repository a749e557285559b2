"""YOLO's text files, one for each image, as Darknet, labelImg and Ultralytics lay them out."""

from __future__ import annotations

import os
import re
from typing import Any

import yaml

from object_detection import files
from object_detection.config import document
from object_detection.errors import Findings, InputError
from object_detection.labelled import dataset, folder
from object_detection.labelled.dataset import Annotation, Box, LabelledSet, Split
from object_detection.labelled.folder import ImageIndex

NAME_LISTS = re.compile(r"_?classes\.txt|labels\.txt|.*\.names|_darknet\.labels")
_SPLIT_KEYS = {"test": Split.TEST, "val": Split.VALIDATION, "train": Split.TRAIN}


def _settings(paths: list[str]) -> tuple[str, dict[str, Any]]:
    """Returns the path and the content of Ultralytics' data.yaml, whatever it is called."""
    for path in sorted((p for p in paths if p.lower().endswith((".yaml", ".yml"))), key=len):
        text = document.read_text(path)
        if re.search(r"(?m)^names\s*:", text):
            try:  # This loader reads every value as text, so a class may be called "no".
                return path, dict(yaml.load(text, yaml.BaseLoader))
            except (yaml.YAMLError, RecursionError, ValueError, TypeError) as error:
                cause = " ".join(str(error).split())
                raise InputError(f"{path}: not valid YAML ({cause}). Correct it.") from None
    return "", {}


def _names(paths: list[str], settings_path: str, settings: dict[str, Any]) -> dict[int, str]:
    names = settings.get("names")
    if isinstance(names, dict):
        numbers = (int(dataset.number(key, "a class's number", settings_path)) for key in names)
        return dict(zip(numbers, map(dataset.clean, names.values()), strict=True))
    if isinstance(names, list):
        return dict(enumerate(map(dataset.clean, names)))
    lists = {
        path: [
            dataset.clean(line) for line in document.read_text(path).splitlines() if line.strip()
        ]
        for path in paths
        if NAME_LISTS.fullmatch(files.base_name(path).lower())
    }
    longest = max(lists, key=lambda path: len(lists[path]), default="")
    for path, names in lists.items():
        if names != lists[longest][: len(names)]:
            raise InputError(
                f"{path} and {longest} number the classes differently. Keep the right one."
            )
    return dict(enumerate(lists.get(longest, [])))


def _box(row: str, names: dict[int, str], has_keypoints: bool, place: str) -> Box:
    words = row.split()
    index, *values = (dataset.number(word, "a value", place) for word in words)
    if index % 1 or index < 0 or (names and int(index) not in names):
        raise InputError(
            f"{place}: class {words[0]} is not among the {len(names)} names, which count from 0."
            " Add it to the list of classes."
        )
    name = names.get(int(index), str(int(index)))
    if not name:
        raise InputError(f"{place}: class {words[0]} has an empty name. Name it in data.yaml.")
    if len(values) < 4 or max(values[:4]) > 2:
        raise InputError(
            f"{place}: this is no YOLO row. Write the class's number, and then the box's centre x, "
            "centre y, width and height as shares of the image."
        )
    if len(values) >= 6 and not has_keypoints:
        return Box.around(place, name, values[: len(values) // 2 * 2])  # A score may follow.
    x, y, width, height = values[:4]
    return Box(place, name, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def _image_path(label_path: str) -> str:
    """Ultralytics has `labels` in the path where the image has `images`."""
    return re.sub(r"^(.*[/\\]|)labels([/\\])", r"\1images\2", os.path.splitext(label_path)[0])


def _split(image: str, settings: dict[str, Any]) -> Split | None:
    """Goes by the end of each folder in data.yaml, because their start is usually stale."""
    path = folder.parts(image)[:-1]
    lengths: dict[Split, int] = {}
    for key, split in _SPLIT_KEYS.items():
        values = settings.get(key) or []
        for value in [values] if isinstance(values, str) else values:
            wanted = [part for part in folder.parts(str(value)) if part not in ("", ".", "..")][-2:]
            if wanted and any(path[n : n + len(wanted)] == wanted for n in range(len(path))):
                lengths[split] = len(wanted)
    return max(reversed(lengths), key=lengths.__getitem__, default=None)


def read(
    labels: list[str], paths: list[str], images: ImageIndex, findings: Findings
) -> LabelledSet:
    """Reads the label files. `paths` are all the set's files, among which are the class names."""
    settings_path, settings = _settings(paths)
    names = _names(paths, settings_path, settings)
    found = LabelledSet(ids={name: number + 1 for number, name in names.items()})
    if not names:
        findings.warn(
            labels[0], "there is no data.yaml or classes.txt, so classes are named by number."
        )
    for path in labels:
        with findings.collecting():
            rows = enumerate(document.read_text(path).splitlines(), 1)
            boxes = [
                _box(r, names, "kpt_shape" in settings, f"{path}:{n}") for n, r in rows if r.strip()
            ]
            found.annotations.append(
                Annotation(path, path, [_image_path(path)], boxes=boxes, in_shares=True)
            )
    # With a folder of labels, an image without a label file has no objects. labelImg writes
    # beside the images, and there such an image has been skipped.
    expected = [
        _image_path(path)
        for path in labels
        if settings or _image_path(path) != os.path.splitext(path)[0]
    ]
    labelled = {(files.parent(path), folder.stem(path)) for path in expected}
    folders = {inner for inner, _ in labelled}
    for path in images.paths:
        if (
            files.parent(path) in folders
            and (files.parent(path), folder.stem(path)) not in labelled
        ):
            found.annotations.append(Annotation(path, path, [path], in_shares=True))
            found.remarks.append(
                ("images without a label file, which in YOLO have no objects", path)
            )
    for annotation in found.annotations:
        annotation.split = _split(annotation.file_names[0], settings)
    return found
