"""Splits a labelled set, and writes its record files and label map: all of them or none."""

from __future__ import annotations

import collections
import contextlib
import random
from collections.abc import Sequence
from dataclasses import dataclass

from object_detection import console, files, tfrecord
from object_detection.config import label_map
from object_detection.config.label_map import LabelMap
from object_detection.console import counted, log
from object_detection.errors import Findings, InputError
from object_detection.labelled import examples
from object_detection.labelled.dataset import Annotation, Labelled, clean
from object_detection.labelled.image_index import Images
from object_detection.parallel import prefetch
from object_detection.protos.string_int_label_map_pb2 import StringIntLabelMap

Pair = tuple[str, Annotation]
"""An image's path and its annotation."""


@dataclass(frozen=True)
class Options:
    folder: str
    test_fraction: float
    seed: int
    shards: int
    labels: LabelMap | None
    masks: bool | None
    """None writes them if every object has one."""
    overwrite: bool


def _labels(labelled: Labelled, findings: Findings) -> LabelMap:
    places = {box.name: box.place for one in labelled.annotations for box in one.boxes}
    alike: dict[str, str] = {}
    for name in sorted(places):
        if alike.setdefault(name.casefold(), name) != name:
            findings.warn(
                places[name],
                f'"{name}" and "{alike[name.casefold()]}" are two classes. If they are one, spell'
                " them alike.",
            )
    if not labelled.ids:
        return label_map.from_names(sorted(places))
    return LabelMap.of(
        StringIntLabelMap(item=[{"id": n, "name": name} for name, n in labelled.ids.items()])
    )


def _pairs(labelled: Labelled, images: Images, findings: Findings) -> list[Pair]:
    found: dict[str, Annotation] = {}
    for annotation in labelled.annotations:
        try:
            path = images.find(annotation)
            if found.setdefault(path, annotation) is not annotation:
                findings.error(
                    annotation.place,
                    f"its image, {path}, is also that of {found[path].place}. Keep one.",
                )
        except InputError as error:
            findings.errors.append(str(error))
    return sorted(found.items(), key=lambda pair: (clean(files.base_name(pair[0])), pair[0]))


def _wants_masks(labelled: Labelled, wish: bool | None, findings: Findings) -> bool:
    boxes = [box for one in labelled.annotations for box in one.boxes]
    without = [box for box in boxes if not box.segmentation]
    if without and wish:
        findings.error(
            without[0].place, "this object has no segmentation. Add one, or leave out --masks."
        )
    elif without and wish is None and len(without) < len(boxes):
        findings.warn(without[0].place, "this object has no segmentation, so no masks are written.")
    return wish is not False and not without


def _split(pairs: list[Pair], options: Options) -> dict[str, Sequence[Pair]]:
    """By file name."""
    random.Random(options.seed).shuffle(pairs)
    held = round(len(pairs) * options.test_fraction)
    if 0 < options.test_fraction < 1:
        held = min(max(held, 1), len(pairs) - 1)
    result: dict[str, Sequence[Pair]] = {}
    for name, part in (("train", pairs[held:]), ("test", pairs[:held])):
        shards = min(options.shards, len(part))
        for shard in range(shards):
            suffix = f"-{shard:05d}-of-{shards:05d}" * (options.shards > 1)
            result[f"{name}.record{suffix}"] = part[shard::shards]
    return result


def write(labelled: Labelled, images: Images, options: Options, findings: Findings) -> None:
    labels = options.labels or _labels(labelled, findings)
    ids = {clean(name): number for name, number in labels.ids.items()}
    masks, pairs = (
        _wants_masks(labelled, options.masks, findings),
        _pairs(labelled, images, findings),
    )
    parts = _split(pairs, options)
    map_path = files.join(options.folder, "label_map.pbtxt")
    writes_map = not files.same(map_path, labels.path)
    for path in [files.join(options.folder, name) for name in parts] + [map_path] * writes_map:
        if files.exists(path) and not options.overwrite:
            raise InputError(
                f"{path} is there already. Name another --output_dir, or add --overwrite."
            )
    for name in sorted(files.names(options.folder)):
        if name.startswith(("train.record", "test.record")) and name not in parts:
            findings.warn(
                files.join(options.folder, name),
                "left from before, and a pattern with * would match it. Remove it.",
            )
    remarks: dict[str, list[str]] = collections.defaultdict(list)
    done, rows = 0, []
    with contextlib.ExitStack() as whole, console.progress("Writing records", len(pairs)) as show:
        for name, part in parts.items():

            def encode(number: int, part: Sequence[Pair] = part) -> examples.Encoded | str:
                try:
                    return examples.encode(part[number][1], part[number][0], ids, masks)
                except InputError as error:
                    return str(error)

            boxes = 0
            with files.opened(
                whole.enter_context(files.replacing(files.join(options.folder, name))), "wb"
            ) as file:
                for result in prefetch(encode, range(len(part))):
                    show(done := done + 1)
                    if isinstance(result, str):
                        findings.errors.append(result)
                        continue
                    file.write(tfrecord.frame(result.data))
                    boxes += result.boxes
                    for text, place in result.remarks:
                        remarks[text].append(place)
            rows.append((files.join(options.folder, name), len(part), boxes))
        findings.report()
        if writes_map:
            files.write_atomically(map_path, labels.text.encode())
    for text, places in remarks.items():
        log.warning(f"{text.capitalize()}: {len(places)}. One is {places[0]}.")
    if len(images) > len(pairs):
        log.info(
            f"Left out {counted(len(images) - len(pairs), 'image')} in {images.folder} with no"
            " annotation."
        )
    print(console.table(("file", "images", "boxes and masks" if masks else "boxes"), rows))
    print(
        f"{map_path} has {counted(len(labels.names), 'class')}. In the config, write num_classes:"
        f" {max(labels.names)}"
    )
