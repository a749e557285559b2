"""The list of event files that we wrote, and may therefore replace or delete. No TensorFlow."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field

from object_detection.common.errors import InputError
from object_detection.storage import atomic, files

TRAINER = "event_files.json"
EVALUATOR = "eval_event_files.json"
VERSION = 1
OUR_NAME = re.compile(r"events\.out\.tfevents\.\d+\.object-detection")
_SEGMENT = re.compile(r"(\w[\w. -]*/)?media/" + OUR_NAME.pattern)


@dataclass
class Manifest:
    """A list of our event files, by paths that are relative to its own folder."""

    path: str
    scalars: dict[str, list[str]] = field(default_factory=dict)
    """For each subfolder, the names of the files that hold its curves between them."""
    media: list[str] = field(default_factory=list)
    """The files of pictures and histograms, oldest first."""

    def write(self) -> None:
        content = {"version": VERSION, "scalars": self.scalars, "media": self.media}
        files.make_folder(files.parent(self.path))
        atomic.write_atomically(self.path, json.dumps(content).encode())


def read(folder: str, name: str) -> Manifest:
    """A missing or damaged list is empty: the curves are written again, and nothing goes."""
    path = files.join(folder, name)
    try:
        content = json.loads(files.read(path))
        if content["version"] > VERSION:
            raise InputError(f"{path}: written by a newer release. Upgrade to open this run.")
        scalars = {
            inner: list(filter(OUR_NAME.fullmatch, names))
            for inner, names in content["scalars"].items()
            if re.fullmatch(r"(\w[\w. -]*)?", inner)
        }
        return Manifest(path, scalars, list(filter(_SEGMENT.fullmatch, content["media"])))
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        return Manifest(path)
