"""The zoo's archives, and the starting configs that ship with the package. No TensorFlow.

archives.csv has each archive's COCO mAP as the zoo's pages give it. The sizes and SHA-256 sums are
those that OpenVINO's Open Model Zoo publishes, and a `git:` checksum is that of public copies.
YOLOX's are as several other projects state them.
"""

from __future__ import annotations

import csv
import functools
import re
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from object_detection.common.errors import InputError, suggestion

SCHEME = "zoo:"
HOST = "https://storage.googleapis.com/download.tensorflow.org/models/object_detection"
YOLOX_HOST = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
_PACKAGE = Path(str(resources.files("object_detection")))


@dataclass(frozen=True)
class Archive:
    """One download: a checkpoint with its pipeline.config as .tar.gz, or YOLOX's .onnx file."""

    name: str
    trainer: str
    """The zoo's name: "TF1", "TF2" or "YOLOX"."""
    coco_map: str
    bytes: int | None
    checksum: str

    @property
    def is_packed(self) -> bool:
        return self.trainer != "YOLOX"

    @property
    def file_name(self) -> str:
        return self.name + (".tar.gz" if self.is_packed else ".onnx")

    @property
    def path_on_host(self) -> str:
        return f"tf2/20200711/{self.file_name}" if self.trainer == "TF2" else self.file_name

    @property
    def url(self) -> str:
        return f"{HOST if self.is_packed else YOLOX_HOST}/{self.path_on_host}"


@functools.cache
def archives() -> dict[str, Archive]:
    _, *rows = csv.reader((_PACKAGE / "zoo" / "archives.csv").read_text("utf-8").splitlines())
    return {
        name: Archive(name, trainer, coco_map, int(size) if size else None, checksum)
        for name, trainer, coco_map, size, checksum in rows
    }


def find(path: str, place: str) -> Archive | None:
    """Returns the archive that a path such as zoo:NAME means, or None for any other path."""
    if not path.startswith(SCHEME):
        return None
    name = path.removeprefix(SCHEME).strip().removesuffix(".tar.gz").removesuffix(".onnx")
    if name not in archives():
        raise InputError(
            f'{place}: the zoo has no "{name}".{suggestion(name, archives())} '
            "`object-detection models` lists the names."
        )
    return archives()[name]


@functools.cache
def starting_configs() -> dict[str, Path]:
    """Returns each starting config by its name. A wheel has them inside the package."""
    folder = next(
        one
        for one in (_PACKAGE / "configs", _PACKAGE.parent / "configs")
        if (one / "models").is_dir()
    )
    paths = [*sorted((folder / "models").glob("*.config")), folder / "quick_start.config"]
    return {path.stem: path for path in paths}


def weights_of(config: Path) -> Archive | None:
    """Returns the archive that a starting config fine-tunes, if it has one."""
    match = re.search(rf'fine_tune_checkpoint: "({SCHEME}.*)"', config.read_text(encoding="utf-8"))
    return find(match[1], str(config)) if match else None
