"""Turns a labelled set into records: pairs it with its images, checks it, and splits it."""

from __future__ import annotations

import collections
import contextlib
import os
import re
import tempfile
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from object_detection import archives, console, files
from object_detection.config import label_map
from object_detection.config.label_map import LabelMap
from object_detection.console import log
from object_detection.errors import Findings, InputError
from object_detection.labelled import copies, discovery, examples, record_writer, splits
from object_detection.labelled.dataset import Annotation, LabelledSet, Split, clean
from object_detection.labelled.examples import LabelledImage
from object_detection.labelled.record_writer import Records
from object_detection.parallel import prefetch
from object_detection.protos.string_int_label_map_pb2 import StringIntLabelMap

DEFAULT_TEST_FRACTION = 0.2


@dataclass(frozen=True)
class Options:
    """These are the flags of `make-records`."""

    images: str | None = None
    test_fraction: float | None = None
    """None keeps the set's own split, if it has one."""
    seed: int = 0
    shards: int = 1
    labels: LabelMap | None = None
    masks: bool | None = None
    """None writes them if every object has one."""
    overwrite: bool = False
    skip_bad: bool = False
    needs_test_set: bool = False


def _labels(labelled: LabelledSet, findings: Findings) -> LabelMap:
    places = {box.name: box.place for one in labelled.annotations for box in one.boxes}
    alike: dict[str, str] = {}
    for name in sorted(places):
        letters = re.sub(r"[ _]|\.$", "", unicodedata.normalize("NFKC", name).casefold())
        if (first := alike.setdefault(letters, name)) != name:
            findings.warn(
                places[name],
                f'"{name}" and "{first}" are two classes. If they are one, spell them alike.',
            )
    if not labelled.ids:
        return label_map.from_names(sorted(places))
    return LabelMap.of(
        StringIntLabelMap(
            item=[{"id": n, "name": name} for name, n in labelled.ids.items() if name]
        )
    )


def _wants_masks(labelled: LabelledSet, wish: bool | None, findings: Findings) -> bool:
    boxes = [box for one in labelled.annotations for box in one.boxes]
    without = [box for box in boxes if not box.segmentation]
    if without and wish:
        raise InputError(
            f"{without[0].place}: this object has no segmentation. Add one, or leave out --masks."
        )
    if without and wish is None and len(without) < len(boxes):
        findings.warn(without[0].place, "this object has no segmentation, so no masks are written.")
    return wish is not False and not without


def _content(annotation: Annotation) -> list[tuple[str, tuple[float, ...]]]:
    return sorted((box.name, box.corners) for box in annotation.boxes)


def _pairs(found: discovery.Discovery, findings: Findings) -> list[tuple[str, Annotation]]:
    """Pairs annotations with images. A set may have a table of all labels and one of each part."""
    by_image: dict[str, Annotation] = {}
    for annotation in found.labelled.annotations:
        with findings.collecting():
            path = found.images.find(annotation)
            other = by_image.setdefault(path, annotation)
            if other is annotation:
                continue
            if _content(other) != _content(annotation):
                raise InputError(
                    f"{annotation.place}: its image, {path}, is also that of {other.place}. Keep"
                    " one."
                )
            parts = [
                splits.of_annotation(one, one.source, found.top) for one in (other, annotation)
            ]
            if parts[0] is None or parts[1] is Split.TRAIN:
                by_image[path] = annotation
    for path in set(found.images.paths) - by_image.keys():
        found.labelled.remarks.append(("images with no annotation, which were left out", path))
    return sorted(by_image.items(), key=lambda pair: (clean(files.base_name(pair[0])), pair[0]))


def _inspected(pairs: list[tuple[str, Annotation]], findings: Findings) -> list[LabelledImage]:
    def inspect(pair: tuple[str, Annotation]) -> LabelledImage | None:
        with findings.collecting():
            return examples.inspect(*pair)
        return None

    images = []
    with console.progress("Reading images", len(pairs)) as show:
        for done, image in enumerate(prefetch(inspect, pairs), 1):
            images.append(image)
            show(done)
    return [image for image in images if image]


def _record_names(
    found: discovery.Discovery, images: list[LabelledImage], options: Options
) -> list[str]:
    """Returns each image's record file, and says how the set was split."""
    groups = copies.groups([image.path for image in images], [image.thumbnail for image in images])
    parts = splits.own_split([(one.path, one.annotation) for one in images], found.top, found.paths)
    own = splits.record_names(parts)
    if own and options.test_fraction is None:
        log.info("Keeping the set's own split.")
        remarks = found.labelled.remarks
        text = "images that the split leaves out, which went to train.record"
        remarks += [
            (text, one.path)
            for one, part in zip(images, parts, strict=True)
            if Split.TRAIN in parts and not part
        ]
        text = (
            "test images with a copy in the training set, which flatters the scores"
            " (--test_fraction splits anew)"
        )
        remarks += [
            (text, f"{images[a].path}, a copy of {images[b].path}")
            for a, b in copies.shared(groups, own, splits.TRAIN)
        ]
        return own
    fraction = DEFAULT_TEST_FRACTION if options.test_fraction is None else options.test_fraction
    if len(images) > 1 and len(set(groups)) == 1:
        log.warning("All the images look like copies of one photo, so the scores will flatter.")
        groups = list(range(len(images)))
    why = (
        "In place of the set's own split"
        if own
        else "The set has no split into training and test images, so"
    )
    extra = len(groups) - len(set(groups))
    together = f" Copies of one photo stay together (found: {extra})." if extra else ""
    log.info(f"{why} {fraction:.0%} of the images are drawn for test.record.{together}")
    return splits.draw(groups, fraction, options.seed)


def _convert(path: str, folder: str, options: Options, findings: Findings) -> Records:
    found = discovery.discover(path, options.images, findings)
    labels = options.labels or _labels(found.labelled, findings)
    masks = _wants_masks(found.labelled, options.masks, findings)
    images = _inspected(_pairs(found, findings), findings)
    if not images:
        findings.raise_errors()
    names = _record_names(found, images, options)
    writer = record_writer.RecordWriter(folder, labels, masks, options.shards, options.overwrite)
    with writer.writing(images, names, findings) as records:
        if findings.errors and not (options.skip_bad and splits.TRAIN in records.images):
            if not options.skip_bad and len(images) > 1:
                findings.errors[-1] += " To go on without the files that are wrong, add --skip_bad."
            findings.raise_errors()
        if options.needs_test_set and not (
            records.boxes.get(splits.TRAIN) and splits.TEST in records.images
        ):
            raise InputError(
                f"{path}: there are too few labelled images to train and to test on. Label more."
            )
    findings.warnings += [f"Skipped: {error}" for error in findings.errors]
    findings.errors.clear()
    remarks = collections.defaultdict(list)
    for text, place in (*found.labelled.remarks, *writer.remarks):
        remarks[text].append(place)
    findings.warnings += [
        f"{text[0].upper()}{text[1:]}: {len(at)}. One is {min(at)}." for text, at in remarks.items()
    ]
    return records


@contextlib.contextmanager
def _unpacked(path: str) -> Iterator[str]:
    if files.is_folder(path) or not path.lower().endswith(".zip"):
        yield path
        return
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        folder = os.path.join(temporary, "set")
        os.mkdir(folder)
        archives.unzip(path, folder)
        yield folder


def convert(path: str, folder: str, options: Options) -> Records:
    """Writes all the records or none. Messages name a zip's files as if it were a folder."""
    findings = Findings()
    with _unpacked(path) as source:
        try:
            records = _convert(source, folder, options, findings)
        except InputError as error:
            raise InputError(str(error).replace(source, path)) from None
    for warning in dict.fromkeys(findings.warnings):
        log.warning(warning.replace(source, path))
    return records
