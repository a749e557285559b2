"""Finds out which formats a folder or a file is in, reads it, and pairs labels with images."""

from __future__ import annotations

import collections
import os
import re
from dataclasses import dataclass, field, replace

from object_detection.common.console import counted, listed, log
from object_detection.common.errors import Findings, InputError
from object_detection.config.label_map import LabelMap
from object_detection.labelled import own_split, pairing
from object_detection.labelled.dataset import LabelledSet, clean
from object_detection.labelled.folder import (
    ImageIndex,
    LabelFile,
    SetFolder,
    is_image,
    listing,
    stem,
    usual_image_folders,
)
from object_detection.labelled.formats import FORMATS, Format, records, unread
from object_detection.labelled.pairing import Pair
from object_detection.storage import files

_TEXT_EXTENSIONS = (".xml", ".json", ".csv", ".tsv", ".txt")
_ADVICE = (
    f"The formats are {listed([one.NAME for one in FORMATS if one is not unread])}. Name the set's"
    ' top folder, its .zip, or one such file. Save a spreadsheet as "CSV UTF-8".'
)


@dataclass
class Discovery:
    """A labelled set as it was found, with the files round it."""

    labelled: LabelledSet
    pairs: list[Pair]
    folder: SetFolder


@dataclass
class _Reading:
    """The labels that a set has in one format."""

    format: Format
    paths: list[str]
    labelled: LabelledSet = field(default_factory=LabelledSet)
    pairs: list[Pair] = field(default_factory=list)
    problems: Findings = field(default_factory=Findings)

    def run(self, folder: SetFolder) -> None:
        # A record's own image is the one that its boxes are normalized to.
        images = ImageIndex(folder.top, []) if self.format is records else folder.images
        with self.problems.collecting():
            self.labelled = self.format.read(self.paths, folder, self.problems)
            if images.paths or any(one.embedded_image for one in self.labelled.annotations):
                self.pairs = pairing.pairs(self.labelled.annotations, images, self.problems)

    def coverage(self) -> tuple[int, bool, bool, int]:
        """Returns the key that ranks formats: most images, then class names, then a split."""
        labelled = [pair.annotation for pair in self.pairs if pair.annotation.boxes]
        has_split = any(map(own_split.of_labels, labelled))
        boxes = sum(len(one.boxes) for one in self.labelled.annotations)
        return len(labelled), not self.labelled.lacks_names, has_split, 0 if labelled else boxes


def _set_folder(labels: str, image_folder: str | None, label_map: LabelMap | None) -> SetFolder:
    named = None if files.is_folder(labels) else labels
    top = files.parent(labels) if named else labels
    paths, places = listing(top), [image_folder] if image_folder else usual_image_folders(labels)
    indexes = (ImageIndex(one, paths if one == top else listing(one)) for one in places)
    images = next((one for one in indexes if one.paths), ImageIndex(places[0], []))
    return SetFolder(top, paths, images, named, label_map)


def _readings(folder: SetFolder, findings: Findings) -> list[_Reading]:
    by_format = collections.defaultdict(list)
    for path in [folder.named] if folder.named else folder.paths:
        try:
            if not is_image(path):
                file = LabelFile(path, folder)
                by_format[next((one for one in FORMATS if one.recognizes(file)), None)].append(path)
        except OSError as error:
            findings.error(path, f"cannot be read: {files.reason(error)}. Check the file.")
    formats = {
        files.base_name(path): one for one, paths in by_format.items() if one for path in paths
    }
    for path in by_format[None]:  # Each split's labels are called alike, so this is related.
        if (like := formats.get(files.base_name(path))) and not path.lower().endswith(".txt"):
            findings.error(
                path, f"it is empty, or not {like.NAME} like its namesake. Export it again."
            )
    return [_Reading(one, by_format[one]) for one in FORMATS if one in by_format]


def _merge(main: _Reading, other: _Reading, findings: Findings) -> bool:
    """Adds the images that only the other format labels, and says whether there are any."""
    by_path, added = {pair.path: pair for pair in main.pairs}, []
    has_files = not any(pair.is_embedded for pair in main.pairs)
    for pair in other.pairs:
        ours = by_path.get(pair.path)
        if ours and ours.annotation.boxes:
            ours.rivals += [pair.annotation] if pair.annotation.boxes else []
        elif pair.annotation.source != pair.path and (has_files or not pair.is_embedded):
            added.append(pair)
    if not any(pair.annotation.boxes for pair in added):
        return False
    if main.labelled.lacks_names != other.labelled.lacks_names:
        raise InputError(
            f"{main.paths[0]} and {other.paths[0]} label different images, and one gives its"
            " classes only as numbers. Put a classes.txt beside it, with a name on each line."
        )
    main.pairs = list((by_path | {pair.path: pair for pair in added}).values())
    main.labelled.remarks += other.labelled.remarks
    main.labelled.split_lists |= other.labelled.split_lists
    findings.errors += other.problems.errors
    return True


def _explain_unused(other: _Reading, left_out: set[str], findings: Findings) -> None:
    """Reports an unused format, with its faults if it may label images that were left out."""
    stems, name = set(map(stem, left_out)), other.format.NAME
    own = {path for path in other.paths if stem(os.path.splitext(path)[0]) in stems}
    errors = other.problems.errors
    if ours := [
        one for one in errors if re.split(r"(?<=\.\w{3})[:,]|(?<=\.json)[:,]", one)[0] in own
    ]:
        findings.errors += ours
    elif errors and left_out and not other.pairs:
        findings.warnings.append(f"The {name} labels could not be used: {errors[0]}")
    else:
        log.info(f"Not using the {name} labels, such as {other.paths[0]}, which cover no more.")


def labelled_images(labels: str, image_folder: str) -> set[str]:
    """Returns the images that have labels in any format, in a folder or with the images."""
    found, above = set(), files.parent(image_folder)
    usual = [files.join(above, name) for name in ("labels", "Annotations", "annotations")]
    is_inner = files.base_name(image_folder).lower() in ("images", "jpegimages")
    for top in filter(files.is_folder, dict.fromkeys([labels, image_folder, *usual * is_inner])):
        folder = _set_folder(top, image_folder, None)
        for reading in _readings(folder, Findings()):
            if reading.format is not records:
                reading.run(folder)
                found |= {one.path for one in reading.pairs if one.annotation.source != one.path}
    return found


def discover(
    labels: str, image_folder: str | None, label_map: LabelMap | None, findings: Findings
) -> Discovery:
    """Reads a folder or one file. What is wrong with single files goes to `findings`."""
    folder = _set_folder(labels, image_folder, label_map)
    readings = _readings(folder, findings)
    if not readings:
        paths = [labels] if folder.named else folder.paths
        others = [path for path in paths if os.path.splitext(path)[1].lower() in _TEXT_EXTENSIONS]
        tried = f" These are empty or in another format: {listed(others, 3)}." if others else ""
        raise InputError(f"{labels}: there are no labels in it.{tried} {_ADVICE}")
    # Records are made from other labels, so they count only where there are no others.
    for reading in sorted(readings, key=lambda one: one.format is records):
        if reading.format is not records or not any(one.coverage()[0] for one in readings):
            reading.run(folder)
    main, *rest = sorted(readings, key=_Reading.coverage, reverse=True)
    findings.errors += main.problems.errors
    findings.warnings += main.problems.warnings
    if not any(annotation.boxes for annotation in main.labelled.annotations):
        findings.errors += [
            error for one in rest if not findings.errors for error in one.problems.errors
        ]
        findings.raise_errors()
        raise InputError(f"{labels}: there are no boxes in it. {_ADVICE}")
    if not folder.images.paths and not main.pairs:
        raise InputError(
            f"{folder.images.folder}: there are no images here. Name their folder with --images."
        )
    log.info(f"Found {main.format.NAME} labels in {counted(len(main.paths), 'file')}.")
    unused = []
    for other in rest:
        name = other.format.NAME
        if _merge(main, other, findings):
            log.info(f"Found {name} labels of other images in {counted(len(other.paths), 'file')}.")
        else:
            unused.append(other)
    left_out = set(folder.images.paths).difference(pair.path for pair in main.pairs)
    for other in unused:
        _explain_unused(other, left_out, findings)
    remarks = main.labelled.remarks
    for pair in main.pairs:
        if pair.annotation.source == pair.path and not pair.is_embedded:
            remarks.append(
                ("images without a label file, which in YOLO have no objects", pair.path)
            )
    if main.format is not records:
        for path in left_out:
            remarks.append(("images with no annotation, which were left out", path))
    main.pairs.sort(key=lambda pair: (clean(pair.name), pair.path))
    return Discovery(replace(main.labelled, annotations=[]), main.pairs, folder)
