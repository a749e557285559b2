"""Formats that are known and not read, each with the export to choose in its place."""

from __future__ import annotations

import re

from object_detection.common.errors import Findings, InputError
from object_detection.labelled.dataset import LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder

NAME = "Supervisely, DOTA or VIA CSV"
_KINDS = (
    ("Supervisely", ".json", r'"classtitle"', 'Run its app "Export to COCO"'),
    (
        "DOTA",
        ".txt",
        r"(?m)^\s*(-?[\d.]+ +){8}[^\W\d]\S* +[012]\s*$",
        'Export the set as "COCO", or as YOLO\'s oriented boxes',
    ),
    ("VIA CSV", ".csv", r"region_shape_attributes", 'Choose "Export Annotations (as json)"'),
)


def _refusal(file: LabelFile) -> str | None:
    for name, extension, pattern, fix in _KINDS:
        if file.extension == extension and re.search(pattern, file.start):
            return f"{file.path}: {name} labels are not read. {fix}."
    return None


def recognizes(file: LabelFile) -> bool:
    return _refusal(file) is not None


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    raise InputError(str(_refusal(LabelFile(paths[0], folder))))
