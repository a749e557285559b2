"""The table of the formats that an export can hold. Each has a module beside this one."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, cast

from PIL import Image

from object_detection import files
from object_detection.exporting import export_folder, extras

if TYPE_CHECKING:
    from object_detection.evaluation.structures import Detections
    from object_detection.exporting.job import ExportJob


class Runner(Protocol):
    """It runs one exported file in that format's own runtime."""

    @property
    def names(self) -> Mapping[int, str]:
        """These are the class names that the file carries, by id. There may be none."""

    def run(self, image: Image.Image) -> Detections:
        """Takes an RGB picture of any size. Several threads may call it at once."""


class FormatModule(Protocol):
    """This is what the module of a format defines."""

    def contents(self, job: ExportJob) -> dict[str, bytes]:
        """Returns the model's file, and any that belong beside it, by name."""

    def Runner(self, path: str, content: bytes) -> Runner:
        """Loads a file, and raises InputError if it is not a detector in this format."""


@dataclass(frozen=True)
class Format:
    """A format says how its file is named and recognized, and what it needs."""

    file: str
    module_name: str
    suffix: str
    """A file is in this format if its name ends so, and it holds `mark`."""
    mark: bytes = b""
    flag: str = ""
    """This asks for the format. One without a flag is in every export."""
    to_write: tuple[str, ...] = ()
    """These modules, and those in `to_run`, come from extras."""
    to_run: tuple[str, ...] = ()
    fixed_size_ssd_only: bool = False

    @property
    def module(self) -> FormatModule:
        return cast(FormatModule, importlib.import_module(f"{__package__}.{self.module_name}"))


FROZEN_GRAPH = Format(export_folder.FROZEN, "frozen_graph", "")
SAVED_MODEL = Format(export_folder.SAVED_MODEL, "saved_model", "saved_model.pb")
TFLITE = Format("model.tflite", "tflite", "lite", flag="--tflite", fixed_size_ssd_only=True)
ONNX = Format(
    "model.onnx",
    "onnx_model",
    ".onnx",
    flag="--onnx",
    to_write=("onnx", "tf2onnx"),
    to_run=("onnxruntime",),
)
OPENCV = Format(
    "opencv.onnx",
    "opencv",
    ".onnx",
    mark=b"object_detection.opencv",
    flag="--opencv",
    to_write=("tf2onnx",),
    to_run=("onnx", "cv2"),
    fixed_size_ssd_only=True,
)
FORMATS = (FROZEN_GRAPH, SAVED_MODEL, TFLITE, ONNX, OPENCV)
"""Of the rows that fit a file, the last one counts."""


def in_folder(folder: str) -> list[str]:
    """Returns the paths of the models in a folder, in the table's order."""
    paths = [export_folder.locate(folder, one.file) for one in FORMATS]
    return list(filter(files.exists, [*paths, files.join(folder, SAVED_MODEL.suffix)]))


def load(path: str) -> Runner:
    content = files.read(path)
    fitting = [one for one in FORMATS if path.lower().endswith(one.suffix) and one.mark in content]
    extras.require(fitting[-1].to_run, f"Running {path}")
    return fitting[-1].module.Runner(path, content)
