"""Turns labelled images into records and a label map. It finds their format by itself."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from object_detection.api import records
from object_detection.cli.flags import Parser, fraction
from object_detection.cli.process import say
from object_detection.common import console
from object_detection.storage import files

if TYPE_CHECKING:
    from object_detection.labelled.record_writer import Records


def add_label_flags(parser: Parser) -> None:
    parser.add_argument(
        "labels", metavar="LABELS", help="the set's top folder, its zip, or one file"
    )
    parser.flag("images", "default: among the labels, or in ../JPEGImages or ../images", "FOLDER")
    parser.flag(
        "test_fraction",
        "split anew, with this fraction for test.record (default: the set's own split, or 0.2)",
        "FRACTION",
        type=fraction,
    )
    parser.number("seed", "decides a split that is drawn (default 0)", 0)
    parser.switch("new_split", "let photos that had a split before change sides")
    parser.switch("keep_clips", "keep each video clip on one side (the default)", default=True)
    parser.flag("label_map", "use this file's ids", "FILE")
    parser.switch("masks", "use the masks too (default: if every object has one)", default=None)
    parser.switch("skip_bad", "go on without the files that are wrong, and list them")


def shown(path: str) -> str:
    """Returns a path as the user would type it here."""
    return files.relative(path, ".")


def table(written: Records) -> str:
    rows = [
        (shown(files.join(written.folder, f"{split}.record")), count, written.boxes[split])
        for split, count in written.images.items()
    ]
    return console.table(("file", "images", "boxes and masks" if written.masks else "boxes"), rows)


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection make-records", __doc__)
    add_label_flags(parser)
    parser.flag("output_dir", "where the records go", "FOLDER")
    parser.number("shards", "files for each set (default 1)", 1, default=1)
    parser.switch("overwrite", "replace files that are there")
    flags = parser.read(words)
    parser.require(flags, "output_dir")
    written = records.make_records(**vars(flags))
    say(table(written))
    classes = console.counted(len(written.classes), "class")
    say(
        f"{shown(written.label_map)} has {classes}. In the config, write num_classes:"
        f" {max(written.classes)}"
    )
