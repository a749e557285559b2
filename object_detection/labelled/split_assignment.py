"""Decides each image's record file: by its earlier split, the set's own split, or a new draw."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from object_detection.common.console import counted, log
from object_detection.labelled import identity, own_split, random_split
from object_detection.labelled.dataset import HOLDOUT, TEST, TRAIN, Split
from object_detection.labelled.discovery import Discovery
from object_detection.labelled.examples import LabelledImage
from object_detection.labelled.known_photos import KnownPhoto, KnownPhotos, TrainedPhotos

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
    trained: TrainedPhotos = field(default_factory=TrainedPhotos)
    """The photos that the starting weights have seen, which no flag takes out of training."""

    @property
    def is_new(self) -> bool:
        """Whether known photos may change sides. Repeating the last flags asks for nothing new."""
        return (
            self.new_split
            or self.test_fraction not in (None, self.known.test_fraction)
            or self.seed not in (None, self.known.seed or 0)
        )


def _copies(
    images: Sequence[LabelledImage], rows: Sequence[int], among: Sequence[int]
) -> dict[int, int]:
    """Returns those of some rows that are copies of one of the others, each with that one."""
    found = identity.matches(*([images[row].identity for row in some] for some in (rows, among)))
    return {row: among[n] for row, n in zip(rows, found, strict=True) if n is not None}


def _rows(splits: Sequence[str | None], *names: str | None) -> list[int]:
    return [row for row, split in enumerate(splits) if split in names]


def _leaks(
    images: Sequence[LabelledImage], splits: Sequence[str | None], remarks: list[tuple[str, str]]
) -> set[int]:
    """Returns the rows of the training images that are copies of a test or holdout image."""
    found = _copies(images, _rows(splits, TRAIN), _rows(splits, TEST, HOLDOUT))
    for row, other in found.items():
        place = f"{images[row].pair.path}, a copy of {images[other].pair.path}"
        remarks.append(("copies of a test photo, which were left out of training", place))
    return set(found)


def _earlier(images: Sequence[LabelledImage], how: SplitOptions) -> list[str | None]:
    """Returns the split that each image keeps. What was trained on stays in training."""
    identities = [image.identity for image in images]
    splits = (KnownPhotos() if how.is_new else how.known).splits_of(identities)
    if count := len(splits) - splits.count(None):
        log.info(
            f"Photos that keep their split: {count} of {len(splits)}. --new_split starts afresh."
        )
    seen = list(itertools.compress(range(len(images)), how.trained.contains(identities)))
    if count := sum(splits[row] != TRAIN for row in seen):
        log.info(f"Photos that stay in training, as the starting weights have seen them: {count}.")
    for row in seen:
        splits[row] = TRAIN
    for row in _copies(images, _rows(splits, None, TEST, HOLDOUT), _rows(splits, TRAIN)):
        splits[row] = TRAIN
    return splits


def _own(found: Discovery, images: Sequence[LabelledImage]) -> list[str | None] | None:
    """Returns the set's own split, with None for the images outside it, if it has one."""
    pairs = [image.pair for image in images]
    annotated = [(pair.path, [pair.annotation, *pair.repeats]) for pair in pairs]
    splits = own_split.of_images(annotated, found.folder, found.labelled.split_lists)
    names = own_split.record_names(splits)
    found.labelled.remarks += [
        ("images on both sides, which were left out of training", pair.path)
        for pair, one in zip(pairs, splits, strict=True)
        if names and Split.TRAIN in one and len(one) > 1
    ]
    return names


def _wanted(settled: Sequence[str | None], fraction: float, is_own: bool) -> dict[str, int]:
    """Returns how many images the test split should have, and the holdout if there is one.

    Args:
        settled: Each image's split, or None if it is new or lies beside the set's own split.
        fraction: The test split's share of the set, or of what lies beside the set's own split.
        is_own: Whether the set has its own split.
    """
    others, holdout = settled.count(None), settled.count(HOLDOUT)
    test = settled.count(TEST) + fraction * others if is_own else fraction * len(settled)
    wanted = {TEST: max(round(test), 1)}
    if holdout:  # `score` takes the holdout, so that needs the new classes too.
        wanted[HOLDOUT] = holdout + round(others * min(holdout / (len(settled) - others), fraction))
    return wanted


def assign(
    found: Discovery, images: Sequence[LabelledImage], how: SplitOptions
) -> tuple[list[str | None], KnownPhotos]:
    """Returns each image's split, or None to leave it out, and all the photos known from now on."""
    earlier, remarks = _earlier(images, how), found.labelled.remarks
    asked, seed = how.test_fraction, how.seed
    if any(earlier) and not how.is_new:
        asked, seed = how.known.test_fraction, how.known.seed
    fraction = DEFAULT_TEST_FRACTION if asked is None else asked
    own = _own(found, images) if asked is None else None
    left_out = _leaks(images, own, remarks) if own else set()
    why = "The set has no split into training and test images, so" if asked is None else "As asked,"
    if own and left_out.issuperset(_rows(own, TRAIN)):
        own, why = None, "Every training image is a copy of a test image, so"
    fixed = [old or new for old, new in zip(earlier, own or earlier, strict=True)]
    # A model that is scored on its own answers looks perfect.
    prelabelled = {row for row, one in enumerate(images) if one.annotation.is_prelabel}
    for row in prelabelled - left_out:
        if fixed[row] in (TEST, HOLDOUT):
            left_out.add(row)
            text = "test images with only unedited pre-labels, which were left out"
            remarks.append((text, images[row].pair.path))
        fixed[row] = TRAIN
    rows = [row for row in range(len(images)) if row not in left_out]
    new = sum(not fixed[row] for row in rows)
    if own:
        log.info(
            f"Keeping the set's own split{' for the others' * any(earlier)}."
            + f" The split of {counted(new, 'image')} outside it is drawn." * bool(new)
        )
    elif how.is_new or not any(earlier):
        log.info(f"{why} {fraction:.0%} of the images are drawn for test.record.")
    drawn = [fixed[row] or (TEST if fraction else TRAIN) for row in rows]
    if new and 0 < fraction < 1:
        settled = [(own or fixed)[row] and fixed[row] for row in rows if row not in prelabelled]
        wanted = _wanted(settled, fraction, bool(own))
        some, theirs = [images[row] for row in rows], [fixed[row] for row in rows]
        drawn = random_split.of_images(some, theirs, wanted, seed or 0, how.keep_clips)
    splits = list(map(dict(zip(rows, drawn, strict=True)).get, range(len(images))))
    copies: list[tuple[str, str]] = []
    leaks = _leaks(images, splits, copies) if splits != own else set()
    if len(leaks) < splits.count(TRAIN):  # Or the set is one photo, of which the draw has warned.
        splits = [None if row in leaks else one for row, one in enumerate(splits)]
        remarks += copies
    photos = [
        KnownPhoto(one.identity, split, origin=(one.pair.path, one.annotation.source))
        for one, split in zip(images, splits, strict=True)
        if split
    ]
    return splits, replace(how.known.updated(photos), test_fraction=asked, seed=seed)
