"""Decides each image's record file: by its earlier part, the set's own split, or a new draw."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from object_detection.common.console import counted, log
from object_detection.labelled import identity, new_split, splits
from object_detection.labelled.dataset import Split
from object_detection.labelled.discovery import Discovery
from object_detection.labelled.examples import LabelledImage
from object_detection.labelled.known_photos import KnownPhoto, KnownPhotos
from object_detection.labelled.splits import TEST, TRAIN

DEFAULT_TEST_FRACTION = 0.2


@dataclass(frozen=True)
class SplitOptions:
    """What the user asked of the split."""

    test_fraction: float | None = None
    """None keeps the set's own split, if it has one."""
    seed: int | None = None
    new_split: bool = False
    keep_clips: bool = True
    known: KnownPhotos = field(default_factory=KnownPhotos)
    """The photos of the records that are replaced, or of the run that is gone on from."""

    @property
    def is_new(self) -> bool:
        """Whether known photos may change sides. Repeating the last flags asks for nothing new."""
        return (
            self.new_split
            or self.test_fraction not in (None, self.known.test_fraction)
            or self.seed not in (None, self.known.seed or 0)
        )


def _drawn(
    images: Sequence[LabelledImage], fixed: Sequence[str | None], fraction: float, how: SplitOptions
) -> list[str]:
    identities = [image.identity for image in images]
    groups = identity.groups([image.pair.name for image in images], identities)
    if len(images) > 1 and len(set(groups)) == 1:
        log.warning("All the images look like copies of one photo, so the scores will flatter.")
        groups = list(range(len(images)))
    if extra := len(groups) - len(set(groups)):
        log.info(f"Copies of one photo stay together (found: {extra}).")
    classes = [{box.name for box in image.boxes} for image in images]
    plain = new_split.draw(groups, classes, fixed, fraction, how.seed or 0)
    paths = [image.pair.name if image.pair.is_embedded else image.pair.path for image in images]
    # A clip that is on both sides already cannot be kept on one.
    series = [one for one in new_split.series(paths) if len({fixed[i] for i in one} - {None}) < 2]
    if not (how.keep_clips and series and 0 < fraction < 1):
        return plain

    def sides(parts: list[str], part: str) -> set[str]:
        return {n for names, one in zip(classes, parts, strict=True) if one == part for n in names}

    clips = [
        s for s in series if new_split.is_clip(paths[s[0]], [identities[i].thumbnail for i in s])
    ]
    # Names such as cat_1 and IMG_1 also make series. Those stay together only if it costs nothing.
    for chosen in filter(None, (series, clips)):
        parts = new_split.draw(
            new_split.joined(groups, chosen), classes, fixed, fraction, how.seed or 0
        )
        ratio = parts.count(TEST) / max(plain.count(TEST), 1)
        is_free = 0.75 <= ratio <= 1.25 and sides(parts, TEST) == sides(plain, TEST)
        is_usable = 0 < parts.count(TEST) <= max(plain.count(TEST), 0.5 * len(parts))
        if sides(parts, TRAIN) >= sides(plain, TRAIN) and (
            is_usable if chosen == clips else is_free
        ):
            log.info(
                f"The names show {counted(len(chosen), 'clip')} or series of photos, and each stays"
                " on one side. --nokeep_clips splits them photo by photo."
            )
            return parts
    if clips:
        log.warning(
            "The clips are split photo by photo, because none can be held out whole with every"
            " class left in training. The scores will flatter until you label more clips."
        )
    return plain


def _without_copies(
    images: Sequence[LabelledImage], names: list[str], remarks: list[tuple[str, str]]
) -> list[str | None]:
    """Leaves out each training image that is surely a photo of another part."""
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
    parts = splits.own_split(annotated, found.folder, found.labelled.split_lists)
    names = splits.record_names(parts)
    if not names:
        return None
    kept = _without_copies(images, names, remarks)
    has_training = any(Split.TRAIN in one for one in parts)
    for pair, one in zip(pairs, parts, strict=True):
        if has_training and not one:
            remarks.append(("images that the split leaves out, which went to training", pair.path))
        elif Split.TRAIN in one and len(one) > 1:
            remarks.append(("images on both sides, which were left out of training", pair.path))
    found.labelled.remarks += remarks
    return kept


def assign(
    found: Discovery, images: Sequence[LabelledImage], how: SplitOptions
) -> tuple[list[str | None], KnownPhotos]:
    """Returns each image's part, or None to leave it out, and all the photos known from now on."""
    earlier = [None] * len(images) if how.is_new else how.known.find([i.identity for i in images])
    fixed = [one.part if one else None for one in earlier]
    asked, seed = how.test_fraction, how.seed
    if any(fixed):
        asked, seed = how.known.test_fraction, how.known.seed
        log.info(
            f"{counted(len(fixed) - fixed.count(None), 'photo')} of {len(fixed)} had a part before,"
            " and keep it. --new_split starts afresh."
        )
    parts = _own(found, images) if asked is None else None
    if parts and TRAIN in parts:
        parts = [old or new for old, new in zip(fixed, parts, strict=True)]
        log.info(f"Keeping the set's own split{' for the others' * any(fixed)}.")
    else:
        fraction = DEFAULT_TEST_FRACTION if asked is None else asked
        if parts:
            why = "Every training image is a copy of a test image, so"
        else:
            why = "The set has no split into training and test images, so"
        if not any(fixed):
            why = why if asked is None else "As asked,"
            log.info(f"{why} {fraction:.0%} of the images are drawn for test.record.")
        rows = [row for row in range(len(images)) if not parts or parts[row]]
        drawn = _drawn([images[row] for row in rows], [fixed[row] for row in rows], fraction, how)
        parts = list(map(dict(zip(rows, drawn, strict=True)).get, range(len(images))))
    photos = [KnownPhoto(i.identity, part) for i, part in zip(images, parts, strict=True) if part]
    return parts, KnownPhotos(how.known.updated(photos).photos, asked, seed)
