"""Turns a labelled set into records: pairs it with its images, checks it, and splits it."""

from __future__ import annotations

import collections
import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from object_detection.common import console
from object_detection.common.console import listed, log
from object_detection.common.errors import Findings, InputError
from object_detection.common.parallel import prefetch
from object_detection.config.label_map import LabelMap
from object_detection.labelled import (
    class_names,
    discovery,
    examples,
    identity,
    known_photos,
    masks,
    pairing,
    split_assignment,
)
from object_detection.labelled.dataset import TEST, TRAIN, clean
from object_detection.labelled.examples import LabelledImage
from object_detection.labelled.formats import records as record_format
from object_detection.labelled.known_photos import KnownPhotos
from object_detection.labelled.pairing import Pair
from object_detection.labelled.record_writer import Records, RecordWriter
from object_detection.labelled.split_assignment import SplitOptions
from object_detection.storage import archives, files
from object_detection.storage.photos import PixelMapping

_MOST_NAMED = 10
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
    photos: list[str]
    """The paths of all the set's image files."""
    shown: Callable[[str], str] = str
    """Turns the paths in a text into those that the user knows, which differ for a zip."""

    @property
    def has_outlines(self) -> bool:
        """Whether some segmentation is more than its box, which many tools write as a polygon."""
        return not all(masks.is_rectangle(box) for image in self.images for box in image.boxes)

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
            fix = "Label more, or split anew with --test_fraction."
            if any(image.annotation.is_prelabel for image in self.images):
                fix = "Unedited pre-labels are never tested on, so correct some in your tool."
            elif self.options.split and self.options.split.trained.photos:
                fix = "What the starting weights have seen is never tested on, so label new photos."
            raise InputError(
                f"{self.path}: there are too few labelled images to train and to test on. {fix}"
            )

    def write(self, folder: str) -> Records:
        """Writes all the records or none."""
        options, mapping = self.options, self.known.pixel_mapping
        writer = RecordWriter(
            folder, self.labels, self.masks, mapping, options.shards, options.overwrite
        )
        with writer.writing(self.images, self.splits, self.findings) as records:
            self.check(records.boxes)
        photos = {one.identity.digest: one for one in self.known.photos}
        for digest, in_record in writer.digests.items():  # A converted image is known by both.
            one = photos[digest] = replace(
                photos[digest], origin=tuple(map(self.shown, photos[digest].origin))
            )
            photos[in_record] = replace(one, identity=replace(one.identity, digest=in_record))
        known_photos.write(folder, replace(self.known, photos=list(photos.values())))
        self.remarks += writer.remarks
        written = {
            image.pair.path
            for image, split in zip(self.images, self.splits, strict=True)
            if split and image.identity.digest in writer.digests
        }
        records.left_out = [self.shown(path) for path in self.photos if path not in written]
        if prelabelled := [
            one.pair.name
            for one in self.images
            if one.annotation.is_prelabel and one.pair.path in written
        ]:
            self.findings.warnings.append(
                f"Photos that still have only the model's unedited pre-labels: {len(prelabelled)}"
                f" ({listed(prelabelled, 3)}). They are trained on, and never tested on. Correct"
                " them, or save them from your labelling tool if they are right."
            )
        return records


def _without_superseded(
    images: list[LabelledImage], remarks: list[tuple[str, str]]
) -> list[LabelledImage]:
    """Drops the pre-labelled photos that came back from a tool as a copy with other labels."""
    ours = [image for image in images if image.annotation.is_prelabel]
    others = [image.identity for image in images if not image.annotation.is_prelabel]
    found = identity.matches([replace(image.identity, boxes=None) for image in ours], others)
    gone = {one.pair.path for one, index in zip(ours, found, strict=True) if index is not None}
    text = "pre-labelled photos whose copies have other labels, which were left out for those"
    remarks += [(text, path) for path in gone]
    return [image for image in images if image.pair.path not in gone]


def _pixel_mapping(
    found: discovery.Discovery, images: list[LabelledImage], earlier: KnownPhotos
) -> PixelMapping:
    """Returns the mapping of deep images. One that a model may have learnt stays."""
    deep = [image.identity for image in images if image.is_deep]
    if earlier.pixel_mapping is not PixelMapping.CONTRAST and any(earlier.splits_of(deep)):
        log.warning(
            "The images of over 8 bits are mapped as in the records that these replace, since a"
            " model has learnt them so. For more contrast, name a new --output_dir and train anew."
        )
        return earlier.pixel_mapping
    if (
        images and not deep and found.readings[0].format is record_format
    ):  # They are mapped already.
        return known_photos.read(files.parent(images[0].annotation.source)).pixel_mapping
    return PixelMapping.CONTRAST


def _prepare(path: str, options: Options, findings: Findings) -> Conversion:
    found = discovery.discover(path, options.images, options.labels, findings)
    labels = class_names.settle(found, options.labels, options.earlier_labels, findings)
    remarks, known, boxes = found.labelled.remarks, KnownPhotos(), dict[str, int]()
    images = _without_superseded(_checked_images(found, labels, findings), remarks)
    with_masks = _wants_masks(images, options.masks, findings)
    splits: list[str | None] = [TEST for _ in images]
    if images and options.split:
        splits, known = split_assignment.assign(found, images, options.split)
    known = replace(
        known,
        pixel_mapping=_pixel_mapping(
            found, images, options.split.known if options.split else known
        ),
        has_deep_images=any(image.is_deep for image in images),
    )
    photos = [] if found.readings[0].format is record_format else found.folder.images.paths
    conversion = Conversion(
        path, options, findings, labels, with_masks, images, splits, known, remarks, photos
    )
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
            yield (conversion := replace(_prepare(source, options, findings), shown=shown))
        except InputError as error:
            raise InputError(shown(str(error))) from None
    remarks = collections.defaultdict(list)
    for text, place in conversion.remarks:
        remarks[text].append(place)
    findings.warnings += [f"Skipped: {error}" for error in findings.errors]
    for text, places in remarks.items():
        which = f"One is {min(places)}."
        if "left out" in text and len(places) > 1:
            which = f"They are {listed(sorted(places), _MOST_NAMED)}."
        findings.warnings.append(f"{text[0].upper()}{text[1:]}: {len(places)}. {which}")
    for warning in dict.fromkeys(findings.warnings):
        log.warning(shown(warning))
