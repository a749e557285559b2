"""How the readers tell our unedited pre-labels, and the photos that we gave none, from the rest.

A pre-label carries a checksum of its own boxes, so it is recognized wherever it is moved. Editing
it breaks the checksum, and a labelling tool that saves it drops it.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Sequence

from object_detection.common.errors import InputError
from object_detection.labelled import identity
from object_detection.labelled.dataset import Box, clean
from object_detection.labelled.folder import UNLABELLED, SetFolder, path_names
from object_detection.storage import files, photos, versioned_json

NAME = "object-detection pre-label"
VERSION = 1
"""The version of the list of unlabelled photos."""


def of(boxes: Iterable[Box], salt: object = "") -> str:
    """Returns the mark of one photo's pre-labels."""
    rows = (" ".join([clean(box.name), *(f"{v:.2f}" for v in box.corners)]) for box in boxes)
    return f"{NAME} {zlib.crc32(' '.join([clean(salt), *rows]).encode()):08x}"


def with_yolo_mark(rows: str) -> str:
    """Adds six more decimals to the last number of a YOLO file, which has no room for comments."""
    return f"{rows.rstrip()}{zlib.crc32(' '.join(rows.split()).encode()) % 10**6:06d}\n"


def has_yolo_mark(text: str) -> bool:
    text = text.rstrip()
    return bool(re.search(r"\.\d{12}$", text[-13:])) and with_yolo_mark(text[:-6]) == text + "\n"


def _short_name(path: str) -> str:
    return "/".join(path_names(path)[-2:])


def _read_list(path: str) -> dict[str, str]:
    damage = (
        "this list of unlabelled photos is damaged. Copy it again, or label them and remove it."
    )
    return versioned_json.read(path, VERSION, lambda one: dict(one["photos"]), damage) or {}


def _digest(path: str) -> str:
    try:
        return identity.digest(photos.read(path))
    except InputError:  # Whatever reads the photo for its pixels reports that.
        return ""


def note_unlabelled(folder: str, paths: Sequence[str]) -> None:
    """Records in a folder of labels that these photos are no background if they have no label."""
    path = files.join(folder, UNLABELLED)
    known = _read_list(path)
    known |= {_short_name(one): _digest(one) for one in paths}
    versioned_json.write(path, VERSION, {"photos": known})


def without_unlabelled(paths: Sequence[str], folder: SetFolder) -> list[str]:
    """Returns the photos that no such record in a set has, by name or by content."""
    lists = [_read_list(path) for path in folder.paths if path.endswith(UNLABELLED)]
    keys = {key for one in lists for key in (*one, *one.values()) if key}
    return [p for p in paths if not (keys and (_short_name(p) in keys or _digest(p) in keys))]
