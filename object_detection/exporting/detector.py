"""Runs an export, in any of its formats, on pictures."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from PIL import Image

from object_detection import console, files, photos
from object_detection.arrays import Array
from object_detection.config import label_map as label_maps
from object_detection.errors import InputError
from object_detection.evaluation import drawing
from object_detection.exporting.exported_model import ExportedModel

Picture = files.Path | Image.Image | Array


@dataclass(frozen=True, eq=False)
class DetectionResult:
    """These are the N objects that were found in one picture, best first."""

    boxes: Array
    """It is [N, 4]: xmin, ymin, xmax and ymax in pixels."""
    scores: Array
    class_ids: Array
    names: list[str]
    masks: Array | None
    """It is [N, height, width] and boolean, or None for a model without masks."""
    image: Image.Image = field(repr=False)
    best_score: float = field(default=0, repr=False)
    """This is the best score of all, also if it was below the threshold."""

    def __len__(self) -> int:
        return len(self.scores)

    def draw(self) -> Image.Image:
        """Returns a copy of the picture with the boxes, names, scores and masks on it."""
        picture = self.image.copy()
        shares = (self.boxes / np.tile(picture.size, 2))[:, [1, 0, 3, 2]]
        marks = [
            drawing.Mark(
                shares[row],
                drawing.colour_of(int(self.class_ids[row])),
                drawing.caption(self.names[row], self.scores[row]),
                None if self.masks is None else self.masks[row],
            )
            for row in range(len(self))
        ]
        drawing.draw(picture, marks)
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
    path = files.as_text(picture)
    try:
        return photos.upright(photos.open_image(files.read(path), path), path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read: {files.reason(error)}. Check the path."
        ) from None


class Detector:
    """It loads an exported model once, and finds objects in each picture that it is called with."""

    @console.logged
    def __init__(self, export: files.Path, label_map: files.Path | None = None) -> None:
        """`export` is a folder that `export` wrote, or any one model's file in it."""
        names = label_maps.load(files.as_text(label_map)).names if label_map else None
        model = ExportedModel.open(files.as_text(export))
        self._runner, self._names = model.runner, names or model.names
        self._best_threshold = model.manifest.get("best_threshold")
        if not self._names:
            console.log.warning(
                "This export has no label map, so classes are shown by id. Name one with"
                " --label_map."
            )

    def threshold(self, min_score: float | str) -> float:
        """Returns `min_score` as a number. "best" is the threshold with the best F1."""
        if not isinstance(min_score, str):
            return min_score
        if min_score != "best":
            raise InputError(f'min_score cannot be "{min_score}". Give a number, or "best".')
        if self._best_threshold is None:
            raise InputError(
                "This export does not know its best threshold. Score its checkpoint with "
                "`object-detection eval --analyze` and export it again, or give a number."
            )
        return float(self._best_threshold)

    def __call__(self, image: Picture, min_score: float | str = 0.5) -> DetectionResult:
        picture, min_score = as_image(image), self.threshold(min_score)
        found = self._runner.run(picture)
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
            names=[self._names.get(n, str(n)) for n in found.classes[rows].tolist()],
            masks=masks,
            image=picture,
            best_score=float(found.scores.max(initial=0)),
        )
