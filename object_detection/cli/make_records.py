"""Turns labelled images into records and a label map. It finds their format by itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from object_detection import console, files
from object_detection.api import records
from object_detection.cli.flags import Parser, fraction
from object_detection.cli.process import say

if TYPE_CHECKING:
    from object_detection.labelled.record_writer import Records


def add_label_flags(parser: Parser) -> None:
    parser.add_argument(
        "labels", metavar="LABELS", help="the set's top folder, its zip, or one file"
    )
    parser.flag("images", "default: among the labels, or in ../JPEGImages or ../images", "FOLDER")
    parser.switch("skip_bad", "go on without the files that are wrong, and list them")


def table(written: Records) -> str:
    rows = [
        (files.join(written.folder, f"{part}.record"), count, written.boxes[part])
        for part, count in written.images.items()
    ]
    return console.table(("file", "images", "boxes and masks" if written.masks else "boxes"), rows)


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection make-records", __doc__)
    add_label_flags(parser)
    parser.flag("output_dir", "where the records go", "FOLDER")
    parser.flag(
        "test_fraction",
        "split anew, with this share for test.record (default: the set's own split, or 0.2)",
        "SHARE",
        type=fraction,
    )
    parser.number("seed", "decides the split (default 0)", 0, default=0)
    parser.number("shards", "files for each set (default 1)", 1, default=1)
    parser.flag("label_map", "use this file's ids", "FILE")
    parser.switch("masks", "write masks (default: if every object has one)", default=None)
    parser.switch("overwrite", "replace files that are there")
    flags = parser.read(words)
    parser.require(flags, "output_dir")
    written = records.make_records(**vars(flags))
    say(table(written))
    say(
        f"{written.label_map} has {console.counted(len(written.classes), 'class')}. In the config, "
        f"write num_classes: {max(written.classes)}"
    )
