"""Draws detections on an image array."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from object_detection.evaluation import drawing


def visualize_boxes_and_labels_on_image_array(
    image: NDArray[Any],
    boxes: Any,
    classes: Any,
    scores: Any,
    category_index: Mapping[int, Mapping[str, Any]],
    instance_masks: Any = None,
    instance_boundaries: Any = None,
    keypoints: Any = None,
    keypoint_scores: Any = None,
    keypoint_edges: Any = None,
    track_ids: Any = None,
    use_normalized_coordinates: bool = False,
    max_boxes_to_draw: int | None = 20,
    min_score_thresh: float = 0.5,
    agnostic_mode: bool = False,
    line_thickness: int = 4,
    mask_alpha: float = 0.4,
    groundtruth_box_visualization_color: str = "black",
    skip_boxes: bool = False,
    skip_scores: bool = False,
    skip_labels: bool = False,
    skip_track_ids: bool = False,
) -> NDArray[Any]:
    """Changes `image` and returns it. Without scores, the boxes are drawn as ground truth."""
    if keypoints is not None:
        raise ValueError("Keypoints cannot be drawn: no model here predicts them.")
    scale = 1 if use_normalized_coordinates else np.tile(image.shape[:2], 2)
    rows = [row for row in range(len(boxes)) if scores is None or scores[row] > min_score_thresh]
    marks, edges = [], []
    colour: drawing.Colour
    for row in rows[: max_boxes_to_draw or None]:
        colour, text = ImageColor.getrgb(groundtruth_box_visualization_color)[:3], ""
        if scores is not None:
            number = int(classes[row])
            name = (
                None
                if skip_labels or agnostic_mode
                else category_index.get(number, {}).get("name", "N/A")
            )
            text = drawing.caption(name, None if skip_scores else float(scores[row]))
            if track_ids is not None:
                number = int(track_ids[row])
                text += "" if skip_track_ids else f" ID {number}"
            colour = drawing.colour_of(0 if agnostic_mode else number)
        box = np.asarray(boxes[row]) / scale
        marks.append(
            drawing.Mark(
                box,
                colour,
                text,
                None if instance_masks is None else np.asarray(instance_masks[row]),
            )
        )
        if instance_boundaries is not None:
            edges.append(drawing.Mark(box, (255, 0, 0), "", np.asarray(instance_boundaries[row])))
    picture = Image.fromarray(image.astype(np.uint8)).convert("RGB")
    drawing.draw(picture, marks, 0 if skip_boxes else line_thickness, mask_alpha)
    drawing.draw(picture, edges, 0, 1)
    image[..., :3] = np.asarray(picture)
    return image
