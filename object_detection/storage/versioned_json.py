"""Reads and writes our own JSON files, each of which says which version of its format it has."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from object_detection.common.errors import InputError
from object_detection.storage import atomic, files

Parsed = TypeVar("Parsed")
_UNREADABLE = (FileNotFoundError, NotADirectoryError, IsADirectoryError, RecursionError)
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError)


def check_version(path: str, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path}: written by a newer release (format {found}). Upgrade the trainer to open it."
        )


def read(
    path: str, newest: int, parse: Callable[[dict[str, Any]], Parsed], if_damaged: str = ""
) -> Parsed | None:
    """Returns what `parse` makes of a file's content, or None if that is missing or malformed.

    Raises:
        InputError: The file's version is above `newest`, or it is malformed and `if_damaged` has
            a message for that.
    """
    try:
        content = json.loads(files.read(path))
        check_version(path, content["version"], newest)
        return parse(content)
    except (*_UNREADABLE, *_MALFORMED):
        if if_damaged and files.exists(path):
            raise InputError(f"{path}: {if_damaged}") from None
        return None


def write(
    path: str, version: int, content: Mapping[str, object], indent: int | None = None
) -> None:
    text = json.dumps({"version": version, **content}, default=vars, indent=indent)
    atomic.write_atomically(path, text.encode())
