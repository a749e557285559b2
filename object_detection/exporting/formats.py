"""The table of the formats that an export can hold. Each row names its module."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, cast

from object_detection.exporting import export_folder, extras
from object_detection.storage import files

if TYPE_CHECKING:
    from object_detection.common.arrays import Array
    from object_detection.evaluation.structures import Detections
    from object_detection.exporting.job import ExportJob
    from object_detection.exporting.metadata import Metadata


class Runner(Protocol):
    """One exported file, loaded in its format's own runtime."""

    @property
    def metadata(self) -> Metadata:
        """What the file says of itself, which for another tool's file may be nothing."""

    def run(self, image: Array) -> Detections:
        """Returns the detections in uint8 RGB of any height and width. It is thread-safe."""


class FormatModule(Protocol):
    """What the module of a format defines."""

    def contents(self, job: ExportJob) -> dict[str, bytes]:
        """Returns the model's file, and any that belong beside it, by name."""

    def Runner(self, path: str, content: bytes) -> Runner:
        """Loads a file, and raises InputError if it is not a detector in this format."""


@dataclass(frozen=True)
class Format:
    """An export format, from which its flag, its keyword in Python and its self-check follow."""

    name: str
    """The flag's name, and the key in `ExportOptions.formats`."""
    file: str
    module_name: str
    suffix: str
    """The end of the name of a file in this format."""
    mark: bytes = b""
    """Bytes that tell such a file from others with the same suffix."""
    help: str = ""
    """The flag's help. A format without it has no flag, and is in every export."""
    variants: tuple[str, ...] = ()
    """The values that the flag takes, with the default first. Without any, it is a switch."""
    eight_bit: tuple[str, ...] = ()
    """The variants that are calibrated on images, and checked with a wider tolerance."""
    to_write: tuple[str, ...] = ()
    """The modules from extras that writing needs."""
    to_run: tuple[str, ...] = ()
    """The modules from extras that running needs."""
    fixed_size_one_stage_only: bool = False
    cpu_speed: int = 0
    """Of the files that give the same results, `detect` takes the one where this is highest."""

    @property
    def module(self) -> FormatModule:
        return cast(FormatModule, importlib.import_module(f"{__package__}.{self.module_name}"))


FROZEN_GRAPH = Format("frozen_graph", export_folder.FROZEN, "frozen_graph", "")
SAVED_MODEL = Format("saved_model", export_folder.SAVED_MODEL, "saved_model", "saved_model.pb")
TFLITE = Format(
    "tflite",
    "model.tflite",
    "tflite.model",
    "lite",
    help="also write model.tflite (one-stage models only)",
    variants=("float", "int8", "uint8"),
    eight_bit=("int8", "uint8"),
    cpu_speed=1,
    fixed_size_one_stage_only=True,
)
ONNX = Format(
    "onnx",
    "model.onnx",
    "onnx.model",
    ".onnx",
    help="also write model.onnx",
    to_write=("onnx", "tf2onnx"),
    to_run=("onnxruntime",),
    cpu_speed=2,
)
OPENCV = Format(
    "opencv",
    "opencv.onnx",
    "onnx.opencv",
    ".onnx",
    mark=b"object_detection.opencv",
    help="also write opencv.onnx, for cv2.dnn (one-stage models only)",
    to_write=("tf2onnx",),
    to_run=("onnx", "cv2"),
    fixed_size_one_stage_only=True,
)
FORMATS = {one.name: one for one in (FROZEN_GRAPH, SAVED_MODEL, TFLITE, ONNX, OPENCV)}
"""The formats by name. Of the rows that fit a file, the last one counts."""


def optional() -> list[Format]:
    """Returns the formats that a flag asks for."""
    return [one for one in FORMATS.values() if one.help]


def in_folder(folder: str) -> list[str]:
    """Returns the paths of the models in a folder, in the table's order."""
    paths = [export_folder.locate(folder, one.file) for one in FORMATS.values()]
    return list(filter(files.exists, [*paths, files.join(folder, SAVED_MODEL.suffix)]))


def load(path: str) -> Runner:
    """Loads a model's file in the runtime of the format that its name and content show."""
    content, name = files.read(path), path.lower()
    fitting = [one for one in FORMATS.values() if name.endswith(one.suffix) and one.mark in content]
    extras.require(fitting[-1].to_run, f"Running {path}")
    return fitting[-1].module.Runner(path, content)
