"""Checks of an export's options against each other and the model, before TensorFlow loads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from object_detection.common.errors import InputError, suggestion
from object_detection.config import catalog
from object_detection.config.pipeline import Pipeline, predicts_masks
from object_detection.exporting import extras, formats, metadata
from object_detection.exporting.options import PostProcessing

MOST_DETECTIONS = 100_000


def count(name: str, value: int, most: int = MOST_DETECTIONS) -> None:
    if not isinstance(value, int) or not 1 <= value <= most:
        raise InputError(f"--{name} cannot be {value!r}. Give a whole number from 1 to {most}.")


def choice(name: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f'{name} cannot be "{value}". Write one of {", ".join(choices)}.')


def variants(asked: Mapping[str, str | bool | None], max_detections: int | None) -> dict[str, str]:
    """Returns the variant of each format to write, by the format's name."""
    known = [one.name for one in formats.optional()]
    for name in asked.keys() - known:
        raise InputError(f'export has no option "{name}".{suggestion(name, known)}')
    chosen = {}
    for name, one in formats.FORMATS.items():
        if value := asked.get(name, not one.help):
            chosen[name] = next(iter(one.variants), "")
            if one.variants and value is not True:
                choice(name, value, one.variants)
                chosen[name] = value
    if max_detections is not None:
        count("max_detections", max_detections)
        if formats.TFLITE.name not in chosen:
            raise InputError(
                "--max_detections is for model.tflite, so add --tflite. For the other files, set "
                "max_total_detections in the config or with --config_override."
            )
    return chosen


def input_shape(shape: str | Iterable[int | None]) -> list[int | None]:
    """Returns the four sides of --input_shape, with None for any size."""
    text = (
        ",".join(map(str, shape))
        if isinstance(shape, Iterable) and not isinstance(shape, str)
        else str(shape)
    )
    parts = re.sub(r"[\s\[\]()]", "", text).split(",")
    if parts[3:] != ["3"] or not all(re.fullmatch(r"-1|None|[1-9]\d{0,4}", p) for p in parts):
        raise InputError(
            f'--input_shape cannot be "{text}". Write batch,height,width,3 with -1 for any, as in '
            "1,-1,-1,3."
        )
    return [int(part) if part.isdecimal() else None for part in parts]


def fixed_size_one_stage(pipeline: Pipeline, what: str) -> None:
    model = pipeline.message.model
    if not catalog.family(model).one_stage:
        raise InputError(
            f"{what} is for SSD and other one-stage models, and this is {pipeline.summary}. Use "
            "`object-detection export` without it. Its frozen graph, and --onnx, are for every "
            "model."
        )
    if not metadata.resizing_of(pipeline.detector.image_resizer):
        place = pipeline.place(f"model.{model.WhichOneof('model')}.image_resizer")
        raise InputError(
            f"{place}: {what} needs a fixed_shape_resizer, or pad_to_max_dimension with equal "
            "dimensions. Export with a copy of the config that has one of these."
        )


def suppression(pipeline: Pipeline, settings: PostProcessing) -> None:
    """Refuses what the detection op alone cannot give: masks, or one class for each object."""
    if predicts_masks(pipeline.message.model):
        raise InputError(
            "This script's graph has no place for the model's masks. Use "
            "`object-detection export --tflite`, whose file has them."
        )
    rule = pipeline.message.model.ssd.post_processing.batch_non_max_suppression
    if rule.one_class_per_object and (
        settings.use_regular_nms or settings.max_classes_per_detection > 1
    ):
        raise InputError(
            "The config has one_class_per_object, which this script obeys only with fast NMS and "
            "one class a detection. Leave out the flags that change those, or use "
            "`object-detection export --tflite`."
        )


def can_write(pipeline: Pipeline, names: Iterable[str]) -> None:
    """Refuses a format that does not suit the model, or whose packages are not installed."""
    chosen = [formats.FORMATS[name] for name in names]
    for one in chosen:
        if one.fixed_size_one_stage_only:
            fixed_size_one_stage(pipeline, f"--{one.name}")
    extras.require([name for one in chosen for name in (*one.to_write, *one.to_run)], "This export")
