"""Random draws that several augmentations share."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from numpy.random import Generator

_Choice = TypeVar("_Choice")


def integer_below(low: int, high: int, rng: Generator) -> int:
    """Returns a whole number from `low` up to but without `high`, or `low` if there is none."""
    return int(rng.integers(low, max(high, low + 1)))


def pick(choices: Sequence[_Choice], rng: Generator) -> _Choice:
    return choices[int(rng.integers(len(choices)))]
