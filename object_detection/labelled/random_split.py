"""The random split, which keeps copies and clips together and each class on both sides."""

from __future__ import annotations

import collections
import itertools
import os
import random
import re
from collections.abc import Collection, Mapping, Sequence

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


def _hold_out(
    split: str,
    wanted: int,
    free: list[list[int]],
    classes: Sequence[Collection[str]],
    splits: list[str],
) -> None:
    """Moves units of `free` from training to `split`, until that has about `wanted` images."""
    counts = {one: collections.Counter[str | None]() for one in (TRAIN, split)}
    for one, names in zip(splits, classes, strict=True):
        counts.get(one, collections.Counter()).update([None, *names])  # None counts images.
    training, held = counts[TRAIN], counts[split]
    tallies = [collections.Counter(n for i in unit for n in (None, *classes[i])) for unit in free]
    total = training[None] + held[None]

    def hold(row: int, limit: float) -> bool:
        """Moves a unit, unless that passes the limit or takes a class out of training."""
        tally = tallies[row]
        if splits[free[row][0]] == split or held[None] + tally[None] > limit:
            return False
        if any(training[name] <= count for name, count in tally.items()):
            return False
        training.subtract(tally)
        held.update(tally)
        for index in free[row]:
            splits[index] = split
        return True

    rows_by_class = collections.defaultdict(list)
    for row, tally in enumerate(tallies):
        for name in tally:
            rows_by_class[name].append(row)
    # The rarest class goes first. None comes last, and sees to it that something is held out.
    order = sorted(rows_by_class, key=lambda n: (n is None, len(rows_by_class[n]), n))
    room, most = wanted - held[None], max(wanted, total / 2)
    if sum(not held[name] and training[name] > 1 for name in order if name) > max(room / 2, 10):
        # A photo of every class would swamp the split. Common classes get their share first.
        common = [
            row for row, tally in enumerate(tallies) if min(map(training.__getitem__, tally)) >= 10
        ]
        share = held[None] + room * sum(len(free[row]) for row in common) // sum(map(len, free))
        for row in common:
            hold(row, share)
        order, most = [*order[-2::-1], None], wanted
    for name in order:
        rows = rows_by_class[name]
        smallest = sorted(rows, key=lambda row: len(free[row]))
        tries = [
            *((row, wanted) for row in rows),
            *((r, most if name else total) for r in smallest),
        ]
        for row, limit in tries:
            if held[name] or hold(row, limit):
                break
    for row, unit in enumerate(free):
        hold(row, wanted + (len(unit) - 1) // 2)
    if not held[None] and len(free) > 1:  # Each class is in one unit only.
        for index in min(free, key=len):
            splits[index] = split


def draw(
    groups: Sequence[int],
    classes: Sequence[Collection[str]],
    fixed: Sequence[str | None],
    wanted: Mapping[str, int],
    seed: int,
) -> list[str]:
    """Returns each image's split.

    Args:
        groups: Images with the same number stay together.
        classes: The classes in each image.
        fixed: The split that an image already has, which the rest of its group then takes.
        wanted: How many images the test split should have in all, and the holdout if there is one.
        seed: Decides among the splits that are equally good.
    """
    members, splits = collections.defaultdict(list), [one or TRAIN for one in fixed]
    for index, group in enumerate(groups):
        members[group].append(index)
    free = []
    for unit in members.values():
        taken = [split for index in unit if (split := fixed[index])]
        free += [] if taken else [unit]
        for index in unit if taken else ():
            splits[index] = fixed[index] or max(taken)  # "train" is the max.
    random.Random(seed).shuffle(free)
    for split, count in wanted.items():
        _hold_out(split, count, [one for one in free if splits[one[0]] == TRAIN], classes, splits)
    return splits


def of_images(
    images: Sequence[LabelledImage],
    fixed: Sequence[str | None],
    wanted: Mapping[str, int],
    seed: int,
    keep_clips: bool,
) -> list[str]:
    """Draws a split for the images that have none in `fixed`, and says what it keeps together."""
    identities = [image.identity for image in images]
    groups = identity.groups([image.pair.name for image in images], identities)
    if len(images) > 1 and len(set(groups)) == 1:
        log.warning("All the images look like copies of one photo, so the scores will flatter.")
        groups = list(range(len(images)))
    if extra := len(groups) - len(set(groups)):
        log.info(f"Copies of one photo stay together (found: {extra}).")
    classes = [{box.name for box in image.boxes} for image in images]
    plain = draw(groups, classes, fixed, wanted, seed)
    paths = [image.pair.name if image.pair.is_embedded else image.pair.path for image in images]
    # A clip that is on both sides already cannot be kept on one.
    series = [one for one in _series(paths) if len({fixed[i] for i in one} - {None}) < 2]
    if not (keep_clips and any(not fixed[i] for one in series for i in one)):
        return plain

    def sides(splits: list[str], split: str) -> set[str]:
        return {
            n for names, one in zip(classes, splits, strict=True) if one == split for n in names
        }

    clips = [s for s in series if _is_clip(paths[s[0]], [identities[i].thumbnail for i in s])]
    # A class that new photos bring must be scored, also if they are all of one clip.
    old = {name for names, one in zip(classes, fixed, strict=True) if one for name in names}
    to_score = sides(plain, TEST) - old if old else set()
    # Names such as cat_1 and IMG_1 also make series. Those stay together only if it costs nothing.
    for chosen in filter(None, (series, clips)):
        splits = draw(_joined(groups, chosen), classes, fixed, wanted, seed)
        ratio = splits.count(TEST) / max(plain.count(TEST), 1)
        is_free = 0.75 <= ratio <= 1.25 and sides(splits, TEST) == sides(plain, TEST)
        is_usable = 0 < splits.count(TEST) <= max(plain.count(TEST), 0.5 * len(splits))
        has_classes = (
            sides(splits, TRAIN) >= sides(plain, TRAIN) and sides(splits, TEST) >= to_score
        )
        if has_classes and (is_usable if chosen == clips else is_free):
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
