"""A model as a user names it: a run, a checkpoint, an export or one of its files."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass

from object_detection.common.errors import Findings, InputError
from object_detection.config import loader
from object_detection.config.label_map import LabelMap
from object_detection.config.pipeline import Pipeline, Source, predicts_masks
from object_detection.evaluation.structures import Predictor
from object_detection.evaluation.tiling import Tiling, tiled
from object_detection.exporting import class_names, exported_model, formats, provenance
from object_detection.exporting.exported_model import ExportedModel
from object_detection.labelled import trained_photos
from object_detection.labelled.known_photos import TrainedPhotos
from object_detection.runs import layout, lock, trained_settings
from object_detection.runs.checkpoints import checkpoint_paths, choice
from object_detection.storage import files
from object_detection.storage.photos import PixelMapping


@dataclass(frozen=True)
class TrainedModel:
    """A loaded model, with what is known of its training."""

    name: str
    """The path as the user gave it."""
    predictor: Predictor
    labels: LabelMap | None
    config: Pipeline | None
    trained_on: TrainedPhotos | None
    pixel_mapping: PixelMapping = PixelMapping.CONTRAST
    has_masks: bool = False


def _is_export(path: str) -> bool:
    if files.is_folder(path):
        return bool(formats.in_folder(path)) and not layout.listing(path)
    suffixes = (".pb", *filter(None, (one.suffix for one in formats.FORMATS.values())))
    return path.lower().endswith(suffixes) and not files.exists(path + ".index")


def _source(folder: str) -> Source:
    return Source(files.join(folder, layout.CONFIG), working_folder=os.getcwd())


def of_export(name: str, path: str, tile: int | None = None) -> TrainedModel:
    model, source, config = ExportedModel.open(path), _source(exported_model.folder_of(path)), None
    with contextlib.suppress(InputError):  # The file runs without its config.
        config = provenance.in_project(loader.parse(source, Findings()))
    labels = class_names.as_label_map(model.names) if model.names else None
    trained_on = provenance.photos_of_export(model.manifest, config)
    mapping, masks = PixelMapping.of(model.manifest), model.metadata.has_masks
    return TrainedModel(name, model.predictor(tile), labels, config, trained_on, mapping, masks)


@contextlib.contextmanager
def opened(name: str, path: str, tile: int | None, scores: str | None) -> Iterator[TrainedModel]:
    """Loads the model at `path`. Of a run it takes the best checkpoint."""
    if _is_export(path):
        yield of_export(name, path, tile)
        return
    prefix = choice.choose(path, name, f"Of {name}, scoring", scores)
    source = _source(checkpoint_paths.home(prefix))
    if not files.exists(source.path):
        raise InputError(
            f"{name}: there is no {layout.CONFIG} beside this checkpoint, so its model is not "
            "known. Put its config there."
        )
    config = trained_settings.applied(loader.load(source, loader.Use.MODEL), prefix, is_named=False)
    config = provenance.in_project(config)
    tiling = Tiling.chosen(tile, Tiling.of(config.detector.image_resizer))
    from object_detection.architectures.weights import restore
    from object_detection.evaluation import evaluator
    from object_detection.system import runtime

    # A trainer needs all of a GPU's memory.
    use_gpu = runtime.has_gpu() and not lock.has_trainer(files.parent(prefix))
    with contextlib.closing(evaluator.network_of(config.message, use_gpu)) as network:
        network.load(restore.read_weights(prefix, name), prefix, with_masks=False)
        labels, trained_on = provenance.labels(prefix, config), provenance.photos(prefix, config)
        mapping = trained_photos.pixel_mapping(checkpoint_paths.home(prefix))
        predictor, masks = tiled(network, tiling), predicts_masks(config.message.model)
        yield TrainedModel(name, predictor, labels, config, trained_on, mapping, masks)
