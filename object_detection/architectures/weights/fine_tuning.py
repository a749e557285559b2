"""The values that a new run takes from fine_tune_checkpoint."""

from __future__ import annotations

from collections.abc import Mapping

from object_detection.architectures import quantization
from object_detection.architectures.variables import ClassAxis
from object_detection.architectures.weights import (
    class_outputs,
    restore,
    tf2_names,
    weight_sources,
)
from object_detection.architectures.weights.restore import Shapes
from object_detection.architectures.weights.weight_sources import StoredWeights
from object_detection.common.console import listed, log
from object_detection.common.errors import InputError
from object_detection.protos import model_pb2, train_pb2
from object_detection.runs.checkpoints import bundle
from object_detection.runs.checkpoints.bundle import Values


def _kind(config: train_pb2.TrainConfig) -> tuple[str, bool]:
    """Returns "detection" or "classification", and whether the heads are restored too."""
    kind = config.fine_tune_checkpoint_type or (
        "detection" if config.from_detection_checkpoint else "classification"
    )
    if kind == "full":
        return "detection", True
    return kind, kind == "detection" and config.load_all_detection_checkpoint_vars


def read(
    config: train_pb2.TrainConfig, model: model_pb2.DetectionModel, place: str
) -> StoredWeights:
    """Reads fine_tune_checkpoint. Only a model that takes its heads also takes its dialect."""
    stored = weight_sources.read(config.fine_tune_checkpoint, place, model)
    if not _kind(config)[1]:
        stored.values.pop(restore.DIALECT_MARK, None)
    return stored


def _for_classes(
    stored: StoredWeights, shapes: Shapes, axes: Mapping[str, ClassAxis], classes: Mapping[int, str]
) -> Values:
    """Returns the stored values, with the outputs of the classes that both have in their places."""
    ids, values = class_outputs.old_ids(stored.classes, classes), dict(stored.values)
    if not ids:
        return values
    counts, moved = (max(stored.classes), max(classes)), False
    for key in axes.keys() & values.keys():
        new = class_outputs.carried(key, values[key], shapes[key], axes[key], counts, ids)
        if new is not None:
            values[key], moved = new, True
    if moved:
        fresh = [name for number, name in classes.items() if name and number not in ids]
        log.info(
            f"Keeps what the weights have learnt of {listed([classes[n] for n in ids])}."
            + (f" New: {listed(fresh)}." if fresh else "")
        )
    return values


def _classifier_names(backbone: list[str]) -> dict[str, str]:
    """Returns the name that each weight has in a classification checkpoint."""
    if restore.has_object_keys(backbone):
        return tf2_names.classifier_keys(backbone)
    # The classifier's three Repeat scopes are numbered in one run; our stages each start anew.
    repeat = "SecondStageFeatureExtractor/InceptionResnetV2/Repeat/", "InceptionResnetV2/Repeat_2/"
    return {name: restore.EXTRACTOR.sub("", name.replace(*repeat), count=1) for name in backbone}


def starting_values(
    config: train_pb2.TrainConfig,
    stored: StoredWeights,
    shapes: Shapes,
    axes: Mapping[str, ClassAxis],
    classes: Mapping[int, str],
    place: str,
) -> Values:
    """Returns the values that fit the model, and logs them. `classes` names each of its ids."""
    (kind, whole), prefix = _kind(config), stored.path
    values = _for_classes(stored, shapes, axes, classes) if whole else stored.values
    backbone = [name for name in shapes if restore.is_in_extractor(name)]
    namings = {
        "detection": {name: name for name in (shapes if whole else backbone)},
        "classification": _classifier_names(backbone),
    }

    def matches(kind: str) -> list[str]:
        pairs = namings[kind].items()
        return [
            name
            for name, old in pairs
            if restore.is_in_extractor(name)
            and restore.is_kernel(name)
            and restore.fits(values, old, shapes[name])
        ]

    if not matches(kind):
        other = "classification" if kind == "detection" else "detection"
        if matches(other):
            cause = f'It is a {other} checkpoint. Write fine_tune_checkpoint_type: "{other}".'
        elif restore.has_object_keys(values) != restore.has_object_keys(shapes):
            kinds = ["TF1's", "TF2's"] if restore.has_object_keys(shapes) else ["TF2's", "TF1's"]
            cause = (
                f"It is one of {kinds[0]} checkpoints, and the config has one of {kinds[1]} models "
                "(TF2's types end in _keras). `object-detection models` lists weights for each."
            )
        else:
            cause = (
                f"It is for another architecture or width: it has {restore.networks(values)}, and "
                f"the config has {restore.networks(shapes)}. docs/models.md names each model's "
                "checkpoint."
            )
        raise InputError(f"{place}: {prefix} matches nothing in the model. {cause}")
    wanted = namings[kind]
    restored = {
        name: values[old] for name, old in wanted.items() if restore.fits(values, old, shapes[name])
    }
    if broken := bundle.not_finite(restored):
        raise InputError(
            f"{place}: in {prefix}, {broken[0]} is not finite. Use an earlier checkpoint."
        )
    left = {
        "have another shape": [
            n for n, old in wanted.items() if old in values and n not in restored
        ],
        "are not in it": [name for name, old in wanted.items() if old not in values],
        "belong to the heads": [name for name in shapes if name not in wanted],
    }
    fresh = [f"{len(names)} {why} (such as {names[0]})" for why, names in left.items() if names]
    backbone = [name for name in backbone if not quantization.is_quantizers(name)]
    in_backbone = sum(name in restored for name in backbone)
    (log.warning if in_backbone < len(backbone) / 2 else log.info)(
        f"Fine-tuning from {prefix} ({kind}): restored {len(restored)} of {len(shapes)} variables, "
        f"{in_backbone} of {len(backbone)} in the feature extractor."
        + (f" Left fresh: {'; '.join(fresh)}." if fresh else "")
    )
    return restored
