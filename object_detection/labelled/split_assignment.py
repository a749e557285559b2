"""Decides each image's record file: by its earlier split, the set's own split, or a new draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from object_detection.common.console import counted, log
from object_detection.labelled import identity, own_split, random_split
from object_detection.labelled.dataset import TRAIN, Split
from object_detection.labelled.discovery import Discovery
from object_detection.labelled.examples import LabelledImage
from object_detection.labelled.known_photos import KnownPhoto, KnownPhotos

DEFAULT_TEST_FRACTION = 0.2


@dataclass(frozen=True)
class SplitOptions:
    """The flags that decide the split."""

    test_fraction: float | None = None
    """None keeps the set's own split, if it has one."""
    seed: int | None = None
    new_split: bool = False
    keep_clips: bool = True
    known: KnownPhotos = field(default_factory=KnownPhotos)
    """The photos of the records that are replaced, or of the starting weights' run."""

    @property
    def is_new(self) -> bool:
        """Whether known photos may change sides. Repeating the last flags asks for nothing new."""
        return (
            self.new_split
            or self.test_fraction not in (None, self.known.test_fraction)
            or self.seed not in (None, self.known.seed or 0)
        )


def _without_copies(
    images: Sequence[LabelledImage], names: list[str], remarks: list[tuple[str, str]]
) -> list[str | None]:
    """Leaves out each training image that is surely a photo of another split."""
    held = [image for image, name in zip(images, names, strict=True) if name != TRAIN]
    rows = [row for row, name in enumerate(names) if name == TRAIN]
    found = identity.matches([images[row].identity for row in rows], [one.identity for one in held])
    result: list[str | None] = list(names)
    for row, index in zip(rows, found, strict=True):
        if index is not None:
            result[row] = None
            text = "copies of a test photo, which were left out of training"
            remarks.append((text, f"{images[row].pair.path}, a copy of {held[index].pair.path}"))
    return result


def _own(found: Discovery, images: Sequence[LabelledImage]) -> list[str | None] | None:
    pairs, remarks = [image.pair for image in images], list[tuple[str, str]]()
    annotated = [(pair.path, [pair.annotation, *pair.repeats]) for pair in pairs]
    splits = own_split.of_images(annotated, found.folder, found.labelled.split_lists)
    names = own_split.record_names(splits)
    if not names:
        return None
    kept = _without_copies(images, names, remarks)
    has_training = any(Split.TRAIN in one for one in splits)
    for pair, one in zip(pairs, splits, strict=True):
        if has_training and not one:
            remarks.append(("images that the split leaves out, which went to training", pair.path))
        elif Split.TRAIN in one and len(one) > 1:
            remarks.append(("images on both sides, which were left out of training", pair.path))
    found.labelled.remarks += remarks
    return kept


def assign(
    found: Discovery, images: Sequence[LabelledImage], how: SplitOptions
) -> tuple[list[str | None], KnownPhotos]:
    """Returns each image's split, or None to leave it out, and all the photos known from now on."""
    earlier = [None] * len(images) if how.is_new else how.known.find([i.identity for i in images])
    fixed = [one.split if one else None for one in earlier]
    asked, seed = how.test_fraction, how.seed
    if any(fixed):
        asked, seed = how.known.test_fraction, how.known.seed
        log.info(
            f"{counted(len(fixed) - fixed.count(None), 'photo')} of {len(fixed)} keep their split."
            " --new_split starts afresh."
        )
    splits = _own(found, images) if asked is None else None
    if splits and TRAIN in splits:
        splits = [old or new for old, new in zip(fixed, splits, strict=True)]
        log.info(f"Keeping the set's own split{' for the others' * any(fixed)}.")
    else:
        fraction = DEFAULT_TEST_FRACTION if asked is None else asked
        if splits:
            why = "Every training image is a copy of a test image, so"
        else:
            why = "The set has no split into training and test images, so"
        if not any(fixed):
            why = why if asked is None else "As asked,"
            log.info(f"{why} {fraction:.0%} of the images are drawn for test.record.")
        rows = [row for row in range(len(images)) if not splits or splits[row]]
        drawn = random_split.of_images(
            [images[row] for row in rows],
            [fixed[row] for row in rows],
            fraction,
            how.seed or 0,
            how.keep_clips,
        )
        splits = list(map(dict(zip(rows, drawn, strict=True)).get, range(len(images))))
    photos = [
        KnownPhoto(i.identity, split) for i, split in zip(images, splits, strict=True) if split
    ]
    return splits, KnownPhotos(how.known.updated(photos).photos, asked, seed)
