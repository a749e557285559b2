"""The list of event files that we wrote, and may therefore replace or delete. No TensorFlow."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any

from object_detection.storage import files, versioned_json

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
        files.make_folder(files.parent(self.path))
        versioned_json.write(self.path, VERSION, {"scalars": self.scalars, "media": self.media})


def read(folder: str, name: str) -> Manifest:
    """Returns a folder's list, which is empty if it is missing or damaged, so that nothing goes."""
    path = files.join(folder, name)

    def parse(content: dict[str, Any]) -> Manifest:
        scalars = {
            inner: list(filter(OUR_NAME.fullmatch, names))
            for inner, names in content["scalars"].items()
            if re.fullmatch(r"(\w[\w. -]*)?", inner)
        }
        return Manifest(path, scalars, list(filter(_SEGMENT.fullmatch, content["media"])))

    return versioned_json.read(path, VERSION, parse) or Manifest(path)
