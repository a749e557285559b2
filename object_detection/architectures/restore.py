"""Matches a checkpoint's values to a model's variables: for resuming, inference and fine-tuning."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from object_detection.architectures import first_release, quantization, tf2_names
from object_detection.console import counted, log
from object_detection.errors import InputError
from object_detection.protos import model_pb2, train_pb2
from object_detection.runs import bundle, checkpoint_paths, frozen_weights
from object_detection.runs.bundle import Values

Shapes = Mapping[str, tuple[int, ...]]
AVERAGE = "/ExponentialMovingAverage"
_SLOT = re.compile(
    r".*/(RMSProp|RMSProp_1|Momentum|Adam|Adam_1)|beta[12]_power|.*/\.OPTIMIZER_SLOT/(?!.*average).*"
)
_EXTRACTOR = re.compile(r"(FirstStage|SecondStage)?FeatureExtractor/|model/_feature_extractor")


def read_weights(prefix: str, place: str) -> Values:
    """Reads all of a checkpoint but the optimizer's slots."""
    try:
        values = bundle.read(prefix, lambda name: not _SLOT.fullmatch(name))
    except bundle.Damaged as error:
        raise InputError(
            f"{place}: {prefix} cannot be read ({error}). It is damaged or cut off: copy or "
            "download it again."
        ) from None
    return _in_our_terms(values, prefix)


def _in_our_terms(values: Values, prefix: str) -> Values:
    if _is_tf2(values):
        return tf2_names.with_our_slots(values)
    return first_release.with_flag(values, prefix)


def _is_tf2(names: Iterable[str]) -> bool:
    return any(name.endswith(tf2_names.SUFFIX) for name in names)


def is_in_extractor(name: str) -> bool:
    return _EXTRACTOR.match(name) is not None


def is_kernel(name: str) -> bool:
    return name.endswith(("weights", "kernel" + tf2_names.SUFFIX))


def _fits(values: Values, name: str, shape: tuple[int, ...]) -> bool:
    return name in values and values[name].shape == shape


def _networks(names: Mapping[str, object]) -> str:
    """Names the backbones that variable names point to, such as FeatureExtractor/MobilenetV1."""
    layers = [name for name in names if is_kernel(name)]
    if _is_tf2(names):
        backbone = {
            name.rpartition("layer_with_weights")[2] for name in layers if "with_weights" in name
        }
        return f"a TF2 model with {counted(len(backbone), 'backbone kernel')}"
    inside = [name for name in layers if _EXTRACTOR.match(name)]
    roots = {"/".join(name.split("/")[: 2 if inside else 1]) for name in inside or layers}
    return ", ".join(sorted(roots)[:3]) or "no layers"


def misfit(values: Values, shapes: Shapes) -> str | None:
    """Says why these values are not this model's, if they are not."""
    absent = [name for name in shapes if name not in values]
    other = [name for name in shapes if name in values and not _fits(values, name, shapes[name])]
    if absent and _networks(values) != _networks(shapes):
        return (
            f"it is another model: it has {_networks(values)}, and the config {_networks(shapes)}"
        )
    if other:
        heads_only = not any(_EXTRACTOR.match(name) for name in other)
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
    values = first_release.converted(_in_our_terms(values, prefix), config)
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
        if _fits(values, name, shape)
    }
    if fresh := [name for name in slots if name not in kept]:
        log.warning(
            f"The optimizer, or what it trains, has changed since {prefix}. The weights resume, "
            f"and {counted(len(fresh), 'optimizer slot')} (such as {fresh[0]}) start fresh."
        )
    return kept


def for_inference(
    values: Values, config: model_pb2.DetectionModel, shapes: Shapes, averages: bool, source: str
) -> Values:
    values = first_release.converted(values, config)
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


def _classifier_names(backbone: list[str]) -> dict[str, str]:
    """Returns the name that each weight has in a classification checkpoint."""
    if _is_tf2(backbone):
        return tf2_names.classifier_keys(backbone)
    # The classifier's three Repeat scopes are numbered in one run; our stages each start anew.
    repeat = "SecondStageFeatureExtractor/InceptionResnetV2/Repeat/", "InceptionResnetV2/Repeat_2/"
    return {name: _EXTRACTOR.sub("", name.replace(*repeat), count=1) for name in backbone}


def for_fine_tuning(config: train_pb2.TrainConfig, shapes: Shapes, place: str) -> Values:
    """Returns the values that a new run takes from fine_tune_checkpoint, and logs them."""
    prefix = checkpoint_paths.resolve_weights(config.fine_tune_checkpoint, place)
    is_frozen = prefix.endswith(".pb")
    values = frozen_weights.read(prefix, place) if is_frozen else read_weights(prefix, place)
    kind = config.fine_tune_checkpoint_type or (
        "detection" if config.from_detection_checkpoint else "classification"
    )
    backbone = [name for name in shapes if _EXTRACTOR.match(name)]
    whole = kind == "full" or (kind == "detection" and config.load_all_detection_checkpoint_vars)
    kind = "detection" if kind == "full" else kind
    namings = {
        "detection": {name: name for name in (shapes if whole else backbone)},
        "classification": _classifier_names(backbone),
    }

    def matches(kind: str) -> list[str]:
        pairs = namings[kind].items()
        return [
            name
            for name, old in pairs
            if _EXTRACTOR.match(name) and is_kernel(name) and _fits(values, old, shapes[name])
        ]

    if not matches(kind):
        other = "classification" if kind == "detection" else "detection"
        if matches(other):
            cause = f'It is a {other} checkpoint. Write fine_tune_checkpoint_type: "{other}".'
        elif _is_tf2(values) != _is_tf2(shapes):
            kinds = ["TF1's", "TF2's"] if _is_tf2(shapes) else ["TF2's", "TF1's"]
            cause = (
                f"It is one of {kinds[0]} checkpoints, and the config has one of {kinds[1]} models "
                "(TF2's types end in _keras). `object-detection models` lists weights for each."
            )
        else:
            cause = (
                f"It is for another architecture or width: it has {_networks(values)}, and the "
                f"config has {_networks(shapes)}. docs/models.md names each model's checkpoint."
            )
        raise InputError(f"{place}: {prefix} matches nothing in the model. {cause}")
    wanted = namings[kind]
    restored = {
        name: values[old] for name, old in wanted.items() if _fits(values, old, shapes[name])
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
