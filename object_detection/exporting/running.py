"""The steps before and after a model that the runners of several formats share."""

from __future__ import annotations

import json
from collections.abc import Container, Mapping, Sequence

import numpy as np
from PIL import Image

from object_detection.common.arrays import Array
from object_detection.evaluation.structures import Detections

_OUTPUTS = ("num_detections", "detection_boxes", "detection_scores", "detection_classes")


def outputs_among(names: Container[str]) -> list[str]:
    """Returns the outputs to fetch for `first_detections`, given all that a graph has."""
    return [*_OUTPUTS, "detection_masks"] if "detection_masks" in names else list(_OUTPUTS)


def first_detections(outputs: Sequence[Array]) -> Detections:
    """Returns the detections in the first image of a batch, without their padding."""
    count, *padded = outputs
    boxes, scores, classes, *masks = (one[0][: int(count[0])] for one in padded)
    return Detections(boxes, scores, classes.astype(int), *masks)


def resized(image: Image.Image, size: Sequence[int], method: str, grey: bool = False) -> Array:
    """Returns [1, height, width, channels] in float32, sampled as the model saw in training."""
    from object_detection.inputs import resizers
    from object_detection.protos.image_resizer_pb2 import FixedShapeResizer, ImageResizer
    from object_detection.system.runtime import eager, tf2

    fixed = FixedShapeResizer(resize_method=method, convert_to_grayscale=grey)
    fixed.height, fixed.width = size
    resizer = ImageResizer(fixed_shape_resizer=fixed)
    with eager():
        return np.asarray(resizers.resize(tf2.constant(np.asarray(image)[None]), resizer)[0])


def clipped(boxes: Array, scores: Array, classes: Array, most: int | None = None) -> Detections:
    """Returns the `most` best boxes, clipped to the image and without the empty ones."""
    boxes = boxes.clip(0, 1)
    rows = np.argsort(-scores, kind="stable")
    rows = rows[(boxes[rows, 2:] > boxes[rows, :2]).all(axis=1)][:most]
    return Detections(boxes[rows], scores[rows], classes[rows].astype(int))


def onnx_names(metadata: Mapping[str, str]) -> dict[int, str]:
    """Returns the class names in an ONNX file's metadata."""
    return {int(key): name for key, name in json.loads(metadata.get("class_names", "{}")).items()}
