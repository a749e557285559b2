"""A photo's identity, which outlives renaming, relabelling, scaling and saving again."""

from __future__ import annotations

import collections
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from object_detection.common.arrays import Array
from object_detection.storage import files, photos

SIDE = 32
_TABLES, _BITS, _NEIGHBOURS = 12, 12, 3
_CHUNK = 2048
_MOST_TRIES = 2
"""The close comparisons for one image. A fixed camera's frames all look alike."""


@dataclass(frozen=True, slots=True, eq=False)
class Identity:
    """The digest, thumbnail and boxes by which a photo is recognized."""

    digest: str
    """A hash of the image file's bytes."""
    thumbnail: Array
    """[SIDE * SIDE] uint8 grey values of the upright photo."""
    boxes: Array | None = None
    """[N, 4] normalized (xmin, ymin, xmax, ymax), which tell a fixed camera's frames apart."""
    read: Callable[[], bytes] | None = None
    """Gives the image file again, where it is at hand, to compare look-alikes closely."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def by_digest(known: str) -> Identity:
    """Returns the identity of a photo whose pixels are not known, which only its file matches."""
    return Identity(known, np.zeros(SIDE * SIDE, np.uint8))


def _grey(image: Image.Image, side: int, place: str) -> Array:
    draft = image.draft(None, (max(2 * side, 256),) * 2)  # A JPEG decodes faster at a smaller size.
    grey = photos.in_rgb(image, place).convert("L")
    small = grey.resize((side, side), Image.Resampling.BILINEAR, draft[1] if draft else None)
    return np.asarray(photos.turned(small, image)).ravel()


def identify(
    data: bytes, place: str, boxes: Array | None = None, read: Callable[[], bytes] | None = None
) -> Identity:
    """Decodes an image file. Raises InputError if it is damaged."""
    return Identity(digest(data), _grey(photos.open_image(data, place), SIDE, place), boxes, read)


def _look_alike(first: Array, second: Array) -> Array:
    """Whether each pair of thumbnails differs little, everywhere and beside its contrast."""
    fine = first.astype(np.float32) - second
    fine -= fine.mean(axis=1, keepdims=True).clip(-3, 3)
    coarse = fine.reshape(-1, SIDE // 2, 2, SIDE // 2, 2).mean(axis=(2, 4))
    is_near = np.sqrt(np.mean(coarse**2, axis=(1, 2))) <= 0.12 * first.std(axis=1) + 0.1
    is_even = (np.abs(coarse).max(axis=(1, 2)) <= 10) & (np.abs(fine).max(axis=1) <= 18)
    return np.asarray(is_near & is_even)


def _labels_agree(first: Identity, second: Identity) -> bool:
    """Whether two photos share a box. An object too small for a thumbnail still shows here."""
    if first.boxes is None or second.boxes is None or not len(first.boxes) + len(second.boxes):
        return True
    a, b = first.boxes[:100, None], second.boxes[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    areas = np.maximum(*((one[..., 2:] - one[..., :2]).prod(axis=2) for one in (a, b)))
    return bool((sides.clip(0).prod(axis=2) > 0.5 * areas).any())


def _details_agree(first: bytes, second: bytes) -> bool:
    images = [photos.open_image(data, "") for data in (first, second)]
    side = int(np.clip(min(min(image.size) for image in images) // 3, SIDE, 192))
    return bool(
        np.abs(np.subtract(*(_grey(one, side, "") for one in images), dtype=int)).max() <= 36
    )


def are_copies(first: Identity, second: Identity) -> bool:
    """Whether two photos are the same picture, perhaps saved again or scaled."""
    if first.digest == second.digest:
        return True
    a, b = first.thumbnail, second.thumbnail
    if not (a.any() and b.any()):  # Two black images, or two whose pixels are not known.
        return False
    if not (_labels_agree(first, second) and _look_alike(a[None], b[None])[0]):
        return False
    # Two chess pieces on one square of a board have nearly one thumbnail, so it takes more.
    if first.read and second.read:
        return _details_agree(first.read(), second.read())
    if np.abs(np.subtract(a, b, dtype=int)).max() <= 2:
        return True
    if first.boxes is None or second.boxes is None:
        return False
    return bool((np.abs(first.boxes[:100, None] - second.boxes).max(axis=2) <= 0.001).any())


def _centred(identities: Sequence[Identity]) -> Array:
    values = np.array([one.thumbnail for one in identities], np.float32)
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def matches(wanted: Sequence[Identity], known: Sequence[Identity]) -> list[int | None]:
    """Returns for each wanted photo the index of its copy among the known ones, if it has one."""
    indices = {one.digest: index for index, one in reversed(list(enumerate(known)))}
    found = [indices.get(one.digest) for one in wanted]
    missing = [row for row, index in enumerate(found) if index is None and known]
    for start in range(0, len(missing), _CHUNK):
        rows = missing[start : start + _CHUNK]
        values = _centred([wanted[row] for row in rows])
        least, nearest = np.full(len(rows), np.inf), np.zeros(len(rows), int)
        for first in range(0, len(known), _CHUNK):
            others = _centred(known[first : first + _CHUNK])
            distances = np.square(others).sum(axis=1) - 2 * values @ others.T
            nearest = np.where(distances.min(1) < least, first + distances.argmin(1), nearest)
            least = np.minimum(least, distances.min(axis=1))
        for row, index in zip(rows, nearest.tolist(), strict=True):
            found[row] = index if are_copies(wanted[row], known[index]) else None
    return found


def _similar_pairs(thumbnails: Array) -> list[tuple[int, int]]:
    """Returns look-alikes, the closest first.

    It sorts by random projections and compares only neighbours, so the time stays in proportion.
    """
    rng, pairs = np.random.default_rng(0), set[tuple[int, int]]()
    half = SIDE // 2
    coarse = thumbnails.reshape(-1, half, 2, half, 2).mean(axis=(2, 4), dtype=np.float32)
    coarse = coarse.reshape(len(coarse), -1) - coarse.mean(axis=(1, 2))[:, None]
    coarse -= coarse.mean(axis=0)
    for _ in range(_TABLES):
        projections = coarse @ rng.standard_normal((half * half, _BITS + 1), np.float32)
        order = np.lexsort((projections[:, 0], (projections[:, 1:] > 0) @ 2 ** np.arange(_BITS)))
        for distance in range(1, _NEIGHBOURS + 1):
            for start in range(0, len(order) - distance, _CHUNK):
                second = order[start + distance : start + distance + _CHUNK]
                both = np.stack([order[start : start + len(second)], second])
                both = both[:, np.abs(coarse[both[0]] - coarse[both[1]]).max(axis=1) <= 16]
                alike = _look_alike(thumbnails[both[0]], thumbnails[both[1]])
                pairs.update(map(tuple, np.sort(both[:, alike].T).tolist()))
    return sorted(pairs, key=lambda p: (np.square(coarse[p[0]] - coarse[p[1]]).sum(), p))


def groups(names: Sequence[str], identities: Sequence[Identity]) -> list[int]:
    """Returns a number for each image, which copies of one photo and Roboflow's variants share."""
    leaders, tries = list(range(len(names))), collections.Counter[int]()

    def leader(index: int) -> int:
        while leaders[index] != index:
            leaders[index] = leaders[leaders[index]]
            index = leaders[index]
        return index

    for pair in _similar_pairs(np.stack([one.thumbnail for one in identities])) if names else ():
        low, high = sorted(map(leader, pair))
        # Comparing the leaders keeps the frames of a slow video from chaining into one photo.
        if low != high and tries[pair[1]] < _MOST_TRIES:
            tries[pair[1]] += 1
            leaders[high] = low if are_copies(identities[low], identities[high]) else high
    firsts: dict[str, int] = {}
    for index, name in enumerate(names):
        original = files.foreign_base_name(name).rpartition(".rf.")[0]
        for key in filter(None, (identities[index].digest, original)):
            low, high = sorted((leader(index), leader(firsts.setdefault(key, index))))
            leaders[high] = low
    return [leader(index) for index in range(len(names))]
