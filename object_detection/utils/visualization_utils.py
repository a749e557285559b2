"""Draws detections on a Pillow image or an image array."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from object_detection.evaluation import drawing
from object_detection.storage import atomic, photos

Color = str | Sequence[int]
"""A name such as "red", or red, green and blue from 0 to 255."""


def _rgb(color: Color) -> drawing.Colour:
    return tuple(ImageColor.getrgb(color) if isinstance(color, str) else map(int, color))[:3]


def _picture(image: NDArray[Any]) -> Image.Image:
    return Image.fromarray(np.asarray(image, np.uint8)).convert("RGB")


@contextlib.contextmanager
def _drawing_on(image: NDArray[Any]) -> Iterator[Image.Image]:
    """Lends an array out as a Pillow image, and copies what was drawn back into it."""
    picture = _picture(image)
    yield picture
    image[..., :3] = np.asarray(picture)


def encode_image_array_as_png_str(image: NDArray[Any]) -> bytes:
    return photos.encoded(Image.fromarray(np.asarray(image, np.uint8)), "PNG")


def save_image_array_as_png(image: NDArray[Any], output_path: str | os.PathLike[str]) -> None:
    atomic.write_atomically(os.fspath(output_path), photos.encoded(_picture(image), "PNG"))


def draw_bounding_box_on_image(
    image: Image.Image,
    ymin: float,
    xmin: float,
    ymax: float,
    xmax: float,
    color: Color = "red",
    thickness: int = 4,
    display_str_list: Sequence[str] = (),
    use_normalized_coordinates: bool = True,
) -> None:
    """Draws one box on `image`, with the strings on one line above it."""
    scale = 1 if use_normalized_coordinates else np.tile(image.size[::-1], 2)
    box = np.array([ymin, xmin, ymax, xmax]) / scale
    mark = drawing.Mark(box.tolist(), _rgb(color), ", ".join(display_str_list))
    picture = image.convert("RGBA" if image.mode == "RGBA" else "RGB")
    drawing.draw(picture, [mark], thickness)
    image.paste(picture)


def draw_bounding_box_on_image_array(
    image: NDArray[Any],
    ymin: float,
    xmin: float,
    ymax: float,
    xmax: float,
    color: Color = "red",
    thickness: int = 4,
    display_str_list: Sequence[str] = (),
    use_normalized_coordinates: bool = True,
) -> None:
    style = (color, thickness, display_str_list, use_normalized_coordinates)
    with _drawing_on(image) as picture:
        draw_bounding_box_on_image(picture, ymin, xmin, ymax, xmax, *style)


def draw_bounding_boxes_on_image(
    image: Image.Image,
    boxes: NDArray[Any],
    color: Color = "red",
    thickness: int = 4,
    display_str_list_list: Sequence[Sequence[str]] = (),
) -> None:
    """Draws boxes [N, 4], which are ymin, xmin, ymax and xmax in normalized coordinates."""
    if np.size(boxes) and np.shape(boxes)[1:] != (4,):
        raise ValueError(f"boxes has the shape {np.shape(boxes)}. Give an array of shape [N, 4].")
    for row, (ymin, xmin, ymax, xmax) in enumerate(boxes):
        strings = display_str_list_list[row] if len(display_str_list_list) else ()
        draw_bounding_box_on_image(image, ymin, xmin, ymax, xmax, color, thickness, strings)


def draw_bounding_boxes_on_image_array(
    image: NDArray[Any],
    boxes: NDArray[Any],
    color: Color = "red",
    thickness: int = 4,
    display_str_list_list: Sequence[Sequence[str]] = (),
) -> None:
    with _drawing_on(image) as picture:
        draw_bounding_boxes_on_image(picture, boxes, color, thickness, display_str_list_list)


def draw_mask_on_image_array(
    image: NDArray[Any], mask: NDArray[Any], color: Color = "red", alpha: float = 0.4
) -> None:
    """Tints `image` where the mask, which is of the image's size, is not 0."""
    if mask.shape != image.shape[:2]:
        raise ValueError(
            f"The mask has the shape {mask.shape} and the image {image.shape[:2]}. "
            "ops.reframe_box_masks_to_image_masks gives masks of the image's size."
        )
    with _drawing_on(image) as picture:
        drawing.draw(picture, [drawing.Mark((0, 0, 1, 1), _rgb(color), mask=mask)], 0, alpha)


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
        colour, text = _rgb(groundtruth_box_visualization_color), ""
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
    with _drawing_on(image) as picture:
        drawing.draw(picture, marks, 0 if skip_boxes else line_thickness, mask_alpha)
        drawing.draw(picture, edges, 0, 1)
    return image
