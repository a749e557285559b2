"""Create ML's JSON, with each box's centre and size. labelImg writes a file for each image."""

from __future__ import annotations

import os
import re
from typing import Any

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder

NAME = "Create ML JSON"


def recognizes(file: LabelFile) -> bool:
    is_list = re.match(rb"[^{]*\[\s*\{", file.json) and re.search(rb'"annotations?"', file.json)
    return file.name.endswith("createml.json") or bool(
        is_list and (b'"coordinates"' in file.json or b'"verified"' in file.json)
    )


def _annotation(path: str, entry: dict[str, Any], place: str) -> Annotation:
    name = entry.get("image") or entry.get("imagefilename")
    if not name:
        raise InputError(f'{place}: it has no "image". Write the name of the image file there.')
    found = Annotation(place, path, [str(name)])
    key = "annotation" if "annotation" in entry else "annotations"
    for count, shape in enumerate(dataset.entries(entry, key, place), 1):
        here, values = f"{place}, box {count}", shape.get("coordinates")
        values = values if isinstance(values, dict) else {}
        numbers = (dataset.number(values.get(k), k, here) for k in ("x", "y", "width", "height"))
        label = dataset.class_name(shape.get("label"), here)
        found.boxes.append(Box(here, label, dataset.from_centre(*numbers)))
    return found


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            entries = dataset.entries({"images": dataset.read_json(path)}, "images", path)
            for count, entry in enumerate(entries, 1):
                with findings.collecting():
                    annotation = _annotation(path, entry, f"{path}, image {count}")
                    if len(entries) == 1:  # The name inside goes stale when the pair is renamed.
                        annotation.file_names.insert(0, os.path.splitext(path)[0])
                    found.annotations.append(annotation)
    return found
