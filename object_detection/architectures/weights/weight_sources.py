"""Reads the weights that a run starts from: a checkpoint, a frozen graph or another file."""

from __future__ import annotations

import contextlib
import importlib.resources
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from object_detection.architectures.weights import first_release, restore
from object_detection.common.errors import InputError
from object_detection.config import catalog as models
from object_detection.config import label_map, pipeline, sources
from object_detection.inputs.batches import Batch
from object_detection.protos.model_pb2 import DetectionModel
from object_detection.runs import frozen_weights
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.runs.checkpoints.bundle import Values
from object_detection.runs.run_folder import RunFolder
from object_detection.zoo import catalog


@dataclass(frozen=True)
class StoredWeights:
    """Weights read from a file, with their classes' names."""

    values: Values
    """The weights by the model's names, with the source's own class outputs."""
    classes: Mapping[int, str] = field(default_factory=dict)
    """The names of those outputs by id, if known. The highest id is their number."""
    calibrate: Callable[[Values, Iterator[Batch]], Values] | None = None
    """Adjusts all of a new run's weights to its training batches, before the first step."""
    path: str = ""


def coco_classes() -> dict[int, str]:
    path = importlib.resources.files("object_detection") / "data" / "mscoco_label_map.pbtxt"
    return label_map.from_text(path.read_text(encoding="utf-8"), path.name).names


def _layer_style(model: DetectionModel) -> dict[str, object]:
    """Returns those of conv_hyperparams' values that a row's `tuned_with` can name."""
    params = model.ssd.feature_extractor.conv_hyperparams
    style: dict[str, object] = {"activation": params.Activation.Name(params.activation)}
    if norm := pipeline.oneof(params)[1]:
        style |= {"scale": norm.scale, "center": norm.center}
    return style


def _check_style(model: DetectionModel, trained: Mapping[str, object], where: str) -> None:
    """Refuses layers that would load the weights, and compute something else with them."""
    written = _layer_style(model)
    for name in models.extractor(pipeline.detector(model)).tuned_with.keys() & written.keys():
        if written[name] != (value := trained.get(name, written[name])):
            line = f"{name}: {str(value).lower() if isinstance(value, bool) else value}"
            raise InputError(
                f"{where} was trained with {line}, and the config's other value would ruin these "
                f"weights. Write {line} under the feature extractor's conv_hyperparams, or train "
                "without fine_tune_checkpoint."
            )


def _described(values: Values, path: str, place: str, model: DetectionModel) -> StoredWeights:
    """Adds what the run, the export or the unpacked download that holds `path` says of it."""
    run = RunFolder.read(checkpoint_paths.home(path))
    message = run.config.message if run.config else pipeline.Message()
    if message.model.ssd.feature_extractor.type == model.ssd.feature_extractor.type:
        _check_style(model, _layer_style(message.model), f"{place}: {path}")
    values = first_release.migrated(values, message.model if run.config else model)
    count = pipeline.detector(message.model).num_classes
    labels = None
    with contextlib.suppress(InputError):
        labels = run.stored_labels
    if labels:
        if message.eval_config.use_moving_averages:  # These are what was scored.
            values = {name: values.get(name + restore.AVERAGE, one) for name, one in values.items()}
        return StoredWeights(values, {count: ""} | labels.names)
    written, coco = message.train_input_reader.label_map_path, coco_classes()
    is_coco = count == max(coco) and (sources.placeholder(written) or "mscoco" in written)
    return StoredWeights(values, coco if is_coco else {})


def model_name(path: str, place: str) -> str | None:
    """Returns the name of the starting config for a file of weights, if the file itself tells."""
    kind = models.weights_file(path)
    return kind.model_name.load()(path, place) if kind else None


def read(written: str, place: str, model: DetectionModel) -> StoredWeights:
    """Reads the weights that the user named at `place`, and downloads them first if need be."""
    path = checkpoint_paths.resolve_weights(written, place)
    if kind := models.weights_file(path):
        _check_style(
            model, models.extractor(pipeline.detector(model)).tuned_with, f"{place}: {path}"
        )
        stored: StoredWeights = kind.read.load()(path, place, model)
    else:
        read_values = frozen_weights.read if path.lower().endswith(".pb") else restore.read_weights
        stored = _described(read_values(path, place), path, place, model)
    is_coco = not stored.classes and catalog.find(written, place)
    return replace(stored, path=path, classes=coco_classes() if is_coco else stored.classes)
