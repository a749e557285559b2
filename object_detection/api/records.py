"""Turns labelled images into records and a label map."""

from __future__ import annotations

from typing import TYPE_CHECKING

from object_detection import console, files
from object_detection.config import label_map as label_maps
from object_detection.config import sources
from object_detection.errors import InputError

if TYPE_CHECKING:
    from object_detection.labelled.record_writer import Records


@console.logged
def make_records(
    labels: files.Path,
    output_dir: files.Path,
    *,
    images: files.Path | None = None,
    test_fraction: float | None = None,
    seed: int = 0,
    shards: int = 1,
    label_map: files.Path | None = None,
    masks: bool | None = None,
    overwrite: bool = False,
    skip_bad: bool = False,
) -> Records:
    """Reads a labelled set in any known format, and writes its records and label map.

    The options are the flags of `object-detection make-records`.
    """
    path = files.as_text(labels)
    if not files.exists(path):
        raise InputError(sources.not_found(path))
    if shards < 1 or not 0 <= (test_fraction or 0) <= 1:
        raise InputError("shards must be at least 1, and test_fraction from 0 to 1.")
    from object_detection.labelled import conversion

    options = conversion.Options(
        files.as_text(images) if images else None,
        test_fraction,
        seed,
        shards,
        label_maps.load(files.as_text(label_map)) if label_map else None,
        masks,
        overwrite,
        skip_bad,
    )
    return conversion.convert(path, files.as_text(output_dir), options)
