"""The zoo's weights, downloaded if need be, and verified."""

from __future__ import annotations

from object_detection.common.errors import InputError
from object_detection.config.parts import Archive
from object_detection.runs.checkpoints import bundle
from object_detection.zoo import download


def _verify(prefix: str) -> None:
    try:
        bundle.read(prefix)
    except bundle.Damaged as damage:
        raise InputError(f"{prefix}: the checkpoint is damaged: {damage}.") from None


def fetch(archive: Archive) -> str:
    """Returns the folder with the archive's checkpoint, or its one file of weights."""
    return download.fetch(archive, _verify)
