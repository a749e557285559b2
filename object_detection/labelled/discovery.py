"""The one reading of a folder: which photos it has, and which labels each of them has.

Records, pre-labelling and `score` all start from it.
"""

from __future__ import annotations

import collections
import contextlib
import itertools
import os
import re
import tempfile
from dataclasses import dataclass, field, replace

from object_detection.common.console import counted, listed, log
from object_detection.common.errors import Findings, InputError
from object_detection.config.label_map import LabelMap
from object_detection.labelled import own_split, pairing
from object_detection.labelled.dataset import LabelledSet, clean
from object_detection.labelled.folder import (
    UNLABELLED,
    ImageIndex,
    LabelFile,
    SetFolder,
    is_image,
    listing,
    stem,
    usual_image_folders,
)
from object_detection.labelled.formats import (
    FORMATS,
    Format,
    class_lists,
    data_yaml,
    records,
    unread,
)
from object_detection.labelled.pairing import Pair
from object_detection.storage import files

_TEXT_EXTENSIONS = (".xml", ".json", ".csv", ".tsv", ".txt")
_SET_ENTRY = re.compile(r"(?i)(labels?|annotations?|anns?|xmls?)([_ -].*)?|train\d*")
"""The names of folders that show the one above them to be a set."""
_MOST_LEVELS_UP = 3
_ADVICE = (
    f"The formats are {listed([one.NAME for one in FORMATS if one is not unread])}. Name the set's"
    ' top folder, its .zip, or one such file. Save a spreadsheet as "CSV UTF-8".'
)


@dataclass
class Reading:
    """The labels that a set has in one format."""

    format: Format
    paths: list[str]
    labelled: LabelledSet = field(default_factory=LabelledSet)
    pairs: list[Pair] = field(default_factory=list)
    prelabels: list[Pair] = field(default_factory=list)
    """Our own unedited pre-labels, which are not among the `pairs`."""
    problems: Findings = field(default_factory=Findings)

    def run(self, folder: SetFolder) -> None:
        # A record's own image is the one that its boxes are normalized to.
        images = ImageIndex(folder.top, []) if self.format is records else folder.images
        with self.problems.collecting():
            self.labelled = self.format.read(self.paths, folder, self.problems)
            every = self.labelled.annotations
            if images.paths or any(one.embedded_image for one in every):
                theirs = [one for one in every if not one.is_prelabel]
                self.pairs = pairing.pairs(theirs, images, self.problems)
                # A pre-label whose photo is gone is no loss, and so no error.
                ours = [one for one in every if one.is_prelabel]
                self.prelabels = pairing.pairs(ours, images, Findings())

    def coverage(self) -> tuple[int, bool, bool, int, int]:
        """Returns the key that ranks formats: most images, then class names, then a split."""
        labelled = [pair.annotation for pair in self.pairs if pair.annotation.boxes]
        has_split = any(map(own_split.of_labels, labelled))
        boxes = 0 if labelled else sum(len(one.boxes) for one in self.labelled.annotations)
        return len(labelled), not self.labelled.lacks_names, has_split, len(self.prelabels), boxes


@dataclass
class Discovery:
    """A labelled set as it was found, with the files round it."""

    folder: SetFolder
    readings: list[Reading]
    """Each format that it has, the one that labels most first."""
    labelled: LabelledSet = field(default_factory=LabelledSet)
    pairs: list[Pair] = field(default_factory=list)
    """Each labelled image with the labels that count."""
    notes: list[str] = field(default_factory=list)
    """Lines for the log on which formats were used."""

    @property
    def unlabelled(self) -> set[str]:
        return set(self.folder.images.paths).difference(pair.path for pair in self.pairs)


def _set_folder(labels: str, image_folder: str | None, label_map: LabelMap | None) -> SetFolder:
    named = None if files.is_folder(labels) else labels
    top = files.parent(labels) if named else labels
    paths, places = listing(top), [image_folder] if image_folder else usual_image_folders(labels)
    indexes = (ImageIndex(one, paths if one == top else listing(one)) for one in places)
    images = next((one for one in indexes if one.paths), ImageIndex(places[0], []))
    return SetFolder(top, paths, images, named, label_map)


def _readings(folder: SetFolder, findings: Findings) -> list[Reading]:
    by_format = collections.defaultdict(list)
    for path in [folder.named] if folder.named else folder.paths:
        try:
            if not is_image(path) and not path.endswith(UNLABELLED):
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
    return [Reading(one, by_format[one]) for one in FORMATS if one in by_format]


def _check_names(main: Reading, other: Reading) -> None:
    if main.labelled.lacks_names != other.labelled.lacks_names:
        raise InputError(
            f"{main.paths[0]} and {other.paths[0]} label different images, and one gives its"
            " classes only as numbers. Put a classes.txt beside it, with a name on each line."
        )


def _merge(found: Discovery, other: Reading, findings: Findings) -> bool:
    """Adds the images that only the other format labels, and says whether there are any."""
    by_path, added = {pair.path: pair for pair in found.pairs}, []
    has_files = not any(pair.is_embedded for pair in found.pairs)
    for pair in other.pairs:
        ours = by_path.get(pair.path)
        if ours and ours.annotation.boxes:
            ours.rivals += [pair.annotation] if pair.annotation.boxes else []
        elif pair.has_labels and (has_files or not pair.is_embedded):
            added.append(pair)
    if any(pair.annotation.boxes for pair in added):
        _check_names(found.readings[0], other)
    elif not (added and any(one.prelabels for one in found.readings)):
        return False  # Labels with no box count only where they may correct pre-labels.
    found.pairs = list((by_path | {pair.path: pair for pair in added}).values())
    found.labelled.remarks += other.labelled.remarks
    found.labelled.split_lists |= other.labelled.split_lists
    findings.errors += other.problems.errors
    return True


def _explain_unused(found: Discovery, other: Reading, findings: Findings) -> None:
    """Reports an unused format, with its faults if it may label images that were left out."""
    left_out, name, errors = found.unlabelled, other.format.NAME, other.problems.errors
    stems = set(map(stem, left_out))
    own = {path for path in other.paths if stem(os.path.splitext(path)[0]) in stems}
    if ours := [
        one for one in errors if re.split(r"(?<=\.\w{3})[:,]|(?<=\.json)[:,]", one)[0] in own
    ]:
        findings.errors += ours
    elif errors and left_out and not other.pairs:
        findings.warnings.append(f"The {name} labels could not be used: {errors[0]}")
    elif other.pairs or not other.prelabels:
        found.notes.append(
            f"Not using the {name} labels, such as {other.paths[0]}, which cover no more."
        )


def _add_prelabels(found: Discovery) -> None:
    """Gives our pre-labels to the images that have no other label."""
    by_path = {pair.path: pair for pair in found.pairs}
    for reading in found.readings:
        for pair in reading.prelabels:
            if pair.path not in by_path or not by_path[pair.path].has_labels:
                _check_names(found.readings[0], reading)
                by_path[pair.path] = pair
    found.pairs = list(by_path.values())


def read(folder: SetFolder, findings: Findings, with_records: bool = True) -> Discovery:
    """Reads all the labels in a folder, which may have none. Faults of files go to `findings`."""
    readings = [
        one for one in _readings(folder, findings) if with_records or one.format is not records
    ]
    # Records are made from other labels, so they count only where there are no others.
    for reading in sorted(readings, key=lambda one: one.format is records):
        has_others = any(one.coverage()[0] or one.prelabels for one in readings)
        if reading.format is not records or not has_others:
            reading.run(folder)
    if not readings:
        return Discovery(folder, [])
    main, *rest = readings = sorted(readings, key=Reading.coverage, reverse=True)
    found = Discovery(folder, readings, replace(main.labelled, annotations=[]), list(main.pairs))
    findings.errors += main.problems.errors
    findings.warnings += main.problems.warnings
    found.notes.append(f"Found {main.format.NAME} labels in {counted(len(main.paths), 'file')}.")
    unused = []
    for other in rest:
        if _merge(found, other, findings):
            count = counted(len(other.paths), "file")
            found.notes.append(f"Found {other.format.NAME} labels of other images in {count}.")
        else:
            unused.append(other)
    for other in unused:
        _explain_unused(found, other, findings)
    _add_prelabels(found)
    found.pairs.sort(key=lambda pair: (clean(pair.name), pair.path))
    return found


def discover(
    labels: str, image_folder: str | None, label_map: LabelMap | None, findings: Findings
) -> Discovery:
    """Reads a folder or one file that must hold boxes, and logs what it found."""
    folder = _set_folder(labels, image_folder, label_map)
    found = read(folder, findings)
    if not found.readings:
        paths = [labels] if folder.named else folder.paths
        others = [path for path in paths if os.path.splitext(path)[1].lower() in _TEXT_EXTENSIONS]
        tried = f" These are empty or in another format: {listed(others, 3)}." if others else ""
        raise InputError(f"{labels}: there are no labels in it.{tried} {_ADVICE}")
    main, *rest = found.readings
    every = (*main.labelled.annotations, *(pair.annotation for pair in found.pairs))
    if not any(annotation.boxes for annotation in every):
        findings.errors += [
            error for one in rest if not findings.errors for error in one.problems.errors
        ]
        findings.raise_errors()
        raise InputError(f"{labels}: there are no boxes in it. {_ADVICE}")
    if not folder.images.paths and not found.pairs:
        raise InputError(
            f"{folder.images.folder}: there are no images here. Name their folder with --images."
        )
    for note in found.notes:
        log.info(note)
    text = "images without a label file, which in YOLO have no objects"
    found.labelled.remarks += [(text, pair.path) for pair in found.pairs if not pair.has_labels]
    if main.format is not records:
        text = "images with no annotation, which were left out"
        found.labelled.remarks += [(text, path) for path in found.unlabelled]
    return found


def _looks_like_set(path: str) -> bool:
    """Whether a folder itself holds labels, a list of classes, or a folder named as in a set."""
    folder = SetFolder(path, [], ImageIndex(path, []))
    for name in sorted(files.names(path)):
        file = LabelFile(files.join(path, name), folder)
        if is_image(name) or files.is_hidden(name):
            continue
        if files.is_folder(file.path):
            is_sign = bool(_SET_ENTRY.fullmatch(name))
        else:
            is_list = class_lists.FILE_NAMES.fullmatch(file.name) or data_yaml.recognizes(file)
            is_sign = bool(is_list) or any(f.recognizes(file) for f in FORMATS if f is not records)
        if is_sign:
            return True
    return False


def set_around(folder: str) -> str:
    """Returns the top of the set that a folder of photos belongs to, which may be that folder.

    That is the nearest folder above it that looks like a set, and on upward while they do. The
    home folder and the like are never one, because they hold unrelated sets.
    """
    top = here = folder
    shared = (os.path.expanduser("~"), tempfile.gettempdir())
    with contextlib.suppress(OSError, InputError):  # What cannot be read is not the user's set.
        for level in itertools.count():
            above = files.parent(here)
            is_root = above.endswith(":/") or above == files.parent(above)
            if is_root or any(files.same(above, one) for one in shared):
                break
            if _looks_like_set(here := above):
                top = here
            elif top != folder or level + 1 == _MOST_LEVELS_UP:
                break
    return top
