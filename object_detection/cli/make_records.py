"""Turns labelled images into train.record, test.record and label_map.pbtxt."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import records
from object_detection.cli.flags import Parser, fraction


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection make-records", __doc__)
    parser.add_argument("labels", metavar="LABELS", help="the labelled set's folder, or one file")
    parser.flag("output_dir", "where the records go", "FOLDER")
    parser.flag(
        "images", "default: beside the annotations, or ../JPEGImages or ../images", "FOLDER"
    )
    parser.flag("test_fraction", "the share for test.record", "SHARE", type=fraction, default=0.2)
    parser.number("seed", "decides the split (default 0)", 0, default=0)
    parser.number("shards", "files for each set (default 1)", 1, default=1)
    parser.flag("label_map", "use this file's ids", "FILE")
    parser.switch("masks", "write masks (default: if every object has one)", default=None)
    parser.switch("overwrite", "replace files that are there")
    flags = parser.read(words)
    parser.require(flags, "output_dir")
    records.make_records(**vars(flags))
