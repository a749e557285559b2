"""Finds out which format a folder or a file is in, and reads it."""

from __future__ import annotations

import collections
import os
import re
from collections.abc import Callable
from dataclasses import dataclass

from object_detection import files
from object_detection.console import counted, listed, log
from object_detection.errors import Findings, InputError
from object_detection.labelled import dataset, folder, splits
from object_detection.labelled.dataset import LabelledSet
from object_detection.labelled.folder import ImageIndex
from object_detection.labelled.formats import (
    coco,
    csv_table,
    cvat,
    label_studio,
    labelme,
    voc,
    yolo,
)

VOC, COCO, YOLO, CSV = "Pascal VOC XML", "COCO JSON", "YOLO", "CSV"
LABELME, CVAT, LABEL_STUDIO = "LabelMe JSON", "CVAT XML", "Label Studio JSON"
# Where two formats label the same images equally well, the earlier is taken.
_READERS: dict[str, Callable[[list[str], Findings], LabelledSet]] = {
    VOC: voc.read,
    COCO: coco.read,
    CVAT: cvat.read,
    LABELME: labelme.read,
    LABEL_STUDIO: label_studio.read,
    CSV: csv_table.read,
}
_BY_EXTENSION = {".xml": VOC, ".json": COCO, ".csv": CSV, ".tsv": CSV, ".txt": CSV}
_ADVICE = (
    f"The formats are {', '.join(_READERS)} and {YOLO}. Name the set's top folder, its .zip, or one"
    ' such file. Save a spreadsheet as "CSV UTF-8".'
)


@dataclass
class Discovery:
    """This is a labelled set as it was found, with the files round it."""

    format: str
    labelled: LabelledSet
    images: ImageIndex
    top: str
    paths: list[str]


def _start(path: str, count: int = 20_000) -> str:
    """Returns a file's first text, in whatever encoding, well enough to recognize it."""
    return files.read(path, count).replace(b"\0", b"").decode(errors="ignore").lower()


def _json_format(path: str, is_beside_image: bool) -> str | None:
    content = files.read(path, dataset.MAX_JSON_BYTES).replace(b"\0", b"").lower()
    if b'"shapes"' in content[:2000] or (is_beside_image and not content.strip().endswith(b"}")):
        return LABELME
    if re.search(rb'"(from_name|(rectangle|polygon|ellipse)labels)"', content):
        return LABEL_STUDIO
    is_coco = b'"images"' in content and (b'"categories"' in content or b'"bbox"' in content)
    if is_coco or path.lower().endswith("coco.json"):
        return COCO
    return LABELME if b'"shapes"' in content else None


def _format_of(path: str, images: ImageIndex) -> str | None:
    """Returns None for a stray file. A damaged file that is named like an image is not stray."""
    start, extension = os.path.splitext(files.base_name(path).lower())
    if extension == ".xml":
        text = _start(path)
        if re.search(r"<(\w+:)?annotations[\s>]", text):
            return CVAT
        return VOC if re.search(r"<(\w+:)?annotation[\s>]", text) or images.has(start) else None
    if extension == ".json" and not start.startswith("person_keypoints"):
        return _json_format(path, images.has(start))
    if extension == ".txt" and not yolo.NAME_LISTS.fullmatch(start + extension):
        is_row = re.match(r"\s*\d+(\s+-?[\d.,e-]+){4}", _start(path, 200))
        if (images.has(start) and not splits.is_list(path)) or is_row:
            return YOLO
    if extension in (".csv", ".tsv", ".txt") and csv_table.has_box_columns(_start(path)):
        return CSV
    return None


def _images(labels: str, given: str | None, paths: list[str]) -> ImageIndex:
    folders = [given] if given else folder.usual_image_folders(labels)
    for one in folders:
        index = ImageIndex(one, paths if one == labels else folder.listing(one))
        if index.paths:
            return index
    return ImageIndex(folders[0], [])


def _merit(labelled: LabelledSet, top: str) -> tuple[int, bool]:
    """Prefers the format that labels the most images, and then one that shows the split."""
    annotations = [one for one in labelled.annotations if one.boxes]
    images = {folder.stem(one.file_names[0]) for one in annotations}
    has_split = any(splits.of_annotation(one, one.source, top) for one in annotations)
    return len(images), has_split


def discover(labels: str, image_folder: str | None, findings: Findings) -> Discovery:
    """Reads a folder or one file. What is wrong with single files goes to `findings`."""
    is_folder = files.is_folder(labels)
    top, paths = (labels, folder.listing(labels)) if is_folder else (files.parent(labels), [labels])
    images, by_format = _images(labels, image_folder, paths), collections.defaultdict(list)
    for path in paths:
        if not folder.is_image(path):
            try:
                by_format[_format_of(path, images)].append(path)
            except OSError as error:
                findings.error(path, f"cannot be read: {files.reason(error)}. Check the file.")
    if not is_folder and (None in by_format or YOLO in by_format):
        by_format = collections.defaultdict(
            list, {_BY_EXTENSION.get(os.path.splitext(labels)[1].lower()): paths}
        )
    found = {name: (LabelledSet(), Findings()) for name in (*_READERS, YOLO) if name in by_format}
    for name, (_, problems) in found.items():
        with problems.collecting():
            if name == YOLO:
                found[name] = yolo.read(by_format[name], paths, images, problems), problems
            else:
                found[name] = _READERS[name](by_format[name], problems), problems
    if not found:
        others = [p for p in paths if os.path.splitext(p)[1].lower() in _BY_EXTENSION]
        tried = f" These are empty or in another format: {listed(others, 3)}." if others else ""
        raise InputError(f"{labels}: there are no labels in it.{tried} {_ADVICE}")
    name = max(found, key=lambda name: _merit(found[name][0], top))
    labelled, problems = found.pop(name)
    findings.errors += problems.errors
    findings.warnings += problems.warnings
    if not any(annotation.boxes for annotation in labelled.annotations):
        findings.raise_errors()
        raise InputError(f"{labels}: there are no boxes in it. {_ADVICE}")
    if not images.paths and not any(one.holds_image for one in labelled.annotations):
        raise InputError(
            f"{images.folder}: there are no images here. Name their folder with --images."
        )
    log.info(f"Found {name} labels in {counted(len(by_format[name]), 'file')}.")
    for other in found:
        log.info(
            f"Not using the {other} labels, such as {by_format[other][0]}, which cover no more."
        )
    return Discovery(name, labelled, images, top, paths)
