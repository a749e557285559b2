"""What the run or the export that holds a checkpoint has recorded about it."""

from __future__ import annotations

import contextlib
import os
import pathlib
from typing import Any

from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.config import label_map, locations, sources
from object_detection.config.label_map import LabelMap
from object_detection.config.pipeline import Pipeline
from object_detection.exporting import class_names, export_folder, exported_config
from object_detection.labelled import known_photos, trained_photos
from object_detection.labelled.identity import Identity
from object_detection.labelled.known_photos import TrainedPhotos
from object_detection.runs import history, layout
from object_detection.runs.checkpoints import checkpoint_paths, choice
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files

_INHERITED_FACTS = ("checkpoint", "best_threshold")
_MOST_BYTES_TO_SCAN = 10**9


def _manifest(prefix: str) -> dict[str, Any]:
    """Returns the manifest of the export that a checkpoint is part of, or an empty dict."""
    manifest = export_folder.read_manifest(checkpoint_paths.home(prefix))
    index = files.base_name(prefix) + ".index"
    return manifest if index in map(files.base_name, manifest.get("files", ())) else {}


def _photos_of_folder(prefix: str) -> TrainedPhotos | None:
    with contextlib.suppress(InputError):  # The records of a run without a list are damaged.
        return trained_photos.of(checkpoint_paths.home(prefix))
    return None


def _takes_long_to_recognize(prefix: str) -> bool:
    """Says whether a run has huge training records that came without a list of their photos."""
    data = trained_photos.training_set(RunFolder.read(files.parent(prefix)))
    if data is None or files.exists(files.join(files.parent(data.paths[0]), known_photos.FILE)):
        return False
    return sum(map(files.size, data.paths)) > _MOST_BYTES_TO_SCAN


def facts(prefix: str, scores: str | None = None) -> dict[str, Any]:
    """Returns what an export's manifest says of a checkpoint."""
    found = None if _takes_long_to_recognize(prefix) else _photos_of_folder(prefix)
    own = {
        "checkpoint": layout.fingerprint(prefix),
        "best_threshold": choice.best_threshold(prefix, scores),
        "pixel_mapping": trained_photos.pixel_mapping(checkpoint_paths.home(prefix)).value,
        **(trained_photos.for_manifest(found) if found else {"trained_on": None}),
    }
    return own | {key: value for key, value in _manifest(prefix).items() if key in _INHERITED_FACTS}


def photos_of_export(manifest: dict[str, Any], config: Pipeline | None) -> TrainedPhotos | None:
    """Returns the photos that an export was trained on, or None if they are not known."""
    trained = trained_photos.of_manifest(manifest)
    if trained is None or len(trained.sketches) or config is None:
        return trained
    # An earlier release stored only digests, so its project's list must recognize the copies.
    known: dict[str, Identity] = {}
    paths = config.message.train_input_reader.tf_record_input_reader.input_path
    for folder in {files.parent(path) for path in paths if not files.is_remote(path)}:
        with contextlib.suppress(InputError):
            known |= {p.identity.digest: p.identity for p in known_photos.read(folder).photos}
    return TrainedPhotos([known.get(one.digest, one) for one in trained.photos])


def photos(prefix: str, config: Pipeline) -> TrainedPhotos | None:
    """Returns the photos that a checkpoint was trained on, or None if they are not known."""
    return photos_of_export(_manifest(prefix), config) or _photos_of_folder(prefix)


def fingerprints(prefix: str) -> set[str]:
    """Returns the fingerprints of a checkpoint and of the others that its run has saved."""
    folder = files.parent(prefix)
    found = {layout.fingerprint(prefix), str(_manifest(prefix).get("checkpoint", ""))}
    if layout.step_at(prefix) is not None:
        saves = (e for e in history.standing(history.read(folder)) if e["event"] == "save")
        found |= {event.get("checkpoint", "") for event in saves}
        found |= set(map(layout.fingerprint, layout.prefixes(folder).values()))
    return found - {""}


def in_project(pipeline: Pipeline) -> Pipeline:
    """Starts the paths of an export's config at its project, if that is still where it was."""
    folder = files.parent(pipeline.source.watched)
    steps = export_folder.read_manifest(folder).get("project")
    found = exported_config.follow(folder, steps) if isinstance(steps, list) else None

    def located(path: str) -> str:
        whole = os.path.join(found or "", path)
        return whole if not sources.placeholder(path) and locations.matches(whole) else path

    if found:
        exported_config.change_paths(pipeline.message, located)
    return pipeline


def project(prefix: str, pipeline: Pipeline) -> str | None:
    """Returns the folder that holds a checkpoint and its data, unless that is above the user's."""
    readers = (pipeline.message.train_input_reader, *pipeline.message.eval_input_reader)
    paths = [path for reader in readers for path in reader.tf_record_input_reader.input_path]
    if not paths or any(map(files.is_remote, [prefix, *paths])):
        return None
    if not all(map(os.path.isabs, paths)):
        return files.absolute(locations.project_folder(pipeline) or ".")
    paths = [locations.locate(pipeline, path) for path in paths]
    try:
        folder = pathlib.Path(os.path.commonpath(map(os.path.realpath, [prefix, *paths])))
    except ValueError:  # They are on different drives.
        return None
    return None if folder in (folder.parent, *pathlib.Path.home().parents) else str(folder)


def labels(prefix: str, pipeline: Pipeline, given: str | None = None) -> LabelMap | None:
    """Returns the label map at `given`, else the one that was trained with, else the config's.

    Raises:
        InputError: The given label map moves a trained class to another id.
    """
    home = RunFolder.read(checkpoint_paths.home(prefix))
    trained = home.stored_labels if _manifest(prefix) else choice.trained_labels(prefix)
    if given:
        return class_names.renamed(trained, given)
    if trained:
        return trained
    readers = (*pipeline.message.eval_input_reader, pipeline.message.train_input_reader)
    written = filter(None, (reader.label_map_path for reader in readers))
    for path in (
        *(locations.locate(pipeline, one) for one in written),
        home.file(layout.LABEL_MAP),
    ):
        if not sources.placeholder(path) and files.exists(path):
            log.info(f"The checkpoint has no record of its classes, so {path} names them.")
            return label_map.load(path)
    log.warning(
        "The config's label map was not found, so classes are known by id alone. "
        "`export --label_map` names them."
    )
    return None
