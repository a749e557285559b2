"""Detections beside the ground truth."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from PIL import Image, ImageColor

from object_detection.evaluation import drawing
from object_detection.evaluation.drawing import Mark
from object_detection.evaluation.structures import Detections
from object_detection.inputs.example import Example, Instances
from object_detection.protos import eval_pb2
from object_detection.runs.event_files.events import Picture
from object_detection.storage import photos

TAG = "Detections_Left_Groundtruth_Right"
LONGEST_SIDE = 640


def groundtruth_marks(objects: Instances, names: Mapping[int, str]) -> list[Mark]:
    masks = [None] * len(objects) if objects.masks is None else list(objects.masks)
    return [
        Mark(box, drawing.colour_of(number), drawing.legible(names.get(number, ""), number), mask)
        for box, number, mask in zip(objects.boxes, objects.classes.tolist(), masks, strict=True)
    ]


def detection_marks(
    detections: Detections,
    names: Mapping[int, str],
    size: tuple[int, int],
    config: eval_pb2.EvalConfig,
) -> list[Mark]:
    """Returns the marks to draw for detections, in a picture of this width and height."""
    marks = []
    rows = np.flatnonzero(detections.scores >= config.min_score_threshold)
    for row in rows[: config.max_num_boxes_to_visualize or None]:
        box, number = detections.boxes[row], int(detections.classes[row])
        text = drawing.caption(
            None if config.skip_labels else drawing.legible(names.get(number, str(number)), number),
            None if config.skip_scores else detections.scores[row],
        )
        mask = (
            None
            if detections.masks is None
            else drawing.pasted_mask(detections.masks[row], box, size[::-1])
        )
        marks.append(Mark(box, drawing.colour_of(number), text, mask))
    return marks


def side_by_side(
    example: Example, detections: Detections, names: Mapping[int, str], config: eval_pb2.EvalConfig
) -> Image.Image:
    height, width = example.size.tolist()
    scale = min(LONGEST_SIDE / 2 / width, LONGEST_SIDE / height)
    size = (max(int(width * scale), 1), max(int(height * scale), 1))
    left = Image.fromarray(example.image).resize(size, reducing_gap=2)
    right, marks = left.copy(), detection_marks(detections, names, size, config)
    if config.visualize_groundtruth_boxes:
        colour = ImageColor.getrgb(config.groundtruth_box_visualization_color)[:3]
        marks += [Mark(box, colour) for box in example.objects.boxes]
    drawing.draw(left, marks, fit=True)
    drawing.draw(
        right, groundtruth_marks(example.objects, {} if config.skip_labels else names), fit=True
    )
    both = Image.new("RGB", (2 * size[0], size[1]))
    both.paste(left)
    both.paste(right, (size[0], 0))
    return both


def for_tensorboard(image: Image.Image) -> Picture:
    return Picture(photos.encoded(image, "JPEG"), *image.size)
