"""Runs an export, in any of its formats, on pictures."""

from __future__ import annotations

import numbers
import os
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.evaluation import drawing
from object_detection.exporting import class_names
from object_detection.exporting.exported_model import ExportedModel
from object_detection.storage import files, photos

Picture = files.Path | bytes | Image.Image | Array
FALLBACK_THRESHOLD = 0.5
"""The threshold of an export that does not know its best."""


@dataclass(frozen=True, eq=False)
class DetectionResult:
    """The N objects that were found in one picture, best first."""

    boxes: Array
    """[N, 4] (xmin, ymin, xmax, ymax) in pixels."""
    scores: Array
    class_ids: Array
    names: list[str]
    masks: Array | None
    """[N, height, width] booleans, or None for a model without masks."""
    image: Image.Image = field(repr=False)
    best_score: float = field(default=0, repr=False)
    """The best score of all, also if it was below the threshold."""

    def __len__(self) -> int:
        return len(self.scores)

    def draw(self) -> Image.Image:
        """Returns a copy of the picture with the boxes, names, scores and masks on it."""
        picture = self.image.copy()
        normalized = (self.boxes / np.tile(picture.size, 2))[:, [1, 0, 3, 2]]
        marks = [
            drawing.Mark(
                normalized[row],
                drawing.colour_of(int(self.class_ids[row])),
                drawing.caption(self.names[row], self.scores[row]),
                None if self.masks is None else self.masks[row],
            )
            for row in range(len(self))
        ]
        drawing.draw(picture, marks, fit=True)
        return picture


def as_image(picture: Picture) -> Image.Image:
    """Returns the picture upright and in RGB."""
    if isinstance(picture, Image.Image):
        return photos.upright(picture, "the picture")
    if isinstance(picture, np.ndarray):
        if (
            picture.dtype != np.uint8
            or picture.ndim != 3
            or picture.shape[2] != 3
            or not picture.size
        ):
            raise InputError(
                f"The array is {picture.dtype} of shape {list(picture.shape)}. Give RGB pixels as "
                "uint8 of shape [height, width, 3]."
            )
        return Image.fromarray(picture)
    if isinstance(picture, bytes | bytearray | memoryview):
        return photos.upright(photos.open_image(bytes(picture), "the picture"), "the picture")
    if not isinstance(picture, str | os.PathLike):
        raise InputError(
            f"A {type(picture).__name__} is no picture. Give one path, an image file's bytes, a "
            "PIL image or a NumPy array."
        )
    path = files.as_text(picture)
    return photos.upright(photos.open_image(photos.read(path), path), path)


class Detector:
    """An exported model, loaded once, that finds the objects in each picture it is called with.

    Args:
        export: A folder that `export` wrote, or one model's file in it.
        label_map: Other names for the classes. The default is the export's.
        tile: The side in pixels of the tiles to cover a large picture with, or 0 for none. The
            default is what the model was trained with.

    Raises:
        InputError: The export cannot be loaded, or the label map moves one of its classes.
    """

    @console.logged
    def __init__(
        self, export: files.Path, label_map: files.Path | None = None, *, tile: int | None = None
    ) -> None:
        model = ExportedModel.open(files.as_text(export))
        self._predictor = model.predictor(tile)
        self.names = dict(model.names)
        """The class names by id."""
        if label_map:
            trained = class_names.as_label_map(model.names)
            self.names |= class_names.renamed(trained, files.as_text(label_map)).names
        if not self.names:
            console.log.warning(
                "This export has no label map, so classes are shown by id. Name one with"
                " --label_map."
            )
        self._best_threshold = model.manifest.get("best_threshold")
        self._has_said_threshold = False

    def threshold(self, min_score: float | str | None = None) -> float:
        """Returns `min_score` as a number. The first time that it chooses one, it says which."""
        if isinstance(min_score, numbers.Real) and not np.isnan(min_score):
            return float(min_score)
        if min_score is not None and str(min_score) != "best":
            raise InputError(f'min_score cannot be {min_score!r}. Give a number, or "best".')
        best, origin = self._best_threshold, "which had the best F1 in evaluation"
        if best is None and min_score is not None:
            raise InputError(
                "This export does not know its best threshold. Score its checkpoint with "
                "`object-detection eval --analyze` and export it again, or give a number."
            )
        if best is None:
            best, origin = FALLBACK_THRESHOLD, "because this export does not know its best"
        if not self._has_said_threshold:
            self._has_said_threshold = True
            with console.logged:
                console.log.info(f"Using the score threshold {best:.2f}, {origin}.")
        return float(best)

    def __call__(self, image: Picture, min_score: float | str | None = None) -> DetectionResult:
        """Finds the objects in one picture.

        Args:
            image: A path, an image file's bytes, a PIL image, or uint8 RGB of [height, width, 3].
            min_score: The lowest score to keep. The default is the export's best threshold.

        Raises:
            InputError: The picture cannot be read.
        """
        picture, min_score = as_image(image), self.threshold(min_score)
        try:
            (found,) = self._predictor.predict([np.asarray(picture)])
        except InputError as error:
            place = image if isinstance(image, str | os.PathLike) else "the picture"
            raise InputError(f"{place}: {error}") from None
        rows, size = np.flatnonzero(found.scores >= min_score), (picture.height, picture.width)
        masks = None
        if found.masks is not None:
            masks = np.zeros((len(rows), *size), bool)
            for mask, row in zip(masks, rows, strict=True):
                mask[:] = drawing.pasted_mask(found.masks[row], found.boxes[row], size)
        return DetectionResult(
            boxes=found.boxes[rows][:, [1, 0, 3, 2]] * np.tile(picture.size, 2),
            scores=found.scores[rows],
            class_ids=found.classes[rows],
            names=[self.names.get(n, str(n)) for n in found.classes[rows].tolist()],
            masks=masks,
            image=picture,
            best_score=float(found.scores.max(initial=0)),
        )
