"""Edge Impulse's bounding_boxes.labels and info.labels."""

from __future__ import annotations

from typing import Any

from object_detection.common.errors import Findings
from object_detection.labelled import dataset, own_split
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder

NAME = "Edge Impulse JSON"


def recognizes(file: LabelFile) -> bool:
    return file.name == "bounding_boxes.labels" or (
        file.name == "info.labels" and '"boundingboxes"' in file.start
    )


def _annotation(path: str, entry: dict[str, Any]) -> Annotation:
    name, split = str(entry.get("path")), own_split.named(str(entry.get("category")))
    found = Annotation(f'{path}, image "{name}"', path, [name], split=split)
    shapes = dataset.entries({"boundingboxes": []} | entry, "boundingboxes", found.place)
    for count, shape in enumerate(shapes, 1):
        place = f"{found.place}, box {count}"
        x, y, width, height = (
            dataset.number(shape.get(key), key, place) for key in ("x", "y", "width", "height")
        )
        label = dataset.class_name(shape.get("label"), place)
        found.boxes.append(Box(place, label, (x, y, x + width, y + height)))
    return found


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            content = dataset.read_json(path)
            if isinstance(content, dict) and isinstance(
                boxes := content.get("boundingboxes"), dict
            ):
                content = {"files": [{"path": k, "boundingboxes": v} for k, v in boxes.items()]}
            for entry in dataset.entries(content, "files", path):
                with findings.collecting():
                    found.annotations.append(_annotation(path, entry))
    return found
