"""Turns labelled images into records and a label map."""

from __future__ import annotations

import os

from object_detection import console, files
from object_detection.config import label_map as label_maps
from object_detection.config import sources
from object_detection.errors import Findings, InputError


@console.logged
def make_records(
    labels: files.Path,
    output_dir: files.Path,
    *,
    images: files.Path | None = None,
    test_fraction: float = 0.2,
    seed: int = 0,
    shards: int = 1,
    label_map: files.Path | None = None,
    masks: bool | None = None,
    overwrite: bool = False,
) -> None:
    """Writes train.record, test.record and label_map.pbtxt."""
    path, folder, findings = files.as_text(labels), files.as_text(output_dir), Findings()
    if not files.exists(path):
        raise InputError(sources.not_found(path))
    from object_detection.labelled import coco, csv_table, image_index, record_writer, voc

    readers = {".xml": voc.read, ".json": coco.read} | dict.fromkeys(
        (".csv", ".tsv", ".txt"), csv_table.read
    )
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
    found = image_index.Images(
        [files.as_text(images)] if images else image_index.default_folders(path)
    )
    known = label_maps.load(files.as_text(label_map)) if label_map else None
    files.make_output_folder(folder)
    options = record_writer.Options(folder, test_fraction, seed, shards, known, masks, overwrite)
    record_writer.write(labelled, found, options, findings)
