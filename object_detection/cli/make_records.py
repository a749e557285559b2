"""Turns Pascal VOC XML, a CSV or COCO JSON into train.record, test.record and label_map.pbtxt."""

from __future__ import annotations

import os
from collections.abc import Sequence

from object_detection import files
from object_detection.checkpointing import folder as run_folder
from object_detection.cli.flags import Parser, at_least, fraction
from object_detection.config import label_map, sources
from object_detection.errors import Findings, InputError


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection make-records", __doc__)
    parser.add_argument(
        "annotations",
        metavar="ANNOTATIONS",
        help="a folder of .xml files, a .csv file or a .json file",
    )
    parser.flag("output_dir", "where the records go", metavar="FOLDER")
    parser.flag(
        "images", "default: beside the annotations, or ../JPEGImages or ../images", metavar="FOLDER"
    )
    parser.flag(
        "test_fraction",
        "the share for test.record (default 0.2)",
        type=fraction,
        default=0.2,
        metavar="SHARE",
    )
    parser.flag("seed", "decides the split (default 0)", type=at_least(0), default=0, metavar="N")
    parser.flag(
        "shards",
        "files for each of the two sets (default 1)",
        type=at_least(1),
        default=1,
        metavar="N",
    )
    parser.flag("label_map", "use this file's ids", metavar="FILE")
    parser.switch(
        "masks", "write masks from COCO JSON (default: if every object has one)", default=None
    )
    parser.switch("overwrite", "replace files that are there")
    flags = parser.read(words)
    parser.require(flags, "output_dir")
    path, findings = flags.annotations, Findings()
    if not files.exists(path):
        raise InputError(sources.not_found(path))
    from object_detection.inputs.converters import coco_json, finding, table, voc

    readers = {
        ".xml": voc.read,
        ".json": coco_json.read,
        ".csv": table.read,
        ".tsv": table.read,
        ".txt": table.read,
    }
    read = voc.read if files.is_folder(path) else readers.get(os.path.splitext(path)[1].lower())
    if read is None:
        raise InputError(
            f"{path}: name a folder of .xml files, a .csv or a .json file. Save a spreadsheet as"
            ' "CSV UTF-8".'
        )
    labelled = read(path, findings)
    if not any(annotation.boxes for annotation in labelled.annotations):
        findings.raise_errors()
        raise InputError(
            f"{path}: there are no boxes in it. Name a folder of .xml files, a .csv or a .json file"
            " that has some."
        )
    images = finding.Images([flags.images] if flags.images else finding.default_folders(path))
    labels = label_map.load(flags.label_map) if flags.label_map else None
    run_folder.create(flags.output_dir)
    from object_detection.inputs.converters import writing

    options = writing.Options(
        flags.output_dir,
        flags.test_fraction,
        flags.seed,
        flags.shards,
        labels,
        flags.masks,
        flags.overwrite,
    )
    writing.write(labelled, images, options, findings)
