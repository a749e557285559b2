"""Decides whether TensorFlow uses oneDNN's CPU kernels, which must be done before it is imported.

They make a step a third to a half shorter. Without AVX-512, though, those of TensorFlow 2.22
convolve a single image some 200 times slower, and TensorFlow turns them on for many such CPUs.
"""

from __future__ import annotations

import os
import platform
from collections.abc import Mapping
from typing import Any

import numpy as np

SWITCH = "TF_ENABLE_ONEDNN_OPTS"


def vector_bits(simd: Mapping[str, Any], limit: str = "") -> int:
    """Takes NumPy's list of the CPU's instruction sets, and the newest that oneDNN may use."""
    names = (*simd.get("baseline", ()), *simd.get("found", ()))
    if any(name.startswith(("AVX512", "X86_V4")) for name in names):
        return 256 if limit.upper().startswith("AVX2") else 512
    return 256 if {"AVX2", "X86_V3"} & set(names) else 128


def _bits() -> int | None:
    """Returns None for a CPU that is not x86, where TensorFlow's own choice stands."""
    if platform.machine() not in ("x86_64", "AMD64"):
        return None
    simd = np.show_config("dicts").get("SIMD Extensions", {})
    return vector_bits(simd, os.environ.get("ONEDNN_MAX_CPU_ISA", ""))


def choose(only_batches: bool) -> None:
    """Turns oneDNN on or off, once. `only_batches` promises that no single image is convolved."""
    if bits := _bits():
        os.environ.setdefault(SWITCH, str(int(bits >= (256 if only_batches else 512))))


def choose_for_training(is_ssd: bool, clone_size: int) -> None:
    """Chooses for a process that only trains, on so many images a clone."""
    choose(only_batches=is_ssd and clone_size > 1)


def _is_on() -> bool:
    return os.environ.get(SWITCH, "").lower() in ("1", "true")


def uses_avx_512() -> bool:
    return _is_on() and _bits() == 512


def is_slow_on_one_image() -> bool:
    return _is_on() and _bits() in (128, 256)
