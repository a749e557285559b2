"""What an augmentation may ask for, beside its example and its config."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from numpy.random import Generator

from object_detection.inputs.example import Example


@dataclass(frozen=True)
class Context:
    """The random generator, the step and the other examples that an augmentation may use.

    All of it is a function of the seed and the image's position in the run, and of no field that
    can be edited live, so that a resumed run sees the same images.
    """

    rng: Generator
    step: int
    """The number of steps done before the one that takes the image."""
    draw_example: Callable[[], Example]
    """Gives a random training example, after the augmentations that are listed before this one."""
    at_input_size: Callable[[Example], Example]
    """Scales an example as the model's resizer does, without its padding or change to grey."""
