"""Finds the exported file that a user means by a path, and loads it with its class names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from PIL import Image

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.config import label_map, sources
from object_detection.evaluation.structures import Detections, Predictor
from object_detection.evaluation.tiling import Tiling, tiled
from object_detection.exporting import export_folder, formats
from object_detection.storage import atomic, files


def model_files(export: str) -> list[str]:
    """Returns the file itself, or a folder's models with the frozen graph first."""
    if not files.exists(export):
        raise InputError(sources.not_found(export))
    paths = formats.in_folder(export) if files.is_folder(export) else [export]
    if not paths:
        command = console.command("export", export)
        raise InputError(
            f"{export}: there is no {export_folder.FROZEN} here. Name a model's file. If this is a "
            f"run's folder, export it first: {command}"
        )
    return paths


def folder_of(export: str) -> str:
    """Returns the folder that has the label map and the config of an export, or of its file."""
    folder = export if files.is_folder(export) else files.parent(export)
    is_inner = files.exists(files.join(folder, formats.SAVED_MODEL.suffix))
    return files.parent(files.absolute(folder)) if is_inner else folder


def _names(folder: str, runner: formats.Runner) -> Mapping[int, str]:
    """Returns the class names inside the file, or else those of the label map beside it."""
    if any(name != str(number) for number, name in runner.names.items()):
        return runner.names
    if files.exists(path := export_folder.locate(folder, export_folder.LABEL_MAP)):
        return label_map.load(path).names
    return {}


@dataclass(frozen=True)
class ExportedModel:
    """One exported file as a predictor, with its class names."""

    runner: formats.Runner
    names: Mapping[int, str]
    manifest: dict[str, Any]
    """The content of export.json, or empty if the file is not part of an export of ours."""

    @classmethod
    def open(cls, export: str) -> ExportedModel:
        def attempt() -> ExportedModel:
            path, folder = model_files(export)[0], folder_of(export)
            runner, manifest = formats.load(path), export_folder.read_manifest(folder)
            listed = {files.base_name(name) for name in manifest.get("files", ())}
            is_listed = files.base_name(path) in listed
            return cls(runner, _names(folder, runner), manifest if is_listed else {})

        # An export into the same folder moves the files for a moment.
        return atomic.retrying(attempt, atomic.RENAME_PAUSES, FileNotFoundError)

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return [self.runner.run(Image.fromarray(image)) for image in images]

    def predictor(self, tile: int | None = None) -> Predictor:
        """Returns a predictor on tiles of `tile` pixels, by default those of the training."""
        own = self.manifest.get("tiling")
        return tiled(self, Tiling.chosen(tile, Tiling(**own) if own else None))
