"""Turns labelled images into records and a label map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.config import label_map as label_maps
from object_detection.config import sources
from object_detection.storage import files

if TYPE_CHECKING:
    from object_detection.labelled.record_writer import Records


def existing(path: files.Path) -> str:
    """Returns the absolute path of something that the user named, which must be there."""
    if not files.exists(files.as_text(path)):
        raise InputError(sources.not_found(files.as_text(path)))
    return files.resolved(path)


def check_split(test_fraction: float | None, seed: int | None) -> None:
    if not 0 <= (test_fraction or 0) <= 1 or (seed or 0) < 0:
        raise InputError("test_fraction must be from 0 to 1, and seed at least 0.")


@console.logged
def make_records(
    labels: files.Path,
    output_dir: files.Path,
    *,
    images: files.Path | None = None,
    test_fraction: float | None = None,
    seed: int | None = None,
    new_split: bool = False,
    keep_clips: bool = True,
    shards: int = 1,
    label_map: files.Path | None = None,
    masks: bool | None = None,
    overwrite: bool = False,
    skip_bad: bool = False,
) -> Records:
    """Reads a labelled set in any known format, and writes its records and label map.

    The options are the flags of `object-detection make-records`.

    Returns:
        What was written.

    Raises:
        InputError: The set is wrong or ambiguous, or a file is in the way. Nothing is written.
    """
    path, folder = existing(labels), files.resolved(output_dir)
    check_split(test_fraction, seed)
    if shards < 1:
        raise InputError("shards must be at least 1.")
    from object_detection.labelled import conversion, known_photos, records_in_use, split_assignment

    if overwrite:
        records_in_use.refuse_if_read(folder)
    known = known_photos.of_folder(folder) if overwrite else known_photos.KnownPhotos()
    options = conversion.Options(
        existing(images) if images else None,
        split_assignment.SplitOptions(test_fraction, seed, new_split, keep_clips, known),
        shards,
        label_maps.load(files.resolved(label_map)) if label_map else None,
        masks=masks,
        overwrite=overwrite,
        skip_bad=skip_bad,
    )
    with conversion.prepared(path, options) as prepared:
        return prepared.write(folder)
