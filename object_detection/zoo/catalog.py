"""The zoo's archives, and the starting configs that ship with the package. No TensorFlow.

archives.csv has each archive's COCO mAP as the zoo's pages give it. The sizes and SHA-256 sums are
those that OpenVINO's Open Model Zoo publishes, and a `git:` checksum is that of public copies.
"""

from __future__ import annotations

import csv
import re
from importlib import resources
from pathlib import Path

from object_detection.common.errors import InputError, suggestion
from object_detection.config.catalog import EXTRACTORS
from object_detection.config.parts import Archive

DEFAULT_MODEL = "yolox_nano"
SCHEME = "zoo:"
HOST = "https://storage.googleapis.com/download.tensorflow.org/models/object_detection"
_PACKAGE = Path(str(resources.files("object_detection")))


def archives() -> dict[str, Archive]:
    """Returns every download by its name: the old trainers' and those of the models' own rows."""
    _, *rows = csv.reader((_PACKAGE / "zoo" / "archives.csv").read_text("utf-8").splitlines())
    folders = {"TF1": "", "TF2": "tf2/20200711/"}
    listed = (
        Archive(name, zoo, coco_map, int(size) if size else None, checksum, HOST, folders[zoo])
        for name, zoo, coco_map, size, checksum in rows
    )
    own = filter(None, (row.archive for row in EXTRACTORS.values()))
    return {one.name: one for one in (*listed, *own)}


def find(path: str, place: str) -> Archive | None:
    """Returns the archive that a path such as zoo:NAME means, or None for any other path."""
    if not path.startswith(SCHEME):
        return None
    name = path.removeprefix(SCHEME).strip()
    name = next((one.name for one in archives().values() if one.file_name == name), name)
    if name not in archives():
        raise InputError(
            f'{place}: the zoo has no "{name}".{suggestion(name, archives())} '
            "`object-detection models` lists the names."
        )
    return archives()[name]


def starting_configs() -> dict[str, Path]:
    """Returns each starting config by its name. A wheel has them inside the package."""
    folder = next(
        one
        for one in (_PACKAGE / "configs", _PACKAGE.parent / "configs")
        if (one / "models").is_dir()
    )
    paths = [*sorted((folder / "models").glob("*.config")), folder / "quick_start.config"]
    own = {
        name: Path(one.starting_config) for name, one in EXTRACTORS.items() if one.starting_config
    }
    return {path.stem: path for path in paths} | own


def weights_of(config: Path) -> Archive | None:
    """Returns the archive that a starting config fine-tunes, if it has one."""
    match = re.search(rf'fine_tune_checkpoint: "({SCHEME}.*)"', config.read_text(encoding="utf-8"))
    return find(match[1], str(config)) if match else None
