"""Finds copies of one photo: exact ones, those saved again or scaled, and Roboflow's variants."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from PIL import Image

from object_detection import files
from object_detection.arrays import Array

SIDE = 16
_TABLES, _BITS, _NEIGHBOURS = 12, 12, 3


def thumbnail(image: Image.Image) -> Array:
    """Returns the 256 grey values by which copies are recognized."""
    small = image.convert("L").resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    return np.asarray(small).ravel()


def _are_alike(first: Array, second: Array) -> Array:
    """Compares rows. The difference must be small everywhere, and small beside the contrast."""
    difference = first - second
    difference -= difference.mean(axis=1, keepdims=True).clip(-3, 3)
    is_near = np.sqrt(np.mean(difference**2, axis=1)) <= 0.12 * first.std(axis=1) + 0.1
    return np.asarray(is_near & (np.abs(difference).max(axis=1) <= 8))


def _similar_pairs(thumbnails: Array) -> list[tuple[int, int]]:
    """Sorts by random projections and compares only neighbours, so the time stays in proportion."""
    rng, pairs = np.random.default_rng(0), list[tuple[int, int]]()
    values = thumbnails.astype(np.float32)
    centred = values - values.mean(axis=0) - values.mean(axis=1, keepdims=True) + values.mean()
    for _ in range(_TABLES):
        projections = centred @ rng.standard_normal((SIDE * SIDE, _BITS + 1), np.float32)
        order = np.lexsort((projections[:, 0], (projections[:, 1:] > 0) @ 2 ** np.arange(_BITS)))
        for distance in range(1, _NEIGHBOURS + 1):
            for start in range(0, len(order) - distance, 4096):
                second = order[start + distance : start + distance + 4096]
                first = order[start : start + len(second)]
                alike = _are_alike(values[first], values[second])
                pairs += zip(first[alike].tolist(), second[alike].tolist(), strict=True)
        pairs = list(set(pairs))
    return pairs


def groups(names: Sequence[str], thumbnails: Sequence[Array]) -> list[int]:
    """Returns a number for each image, which is the same for copies of one photo."""
    leaders = list(range(len(names)))

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    pairs = _similar_pairs(np.stack(thumbnails)) if names else []
    first_variants: dict[str, int] = {}
    for index, name in enumerate(names):
        photo, is_variant, _ = files.foreign_base_name(name).rpartition(".rf.")
        if is_variant:
            pairs.append((first_variants.setdefault(photo, index), index))
    for pair in pairs:
        low, high = sorted(map(leader, pair))
        leaders[high] = low
    return [leader(index) for index in range(len(names))]


def shared(groups: Sequence[int], parts: Sequence[str], training: str) -> list[tuple[int, int]]:
    """Returns each image outside the training part that has a copy in it, with that copy."""
    trained = {group: index for index, group in enumerate(groups) if parts[index] == training}
    outside = (index for index in range(len(groups)) if parts[index] != training)
    return [(index, trained[groups[index]]) for index in outside if groups[index] in trained]
