"""From a folder of labelled photos to records and a config that is ready to train."""

from __future__ import annotations

from typing import TYPE_CHECKING

from object_detection.api.records import check_split, existing
from object_detection.common import console
from object_detection.config import label_map as label_maps
from object_detection.storage import files

if TYPE_CHECKING:
    from object_detection.starting.project import Project


@console.logged
def init(
    labels: files.Path,
    output_dir: files.Path = ".",
    *,
    model: str | None = None,
    weights: files.Path | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    size: int | None = None,
    tile: int | None = None,
    masks: bool | None = None,
    images: files.Path | None = None,
    test_fraction: float | None = None,
    seed: int | None = None,
    new_split: bool = False,
    keep_clips: bool = True,
    label_map: files.Path | None = None,
    skip_bad: bool = False,
) -> Project:
    """Makes records under data/, and a pipeline.config that is fitted to them.

    The options are the flags of `object-detection init`. Nothing is overwritten.

    Returns:
        The config, the records, and a folder for the run.

    Raises:
        InputError: The set or an option is wrong, or a file is in the way. Nothing is written.
    """
    source, image_folder = existing(labels), existing(images) if images else None
    check_split(test_fraction, seed)
    given = label_maps.load(files.resolved(label_map)) if label_map else None
    from object_detection.config.fitting.recipe import InitOptions
    from object_detection.labelled import conversion, split_assignment
    from object_detection.starting import project
    from object_detection.starting import weights as starting_weights

    folder, options = files.resolved(output_dir), InitOptions(steps, minutes, size, tile, masks)
    project.refuse_overwriting(folder)
    detector, start = starting_weights.choose(model, files.as_text(weights) if weights else None)
    options.check(detector)
    reading = conversion.Options(
        image_folder,
        split_assignment.SplitOptions(test_fraction, seed, new_split, keep_clips),
        labels=given,
        masks=options.reads_masks(detector),
        overwrite=True,
        skip_bad=skip_bad,
        needs_test_set=True,
    )
    return project.write(folder, source, reading, detector, start, options)
