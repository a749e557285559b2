"""A photo's identity, which outlives renaming, relabelling, scaling and saving again."""

from __future__ import annotations

import collections
import functools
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
_CANDIDATES = 3
"""How many of the nearest thumbnails are tried as a photo's copy."""
_NOISE, _MOST_NOISE = 0.7, 3
"""The deviation in grey levels that saving again adds to a thumbnail: usually, and at worst."""
_PROJECTIONS = 32
SKETCH = _PROJECTIONS + 4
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


def _share_a_box(first: Array | None, second: Array | None) -> bool:
    """Whether two photos' boxes allow a copy. An object too small for a thumbnail shows here."""
    if first is None or second is None or not len(first) + len(second):
        return True
    a, b = first[:100, None], second[None]
    sides = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    areas = np.maximum(*((one[..., 2:] - one[..., :2]).prod(axis=2) for one in (a, b)))
    return bool((sides.clip(0).prod(axis=2) > 0.5 * areas).any())


def _repeat_a_box(first: Array | None, second: Array | None) -> bool:
    """Whether two photos have a box with the very same corners."""
    if first is None or second is None:
        return False
    return bool((np.abs(first[:100, None] - second).max(axis=2) <= 0.001).any())


def _details_agree(first: bytes, second: bytes) -> bool:
    """Whether two image files differ nowhere by much more than their noise."""
    images = [photos.open_image(data, "") for data in (first, second)]
    side = int(np.clip(min(min(image.size) for image in images) // 3, SIDE, 192))
    difference = np.abs(np.subtract(*(_grey(one, side, "") for one in images), dtype=int))
    return bool(difference.max() <= max(36, 12 * np.median(difference)))


def are_copies(first: Identity, second: Identity) -> bool:
    """Whether two photos are the same picture, perhaps saved again or scaled."""
    if first.digest == second.digest:
        return True
    a, b = first.thumbnail, second.thumbnail
    if not (a.any() and b.any()):  # Two black images, or two whose pixels are not known.
        return False
    if not (_share_a_box(first.boxes, second.boxes) and _look_alike(a[None], b[None])[0]):
        return False
    # Two chess pieces on one square of a board have nearly one thumbnail, so it takes more.
    if first.read and second.read:
        return _details_agree(first.read(), second.read())
    difference = np.subtract(a, b, dtype=int)
    if np.abs(difference).max() <= 2 or difference.std() <= _NOISE:
        return True
    return _repeat_a_box(first.boxes, second.boxes)


def _centred(identities: Sequence[Identity]) -> Array:
    values = np.array([one.thumbnail for one in identities], np.float32)
    return np.asarray(values - values.mean(axis=1, keepdims=True))


def _nearest(values: Array, others: Callable[[slice], Array], count: int) -> Array:
    """Returns for each row the indices of the nearest of `count` others, the nearest first."""
    distances, indices = np.zeros((len(values), 0), np.float32), np.zeros((len(values), 0), int)
    rows = np.arange(len(values))
    for start in range(0, count, _CHUNK):
        chunk = others(slice(start, start + _CHUNK))
        table = np.square(chunk).sum(axis=1) - 2 * values @ chunk.T
        for _ in range(min(_CANDIDATES, len(chunk))):
            best = table.argmin(axis=1)
            distances = np.column_stack([distances, table[rows, best]])
            indices = np.column_stack([indices, start + best])
            table[rows, best] = np.inf
    return np.take_along_axis(indices, distances.argsort(axis=1)[:, :_CANDIDATES], axis=1)


def matches(wanted: Sequence[Identity], known: Sequence[Identity]) -> list[int | None]:
    """Returns for each wanted photo the index of its copy among the known ones, if it has one."""
    indices = {one.digest: index for index, one in reversed(list(enumerate(known)))}
    found = [indices.get(one.digest) for one in wanted]
    missing = [row for row, index in enumerate(found) if index is None and known]
    for start in range(0, len(missing), _CHUNK):
        rows = missing[start : start + _CHUNK]
        values = _centred([wanted[row] for row in rows])
        nearest = _nearest(values, lambda some: _centred(known[some]), len(known))
        for row, several in zip(rows, nearest.tolist(), strict=True):
            found[row] = next((n for n in several if are_copies(wanted[row], known[n])), None)
    return found


@functools.cache
def _directions() -> Array:
    """Returns [SIDE * SIDE, _PROJECTIONS] random unit vectors, the same in every release."""
    stream = hashlib.shake_128(b"sketch").digest(SIDE * SIDE * _PROJECTIONS)
    return np.asarray((np.frombuffer(stream, np.uint8) % 2 * 2.0 - 1).reshape(SIDE**2, -1) / SIDE)


def sketches(identities: Sequence[Identity]) -> Array:
    """Returns [N, SKETCH] int16 that recognize a photo's copies, and cannot show the photo.

    A sketch is a few random projections of the thumbnail in 16ths of a grey level, and then the
    first box in 10,000ths, or zeros. An export carries them to people who must not see the photos.
    """
    rows = np.zeros((len(identities), SKETCH))
    for row, one in zip(rows, identities, strict=True):
        row[:_PROJECTIONS] = 16 * _centred([one]) @ _directions()
        if one.boxes is not None and len(one.boxes):
            row[_PROJECTIONS:] = 10_000 * one.boxes[0]
    return np.asarray(rows.round().clip(-(2**15), 2**15 - 1), "<i2")


def among_sketches(wanted: Sequence[Identity], known: Array) -> list[bool]:
    """Says for each photo whether it is a copy of one whose sketch is known."""

    def is_copy(one: Identity, values: Array, sketch: Array) -> bool:
        noise = np.sqrt(np.mean((values - sketch[:_PROJECTIONS]) ** 2)) / 16
        box = (sketch[_PROJECTIONS:] / 10_000).reshape(-1, 4)[: int(sketch[_PROJECTIONS:].any())]
        if noise <= _NOISE:
            return _share_a_box(box, one.boxes)
        return noise <= _MOST_NOISE and _repeat_a_box(box, one.boxes)

    found = []
    for start in range(0, len(wanted), _CHUNK):
        some = wanted[start : start + _CHUNK]
        values = sketches(some)[:, :_PROJECTIONS].astype(float)
        nearest = _nearest(values, lambda s: known[s, :_PROJECTIONS].astype(float), len(known))
        for one, row, several in zip(some, values, nearest, strict=True):
            found.append(any(is_copy(one, row, sketch) for sketch in known[several]))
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
