"""Turns a labelled set into records: pairs it with its images, checks it, and splits it."""

from __future__ import annotations

import collections
import contextlib
import os
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from object_detection.common import console
from object_detection.common.console import log
from object_detection.common.errors import Findings, InputError
from object_detection.common.parallel import prefetch
from object_detection.config.label_map import LabelMap
from object_detection.labelled import (
    class_names,
    discovery,
    examples,
    known_photos,
    pairing,
    split_assignment,
)
from object_detection.labelled.dataset import TEST, TRAIN, clean
from object_detection.labelled.examples import LabelledImage
from object_detection.labelled.known_photos import KnownPhotos
from object_detection.labelled.pairing import Pair
from object_detection.labelled.record_writer import Records, RecordWriter
from object_detection.labelled.split_assignment import SplitOptions
from object_detection.storage import archives, files

_ZIP_NAMES = (
    "The zip does not say how its accented names are encoded, which may be the cause: unpack it"
    " yourself, and name the folder."
)


@dataclass(frozen=True)
class Options:
    """The flags of `make-records` and `init`."""

    images: str | None = None
    split: SplitOptions | None = field(default_factory=SplitOptions)
    """None puts every image into the test split, as for scoring."""
    shards: int = 1
    labels: LabelMap | None = None
    earlier_labels: LabelMap | None = None
    """Classes that keep their ids, and to which new ones are added."""
    masks: bool | None = None
    """None writes them if every object has one."""
    overwrite: bool = False
    skip_bad: bool = False
    needs_test_set: bool = False


def _wants_masks(images: list[LabelledImage], asked: bool | None, findings: Findings) -> bool:
    boxes = [box for image in images for box in image.boxes]
    without = [box for box in boxes if not box.segmentation]
    if without and asked:
        raise InputError(
            f"{without[0].place}: this object has no segmentation. Add one, or leave out --masks."
        )
    if without and asked is None and len(without) < len(boxes):
        findings.warn(without[0].place, "this object has no segmentation, so no masks are written.")
    return asked is not False and not without


def _checked_images(
    found: discovery.Discovery, labels: LabelMap, findings: Findings
) -> list[LabelledImage]:
    def inspect(pair: Pair) -> LabelledImage | None:
        with findings.collecting():
            return examples.inspect(pair)
        return None

    images, placed = [], []
    with console.progress("Reading images", len(found.pairs)) as show:
        for done, image in enumerate(prefetch(inspect, found.pairs), 1):
            images += [image] if image else []
            show(done)
    ids, resized = {clean(name): n for name, n in labels.ids.items()}, examples.resized(images)
    for image in images:
        with findings.collecting():
            is_resized = image.pair.path in resized
            placed.append(examples.place_boxes(image, ids, is_resized, found.labelled.remarks))
    return list(filter(None, placed))


@dataclass
class Conversion:
    """A set that has been read, checked and split, and is ready to be written."""

    path: str
    options: Options
    findings: Findings
    labels: LabelMap
    masks: bool
    images: list[LabelledImage]
    splits: list[str | None]
    known: KnownPhotos
    remarks: list[tuple[str, str]]

    def check(self, boxes: dict[str, int]) -> None:
        """Raises the errors so far, unless skipped. `boxes` counts those of each split."""
        errors, skip_bad = self.findings.errors, self.options.skip_bad
        if errors and not (skip_bad and boxes):
            if not skip_bad and len(self.images) + len(errors) > 2:
                errors[-1] += " To go on without the files that are wrong, add --skip_bad."
            self.findings.raise_errors()
        if not any(boxes.values()):
            place = next((at for text, at in self.remarks if "no box" in text), self.path)
            raise InputError(f"{place}: no box in the set has an area. Label the objects again.")
        if self.options.needs_test_set and not (boxes.get(TRAIN) and TEST in boxes):
            raise InputError(
                f"{self.path}: there are too few labelled images to train and to test on. Label"
                " more, or split anew with --test_fraction."
            )

    def write(self, folder: str) -> Records:
        """Writes all the records or none."""
        options = self.options
        writer = RecordWriter(folder, self.labels, self.masks, options.shards, options.overwrite)
        with writer.writing(self.images, self.splits, self.findings) as records:
            self.check(records.boxes)
        converted = [
            replace(one, identity=replace(one.identity, digest=digest))
            for one in self.known.photos
            if (digest := writer.digests.get(one.identity.digest)) and digest != one.identity.digest
        ]
        photos = {one.identity.digest: one for one in (*converted, *self.known.photos)}
        known_photos.write(folder, replace(self.known, photos=list(photos.values())))
        self.remarks += writer.remarks
        return records


def _prepare(path: str, options: Options, findings: Findings) -> Conversion:
    found = discovery.discover(path, options.images, options.labels, findings)
    labels = class_names.settle(found, options.labels, options.earlier_labels, findings)
    images = _checked_images(found, labels, findings)
    masks = _wants_masks(images, options.masks, findings)
    splits: list[str | None] = [TEST for _ in images]
    known = KnownPhotos()
    if images and options.split:
        splits, known = split_assignment.assign(found, images, options.split)
    remarks, boxes = found.labelled.remarks, dict[str, int]()
    conversion = Conversion(path, options, findings, labels, masks, images, splits, known, remarks)
    for image, split in zip(images, splits, strict=True):
        if split:
            boxes[split] = boxes.get(split, 0) + len(image.boxes)
    conversion.check(boxes)
    return conversion


@contextlib.contextmanager
def _unpacked(path: str) -> Iterator[tuple[str, bool]]:
    """Yields a folder or file, and whether it came from a zip whose names may be garbled."""
    if files.is_folder(path) or not path.lower().endswith(".zip"):
        yield path, False
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = os.path.join(temporary, "set")
        os.mkdir(folder)
        yield folder, archives.unzip(path, folder)


@contextlib.contextmanager
def prepared(path: str, options: Options) -> Iterator[Conversion]:
    """Yields the set, ready to write, and logs its warnings at the end."""
    findings = Findings()
    with _unpacked(path) as (source, may_be_garbled):

        def shown(text: str) -> str:
            text = text.replace(source, path)
            return text.replace(pairing.MISSING, _ZIP_NAMES) if may_be_garbled else text

        try:
            yield (conversion := _prepare(source, options, findings))
        except InputError as error:
            raise InputError(shown(str(error))) from None
    remarks = collections.defaultdict(list)
    for text, place in conversion.remarks:
        remarks[text].append(place)
    findings.warnings += [f"Skipped: {error}" for error in findings.errors] + [
        f"{text[0].upper()}{text[1:]}: {len(at)}. One is {min(at)}." for text, at in remarks.items()
    ]
    for warning in dict.fromkeys(findings.warnings):
        log.warning(shown(warning))
