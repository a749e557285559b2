"""Label Studio's JSON and JSON-MIN exports, whose shapes are in percent of the image."""

from __future__ import annotations

import re
import urllib.parse
from typing import Any

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import Annotation, Box, LabelledSet
from object_detection.labelled.folder import LabelFile, SetFolder
from object_detection.labelled.prelabels import marks
from object_detection.storage import photos

NAME = "Label Studio JSON"
_LABEL_KEYS = ("rectanglelabels", "polygonlabels", "ellipselabels", "labels")


def recognizes(file: LabelFile) -> bool:
    has_shapes = re.search(rb'"(from_name|(rectangle|polygon|ellipse|brush)labels)"', file.json)
    has_results = b'"annotations"' in file.json and re.search(rb'"result"\s*:\s*\[', file.json)
    has_tasks = has_results or (
        b'"predictions"' in file.json and b"/data/local-files/" in file.json
    )
    return bool(has_shapes or (has_tasks and re.match(rb"\W*?\[", file.json)))


def _image_name(task: dict[str, Any], place: str) -> str:
    """Returns the path in a task's URL, which for local storage is its `d` parameter."""
    data = task.get("data") if isinstance(task.get("data"), dict) else task
    for value in (data or {}).values():
        if isinstance(value, str):
            path, _, query = value.partition("?")
            name = urllib.parse.parse_qs(query).get("d", [urllib.parse.unquote(path)])[0]
            if name.lower().endswith(photos.EXTENSIONS):
                return name
    raise InputError(f"{place}: it names no image file. Export the project again as JSON.")


def _lists(row: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns a JSON-MIN row's regions, which are under the labelling control's name."""
    lists = (value for value in row.values() if isinstance(value, list))
    return [one for several in lists for one in several if isinstance(one, dict)]


def _regions(
    rows: list[dict[str, Any]], place: str, found: LabelledSet
) -> list[dict[str, Any]] | None:
    """Returns each region's values in one dict, or None for a task that nobody has labelled."""
    is_min = "data" not in rows[0]
    if is_min:
        done = [row for row in rows if row.get("annotation_id") or _lists(row)]
    else:
        key = "completions" if "completions" in rows[0] else "annotations"
        done = [one for row in rows for one in dataset.entries({key: []} | row, key, place)]
    done = [one for one in done if not one.get("was_cancelled")]
    if len(done) > 1:
        text = "tasks with several annotations, of which the ground truth or the newest was taken"
        found.remarks.append((text, place))
    if not done:
        return None
    chosen = max(
        reversed(done),
        key=lambda one: (bool(one.get("ground_truth")), str(one.get("updated_at") or "")),
    )
    return _lists(chosen) if is_min else _results(chosen, place)


def _our_prediction(task: dict[str, Any], place: str) -> list[dict[str, Any]] | None:
    """Returns the regions that `detect --labels` gave a task. Other models' are no labels."""
    listed = task.get("predictions")
    for one in listed if isinstance(listed, list) else ():
        if isinstance(one, dict) and one.get("model_version") == marks.NAME:
            return _results(one, place)
    return None


def _results(labels: dict[str, Any], place: str) -> list[dict[str, Any]]:
    """Returns the regions of an annotation or a prediction."""
    regions: dict[str, dict[str, Any]] = {}
    for count, result in enumerate(dataset.entries(labels, "result", place)):
        if isinstance(result.get("value"), dict):  # A shape and its label may be two results.
            regions.setdefault(str(result.get("id", count)), {}).update(result | result["value"])
    return list(regions.values())


def _outline(region: dict[str, Any], place: str) -> list[float] | None:
    """Returns the outline in percent. A turn is round the point x, y, in pixels."""
    if "points" in region:
        return dataset.points(region["points"], place)
    is_ellipse = "radiusx" in region
    if not is_ellipse and "height" not in region:
        return None
    keys = ("x", "y", "radiusx", "radiusy") if is_ellipse else ("x", "y", "width", "height")
    x, y, across, down = (dataset.number(region.get(key), key, place) for key in keys)
    width, height = dataset.claimed_size(
        region.get("original_width"), region.get("original_height")
    )
    aspect = width / height if width and height else 1
    x, across = x * aspect, across * aspect
    shape = (
        dataset.ellipse(x, y, across, down)
        if is_ellipse
        else dataset.rectangle(x, y, x + across, y + down)
    )
    shape = dataset.turned(
        shape, (x, y), dataset.number(region.get("rotation") or 0, "rotation", place)
    )
    return [value / (1 if index % 2 else aspect) for index, value in enumerate(shape)]


def _annotation(path: str, rows: list[dict[str, Any]], place: str, found: LabelledSet) -> None:
    annotation = Annotation(place, path, [_image_name(rows[0], place)], normalized=True)
    regions = _regions(rows, place, found)
    if regions is None:
        regions, annotation.is_prelabel = _our_prediction(rows[0], place), True
    if regions is None:
        return found.remarks.append(("tasks that nobody has labelled, which were left out", place))
    for count, region in enumerate(regions, 1):
        here = f"{place}, region {count}"
        if outline := _outline(region, here):
            labels = next((region[key] for key in _LABEL_KEYS if region.get(key)), [None])
            scaled = [value / 100 for value in outline]
            for label in labels if isinstance(labels, list) else [labels]:
                name = dataset.class_name(label, here)
                annotation.boxes.append(Box.around(here, name, scaled, "height" not in region))
        elif "rle" in region:
            raise InputError(
                f'{here}: brush masks are not read. Export the project as "Brush labels to COCO".'
            )
        elif "x" in region:
            found.skip_shape(annotation, here)
    found.annotations.append(annotation)


def read(paths: list[str], folder: SetFolder, findings: Findings) -> LabelledSet:
    found = LabelledSet()
    for path in paths:
        with findings.collecting():
            rows = dataset.entries({"tasks": dataset.read_json(path)}, "tasks", path)
            tasks: dict[object, list[dict[str, Any]]] = {}
            for count, row in enumerate(rows):  # JSON-MIN has a row for each annotation of a task.
                with findings.collecting():
                    name = _image_name(row, f"{path}, task {count + 1}")
                    tasks.setdefault((name, str(row.get("id"))), []).append(row)
            for count, task in enumerate(tasks.values(), 1):
                with findings.collecting():
                    _annotation(path, task, f"{path}, task {count}", found)
    return found
