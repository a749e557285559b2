"""The random split, which keeps copies and clips together and each class on both sides."""

from __future__ import annotations

import collections
import itertools
import os
import random
import re
from collections.abc import Collection, Sequence

import numpy as np

from object_detection.common.arrays import Array
from object_detection.common.console import counted, log
from object_detection.labelled import identity
from object_detection.labelled.dataset import TEST, TRAIN
from object_detection.labelled.examples import LabelledImage

_CLIP_WORDS = re.compile(
    r"(?i)(?<![a-z])(frames?|clips?|videos?|vid|seq|sequence|mp4|mov|avi)(?![a-z])"
)
_LEAST_FRAMES = 3


def _series(paths: Sequence[str]) -> list[list[int]]:
    """Returns, in order, the images whose paths differ only in their last number, if several do."""
    found = collections.defaultdict(list)
    for index, path in enumerate(paths):
        start = re.sub(r"_[a-zA-Z]{3,4}\.rf\.\w+$", "", os.path.splitext(path)[0])
        if match := re.fullmatch(r"(.*\D)(\d{1,18})(\D{0,12})", start):
            found[match[1], match[3]].append((int(match[2]), index))
    long = [one for one in found.values() if len({number for number, _ in one}) >= _LEAST_FRAMES]
    return [[index for _, index in sorted(one)] for one in long] if len(long) > 1 else []


def _is_clip(path: str, thumbnails: Sequence[Array]) -> bool:
    """Says whether a series is surely video: its name says so, or each frame is like the last."""
    values = np.array(thumbnails[:200], np.float32)
    values -= values.mean(axis=1, keepdims=True)
    values /= np.linalg.norm(values, axis=1, keepdims=True) + 1e-6
    is_named = _CLIP_WORDS.search("/".join(re.split(r"[/\\]", path)[-2:]))
    return bool(is_named or np.median((values[1:] * values[:-1]).sum(axis=1)) > 0.7)


def _joined(groups: Sequence[int], clips: Sequence[Sequence[int]]) -> list[int]:
    """Returns the groups after those that share a clip have been merged."""
    leaders = {group: group for group in groups}

    def leader(group: int) -> int:
        while leaders[group] != group:
            leaders[group] = leaders[leaders[group]]
            group = leaders[group]
        return group

    for clip in clips:
        for first, second in itertools.pairwise(clip):
            leaders[leader(groups[second])] = leader(groups[first])
    return list(map(leader, groups))


def draw(
    groups: Sequence[int],
    classes: Sequence[Collection[str]],
    fixed: Sequence[str | None],
    test_fraction: float,
    seed: int,
) -> list[str]:
    """Returns each image's split.

    Args:
        groups: Images with the same number stay together.
        classes: The classes in each image.
        fixed: The split that an image already has, which the rest of its group then takes.
        test_fraction: How much of the whole set the test split should be.
        seed: Decides among the splits that are equally good.
    """
    members, splits = collections.defaultdict(list), list(fixed)
    for index, group in enumerate(groups):
        members[group].append(index)
    free = []
    for unit in members.values():
        taken = [split for index in unit if (split := fixed[index])]
        free += [] if taken else [unit]
        for index in unit:
            splits[index] = fixed[index] or (max(taken) if taken else TRAIN)  # "train" is the max.
    if test_fraction in (0, 1):
        return [old or (TEST if test_fraction else TRAIN) for old in fixed]
    random.Random(seed).shuffle(free)
    counts = {split: collections.Counter[str | None]() for split in (TRAIN, TEST)}
    for split, names in zip(splits, classes, strict=True):
        counts.get(str(split), collections.Counter()).update([None, *names])  # None counts images.
    training, test = counts[TRAIN], counts[TEST]
    tallies = [collections.Counter(n for i in unit for n in (None, *classes[i])) for unit in free]
    total = training[None] + test[None]
    wanted = max(round(total * test_fraction), 1)

    def hold(row: int, limit: float) -> bool:
        """Moves a unit to the test split, unless that takes a class out of training."""
        tally = tallies[row]
        if splits[free[row][0]] == TEST or test[None] + tally[None] > limit:
            return False
        if any(training[name] <= count for name, count in tally.items()):
            return False
        training.subtract(tally)
        test.update(tally)
        for index in free[row]:
            splits[index] = TEST
        return True

    rows_by_class = collections.defaultdict(list)
    for row, tally in enumerate(tallies):
        for name in tally:
            rows_by_class[name].append(row)
    # The rarest class goes first. None comes last, and sees to it that something is held out.
    for name in sorted(rows_by_class, key=lambda n: (n is None, len(rows_by_class[n]), n)):
        rows = rows_by_class[name]
        smallest = sorted(rows, key=lambda row: len(free[row]))
        most = max(wanted, total / 2) if name else total
        for row, limit in [*((row, wanted) for row in rows), *((row, most) for row in smallest)]:
            if test[name] or hold(row, limit):
                break
    for row, unit in enumerate(free):
        hold(row, wanted + (len(unit) - 1) // 2)
    if not test[None] and len(free) > 1:  # Each class is in one unit only.
        for index in min(free, key=len):
            splits[index] = TEST
    return list(map(str, splits))


def of_images(
    images: Sequence[LabelledImage],
    fixed: Sequence[str | None],
    fraction: float,
    seed: int,
    keep_clips: bool,
) -> list[str]:
    """Draws a split for the images that have none in `fixed`."""
    identities = [image.identity for image in images]
    groups = identity.groups([image.pair.name for image in images], identities)
    if len(images) > 1 and len(set(groups)) == 1:
        log.warning("All the images look like copies of one photo, so the scores will flatter.")
        groups = list(range(len(images)))
    if extra := len(groups) - len(set(groups)):
        log.info(f"Copies of one photo stay together (found: {extra}).")
    classes = [{box.name for box in image.boxes} for image in images]
    plain = draw(groups, classes, fixed, fraction, seed)
    paths = [image.pair.name if image.pair.is_embedded else image.pair.path for image in images]
    # A clip that is on both sides already cannot be kept on one.
    series = [one for one in _series(paths) if len({fixed[i] for i in one} - {None}) < 2]
    if not (keep_clips and series and 0 < fraction < 1):
        return plain

    def sides(splits: list[str], split: str) -> set[str]:
        return {
            n for names, one in zip(classes, splits, strict=True) if one == split for n in names
        }

    clips = [s for s in series if _is_clip(paths[s[0]], [identities[i].thumbnail for i in s])]
    # Names such as cat_1 and IMG_1 also make series. Those stay together only if it costs nothing.
    for chosen in filter(None, (series, clips)):
        splits = draw(_joined(groups, chosen), classes, fixed, fraction, seed)
        ratio = splits.count(TEST) / max(plain.count(TEST), 1)
        is_free = 0.75 <= ratio <= 1.25 and sides(splits, TEST) == sides(plain, TEST)
        is_usable = 0 < splits.count(TEST) <= max(plain.count(TEST), 0.5 * len(splits))
        if sides(splits, TRAIN) >= sides(plain, TRAIN) and (
            is_usable if chosen == clips else is_free
        ):
            log.info(
                f"The names show {counted(len(chosen), 'clip')} or series of photos, and each stays"
                " on one side. --nokeep_clips splits them photo by photo."
            )
            return splits
    if clips:
        log.warning(
            "The clips are split photo by photo, because none can be held out whole with every"
            " class left in training. The scores will flatter until you label more clips."
        )
    return plain
