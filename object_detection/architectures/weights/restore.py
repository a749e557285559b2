"""Matches a checkpoint's values to a model's variables: for resuming, inference and fine-tuning."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from object_detection.architectures import quantization
from object_detection.architectures.weights import first_release, tf2_names
from object_detection.common.console import counted, log
from object_detection.common.errors import InputError
from object_detection.protos import model_pb2
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle, slimming
from object_detection.runs.checkpoints.bundle import Values

Shapes = Mapping[str, tuple[int, ...]]
AVERAGE = "/ExponentialMovingAverage"
EXTRACTOR = re.compile(r"(FirstStage|SecondStage)?FeatureExtractor/|model/_feature_extractor")
DIALECT_MARK = first_release.FLAG
"""The weight that chooses a model's dialect, where its config alone does not."""
dialect, dialect_marks = first_release.dialect, first_release.marks


def read_weights(prefix: str, place: str) -> Values:
    """Reads all of a checkpoint but the optimizer's slots."""
    try:
        values = bundle.read(prefix, lambda name: not slimming.is_optimizer_state(name))
    except bundle.Damaged as error:
        raise InputError(
            f"{place}: {prefix} cannot be read ({error}). It is damaged or cut off: copy or "
            "download it again."
        ) from None
    return _in_our_terms(values, prefix)


def _in_our_terms(values: Values, prefix: str) -> Values:
    if has_object_keys(values):
        return tf2_names.with_our_slots(values)
    return first_release.with_flag(values, prefix)


def migrated(values: Values, config: model_pb2.DetectionModel, prefix: str) -> Values:
    """Returns a run's checkpoint in today's names and form, whichever trainer wrote it."""
    return first_release.migrated(_in_our_terms(values, prefix), config)


def has_object_keys(names: Iterable[str]) -> bool:
    return any(name.endswith(tf2_names.SUFFIX) for name in names)


def is_in_extractor(name: str) -> bool:
    return EXTRACTOR.match(name) is not None


def is_kernel(name: str) -> bool:
    return name.endswith(("weights", "kernel" + tf2_names.SUFFIX))


def fits(values: Values, name: str, shape: tuple[int, ...]) -> bool:
    return name in values and values[name].shape == shape


def networks(names: Mapping[str, object]) -> str:
    """Names the backbones that variable names point to, such as FeatureExtractor/MobilenetV1."""
    layers = [name for name in names if is_kernel(name)]
    if has_object_keys(names):
        backbone = {
            name.rpartition("layer_with_weights")[2] for name in layers if "with_weights" in name
        }
        return f"a TF2 model with {counted(len(backbone), 'backbone kernel')}"
    inside = [name for name in layers if EXTRACTOR.match(name)]
    roots = {"/".join(name.split("/")[: 2 if inside else 1]) for name in inside or layers}
    return ", ".join(sorted(roots)[:3]) or "no layers"


def misfit(values: Values, shapes: Shapes) -> str | None:
    """Says why these values are not this model's, if they are not."""
    absent = [name for name in shapes if name not in values]
    other = [name for name in shapes if name in values and not fits(values, name, shapes[name])]
    if absent and networks(values) != networks(shapes):
        return f"it is another model: it has {networks(values)}, and the config {networks(shapes)}"
    if other:
        heads_only = not any(EXTRACTOR.match(name) for name in other)
        name = next((name for name in other if "class" in name.lower()), other[0])
        cause = "num_classes, the anchors or the head" if heads_only else "the backbone's width"
        return (
            f"{cause} changed: {name} has shape {list(values[name].shape)} there and "
            f"{list(shapes[name])} in the config"
        )
    if absent and all(map(quantization.is_quantizers, absent)):
        return "the config has a graph_rewriter, and it was trained without that quantization"
    if absent:
        return (
            f"it lacks {counted(len(absent), 'variable')} of the config's model, such as"
            f" {absent[0]}"
        )
    return None


def for_resuming(
    values: Values, config: model_pb2.DetectionModel, model: Shapes, slots: Shapes, prefix: str
) -> Values:
    """Returns the values to go on with. Slots that they lack are left out, with a warning."""
    values = migrated(values, config, prefix)
    dropped = [name for name in values if is_kernel(name) and name not in model]
    cause = misfit(values, model) or (
        dropped and f"it has layers that the config's model lacks, such as {dropped[0]}"
    )
    if cause:
        raise InputError(
            f"{prefix} does not fit the config, because {cause}. Nothing was changed. Restore the "
            "config that the run was trained with, or train in a new folder and set "
            "fine_tune_checkpoint to this checkpoint."
        )
    kept = {
        name: values[name]
        for name, shape in {**model, **slots}.items()
        if fits(values, name, shape)
    }
    if layout.is_slim(prefix):
        log.warning(f"{prefix} {slimming.STARTS_AFRESH}")
    elif fresh := [name for name in slots if name not in kept]:
        log.warning(
            f"The optimizer, or what it trains, has changed since {prefix}. The weights resume, "
            f"and {counted(len(fresh), 'optimizer slot')} (such as {fresh[0]}) start fresh."
        )
    return kept


def for_inference(
    values: Values, config: model_pb2.DetectionModel, shapes: Shapes, averages: bool, source: str
) -> Values:
    values = first_release.migrated(values, config)
    if cause := misfit(values, shapes):
        raise InputError(
            f"{source} does not fit the config, because {cause}. Use the pipeline.config from the "
            "checkpoint's own folder."
        )
    if averages and not any(name + AVERAGE in values for name in shapes):
        raise InputError(
            f"{source} has no moving averages. Remove use_moving_averages from eval_config."
        )
    suffix = AVERAGE if averages else ""
    return {name: values.get(name + suffix, values[name]) for name in shapes}
