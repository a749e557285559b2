"""The masks of an image's objects, which take little memory however large the image is.

Flips, crops, scaling and padding only note which row and column of its source each pixel shows.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from object_detection.common.arrays import Array

_NOWHERE = -1


def _span(is_inside: Any) -> slice:
    """Returns the slice from the first true value to the last."""
    places = np.flatnonzero(is_inside)
    return slice(places[0], places[-1] + 1) if len(places) else slice(0, 0)


@dataclass(frozen=True)
class _Source:
    """The rectangle around one mask's pixels, with eight of them to a byte."""

    rows: slice
    columns: slice
    bits: Array
    is_transposed: bool = False

    @classmethod
    def of(cls, mask: Array) -> _Source:
        rows = _span(mask.any(axis=1))
        columns = _span(mask[rows].any(axis=0))
        return cls(rows, columns, np.packbits(mask[rows, columns] > 0, axis=1))

    def draw(self, target: Array, rows: Array, columns: Array) -> None:
        """Sets the pixels of a blank target, which show these rows and columns."""
        if self.is_transposed:
            target, rows, columns = target.T, columns, rows
        down = _span((rows >= self.rows.start) & (rows < self.rows.stop))
        across = _span((columns >= self.columns.start) & (columns < self.columns.stop))
        pixels = np.unpackbits(self.bits[rows[down] - self.rows.start], axis=1)
        target[down, across] = pixels.take(columns[across] - self.columns.start, axis=1)


@dataclass(frozen=True)
class InstanceMasks:
    """[N, height, width] masks of 0 and 1, which are indexed like an array and convert to one."""

    sources: Sequence[_Source]
    rows: Array
    """[N, height] rows of each source that the mask shows."""
    columns: Array

    @classmethod
    def of(cls, masks: Iterable[Array], size: Sequence[int]) -> InstanceMasks:
        """Takes masks of one [height, width], and holds only one of them whole at a time."""
        sources = list(map(_Source.of, masks))
        rows, columns = (np.broadcast_to(np.arange(n), (len(sources), n)) for n in size)
        return cls(sources, rows, columns)

    @classmethod
    def joined(cls, parts: Sequence[InstanceMasks]) -> InstanceMasks:
        return cls(
            [source for one in parts for source in one.sources],
            np.concatenate([one.rows for one in parts]),
            np.concatenate([one.columns for one in parts]),
        )

    def __len__(self) -> int:
        return len(self.sources)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self), self.rows.shape[1], self.columns.shape[1]

    @property
    def nbytes(self) -> int:
        return sum(one.bits.nbytes for one in self.sources)

    def __getitem__(self, key: Any) -> InstanceMasks:
        """Picks objects, rows and columns, by slices or arrays. Lines must stay in order."""
        keys = key if isinstance(key, tuple) else (key,)
        objects, rows, columns = (*keys, slice(None), slice(None))[:3]
        sources = [self.sources[n] for n in np.arange(len(self))[objects]]
        return InstanceMasks(
            sources, self.rows[objects][:, rows], self.columns[objects][:, columns]
        )

    def mirrored(self, axis: int) -> InstanceMasks:
        """Mirrors top and bottom (axis 0), or left and right (axis 1)."""
        return self[:, :, ::-1] if axis else self[:, ::-1]

    def transposed(self) -> InstanceMasks:
        sources = [replace(one, is_transposed=not one.is_transposed) for one in self.sources]
        return InstanceMasks(sources, self.columns, self.rows)

    def placed(self, corner: Iterable[int], size: Iterable[int]) -> InstanceMasks:
        """Returns the masks on a blank canvas of `size`, with their top left at `corner`."""
        lines = []
        for old, start, side in zip((self.rows, self.columns), corner, size, strict=True):
            lines.append(np.full((len(self), side), _NOWHERE))
            lines[-1][:, start : start + old.shape[1]] = old
        return InstanceMasks(self.sources, *lines)

    def draw(self, targets: Iterable[Array]) -> None:
        """Draws each mask at the top left of a blank array."""
        for target, source, *lines in zip(
            targets, self.sources, self.rows, self.columns, strict=True
        ):
            source.draw(target, *lines)

    def __iter__(self) -> Iterator[Array]:
        """Yields each mask as uint8, in the column order that pycocotools takes."""
        for number in range(len(self)):
            self[number : number + 1].draw([mask := np.zeros(self.shape[1:], np.uint8, "F")])
            yield mask

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        self.draw(masks := np.zeros(self.shape, dtype or np.uint8))
        return masks
