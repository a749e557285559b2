"""The steps before and after a model that the runners of several formats share."""

from __future__ import annotations

import json
from collections.abc import Container, Mapping, Sequence
from typing import Any

import numpy as np
from PIL import Image

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.evaluation.structures import Detections
from object_detection.exporting.metadata import Metadata

_OUTPUTS = ("num_detections", "detection_boxes", "detection_scores", "detection_classes")


def outputs_among(names: Container[str]) -> list[str]:
    """Returns the outputs to fetch for `first_detections`, given all that a graph has."""
    return [*_OUTPUTS, "detection_masks"] if "detection_masks" in names else list(_OUTPUTS)


def first_detections(outputs: Sequence[Array]) -> Detections:
    """Returns the detections in the first image of a batch, without their padding."""
    count, *padded = outputs
    boxes, scores, classes, *masks = (one[0][: int(count[0])] for one in padded)
    return Detections(boxes, scores, classes.astype(int), *masks)


def at_size(image: Array, height: int | None, width: int | None) -> Array:
    """Returns the picture, stretched to each side that the input has fixed."""
    size = (width or image.shape[1], height or image.shape[0])
    return np.asarray(Image.fromarray(image).resize(size)) if height or width else image


def resized(image: Array, shape: Sequence[int], metadata: Metadata) -> tuple[Array, Array]:
    """Brings a picture to an input of [height, width, channels], sampled as in training.

    Returns:
        The float32 batch of one, and the factors [4] from its boxes to the picture's.
    """
    from object_detection.inputs import resizers
    from object_detection.protos.image_resizer_pb2 import ImageResizer
    from object_detection.system.runtime import eager, tf2

    height, width, channels = shape
    block: dict[str, Any] = {"resize_method": metadata.resize_method}
    block["convert_to_grayscale"] = channels == 1
    if metadata.resizing == "pad":
        block |= {"min_dimension": width, "max_dimension": width, "pad_to_max_dimension": True}
        block["per_channel_pad_value"] = metadata.pad_color
        resizer = ImageResizer(keep_aspect_ratio_resizer=block)
    else:
        resizer = ImageResizer(fixed_shape_resizer=block | {"height": height, "width": width})
    with eager():
        pixels, size = resizers.resize(tf2.constant(image[None]), resizer)
        return np.asarray(pixels), np.tile(np.divide((height, width), size, dtype=np.float32), 2)


def clipped(
    boxes: Array, scores: Array, classes: Array, masks: Array | None, most: int | None = None
) -> Detections:
    """Returns the `most` best boxes, clipped to the image and without the empty ones."""
    boxes = boxes.clip(0, 1)
    rows = np.argsort(-scores, kind="stable")
    rows = rows[(boxes[rows, 2:] > boxes[rows, :2]).all(axis=1)][:most]
    return Detections(boxes, scores, classes.astype(int), masks).select(rows)


def onnx_metadata(entries: Mapping[str, str], path: str) -> Metadata:
    """Returns the metadata of an ONNX file, whose values are JSON. Other tools' keys may not be."""
    try:
        ours = {key: json.loads(entries[key]) for key in entries.keys() & Metadata().as_dict()}
    except ValueError as error:
        raise InputError(f"{path}: damaged metadata ({error}). Export it again.") from None
    return Metadata().updated(ours, path)
