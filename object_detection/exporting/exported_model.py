"""Finds the exported file that a user means by a path, and loads it with its class names."""

from __future__ import annotations

import functools
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.config import label_map, sources
from object_detection.evaluation.structures import Detections, Predictor
from object_detection.evaluation.tiling import Tiling, tiled
from object_detection.exporting import export_folder, extras, formats
from object_detection.exporting.metadata import Metadata
from object_detection.runs import layout
from object_detection.storage import atomic, files, outputs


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


def _has_gpu() -> bool:
    """Whether TensorFlow sees a GPU. Without NVIDIA's driver it is not imported to ask."""
    if not shutil.which("nvidia-smi"):
        return False
    from object_detection.system import runtime

    return runtime.has_gpu()


def _is_edited(folder: str, manifest: dict[str, Any], name: str) -> bool:
    return bool(outputs.edited(folder, {name: manifest["checksums"].get(name)}))


def _fastest(folder: str, manifest: dict[str, Any]) -> str | None:
    """Returns a file that runs here faster than the frozen graph, and gives the same results."""
    for one in sorted(formats.FORMATS.values(), key=lambda one: -one.cpu_speed):
        path = export_folder.locate(folder, one.file)
        if (
            one.cpu_speed
            and one.file in manifest.get("exact_files", ())
            and files.exists(path)
            and not extras.missing(one.to_run)
            and not _is_edited(folder, manifest, one.file)
        ):
            return None if _has_gpu() else path
    return None


def _names(folder: str, own: Metadata, belongs: bool) -> Mapping[int, str]:
    """Returns the names of the label map in `folder`, or the file's if it does not belong there."""
    inside = own.class_names if any(v != str(n) for n, v in own.class_names.items()) else {}
    path = export_folder.locate(folder, layout.LABEL_MAP)
    return label_map.load(path).names if (belongs or not inside) and files.exists(path) else inside


@dataclass(frozen=True)
class ExportedModel:
    """One exported file as a predictor, with its class names."""

    runner: formats.Runner
    names: Mapping[int, str]
    manifest: dict[str, Any]
    """The content of export.json, or else the metadata in the file."""
    path: str = ""

    @classmethod
    def open(cls, export: str) -> ExportedModel:
        """Loads a model's file, or the fastest in an export's folder."""
        # An export into the same folder moves the files for a moment.
        return atomic.retrying(lambda: cls._open(export), atomic.RENAME_PAUSES, FileNotFoundError)

    @classmethod
    def _open(cls, export: str) -> ExportedModel:
        path, folder = model_files(export)[0], folder_of(export)
        manifest = export_folder.read_manifest(folder)
        if files.same(export, folder):
            path = _fastest(folder, manifest) or path
        runner = formats.load(path)
        listed = {files.base_name(name): name for name in manifest.get("files", ())}
        name = listed.get(files.base_name(path))
        # Another model's file may have been copied over this export's own.
        belongs = name is not None and not _is_edited(folder, manifest, name)
        if not name or (runner.metadata.metadata_version and not belongs):
            manifest = {}
        names = _names(folder, runner.metadata, belongs)
        return cls(runner, names, runner.metadata.as_dict() | manifest, path)

    @functools.cached_property
    def metadata(self) -> Metadata:
        return Metadata().updated(self.manifest, self.path)

    def predict(self, images: Sequence[Array]) -> list[Detections]:
        return list(map(self.runner.run, images))

    def predictor(self, tile: int | None = None) -> Predictor:
        """Returns a predictor on tiles of `tile` pixels, by default those of the training."""
        return tiled(self, Tiling.chosen(tile, self.metadata.tiling))
