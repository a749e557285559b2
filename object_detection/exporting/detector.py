"""Runs an export, in any of its formats, on pictures."""

from __future__ import annotations

import dataclasses
import numbers
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from PIL import Image

from object_detection.boxes import runners_up
from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError, suggestion
from object_detection.common.parallel import prefetch
from object_detection.evaluation import drawing, outlines
from object_detection.exporting import class_names, extras
from object_detection.exporting.exported_model import ExportedModel
from object_detection.storage import files, photos

if TYPE_CHECKING:
    import supervision

Picture = files.Path | bytes | Image.Image | Array
MinScore = float | str | None
FALLBACK_THRESHOLD = 0.5
"""The threshold of an export that does not know its best."""
THREADS = min(max(os.cpu_count() or 1, 2), 4)
"""Pictures in work at once, so that one is decoded or drawn while the model runs on another."""
_ONE_PICTURE = (str, os.PathLike, bytes, bytearray, memoryview, Image.Image, np.ndarray)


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
    size: tuple[int, int]
    """The picture's width and height."""
    pixels: Callable[[], Array] = field(repr=False)
    """Returns the picture as [height, width, 3] RGB."""
    best_score: float = field(default=0, repr=False)
    """The best score of all, also if it was below the threshold."""
    track_ids: Array | None = field(default=None, repr=False)
    """[N] ids in a tracked video, from 1, and 0 for an object that has none."""

    def __len__(self) -> int:
        return len(self.scores)

    @property
    def image(self) -> Image.Image:
        return Image.fromarray(self.pixels())

    def select(self, rows: Array) -> DetectionResult:
        """Returns the objects that an array of indices or booleans picks."""
        return dataclasses.replace(
            self,
            boxes=self.boxes[rows],
            scores=self.scores[rows],
            class_ids=self.class_ids[rows],
            names=[self.names[row] for row in np.arange(len(self))[rows]],
            masks=None if self.masks is None else self.masks[rows],
            track_ids=None if self.track_ids is None else self.track_ids[rows],
        )

    @property
    def areas(self) -> Array | None:
        """[N] numbers of pixels in the masks, or None for a model without masks."""
        return (
            None if self.masks is None else np.array(list(map(np.count_nonzero, self.masks)), int)
        )

    def outlines(self) -> list[list[Array]]:
        """Returns each object's polygons of [K, 2] (x, y) pixels. Without masks, it has none."""
        return (
            [[] for _ in self.names]
            if self.masks is None
            else [*map(outlines.polygons, self.masks)]
        )

    def rows(self) -> list[dict[str, Any]]:
        """Returns a dict of plain values for each object, as for `pandas.DataFrame` or JSON."""
        keys = ("class_id", "score", "xmin", "ymin", "xmax", "ymax", "area")
        columns = zip(keys, (self.class_ids, self.scores, *self.boxes.T, self.areas), strict=True)
        table = {key: values.tolist() for key, values in columns if values is not None}
        return [
            {"name": name} | {key: values[row] for key, values in table.items()}
            for row, name in enumerate(self.names)
        ]

    def to_supervision(self) -> supervision.Detections:
        """Returns the objects for the supervision library's zones, trackers and annotators.

        Raises:
            InputError: That library is not installed.
        """
        extras.require(["supervision"], "to_supervision")
        import supervision

        return supervision.Detections(
            xyxy=self.boxes.astype(np.float32),
            mask=self.masks,
            confidence=self.scores.astype(np.float32),
            class_id=self.class_ids.astype(int),
            data={"class_name": np.array(self.names, str)},
        )

    def draw(self) -> Image.Image:
        """Returns a copy of the picture with the boxes, names, scores and masks on it."""
        picture, marks = self.image, []
        normalized = (self.boxes / np.tile(self.size, 2))[:, [1, 0, 3, 2]]
        for row, number in enumerate(self.class_ids.tolist()):
            name = drawing.legible(self.names[row], number)
            if self.track_ids is not None and self.track_ids[row]:
                name += f" #{self.track_ids[row]}"
            text = drawing.caption(name, self.scores[row])
            mask = None if self.masks is None else self.masks[row]
            marks.append(drawing.Mark(normalized[row], drawing.colour_of(number), text, mask))
        drawing.draw(picture, marks, fit=True)
        return picture


def pixels_of(picture: Picture, mapping: photos.PixelMapping) -> Array:
    """Returns the picture upright, as uint8 RGB of [height, width, 3]."""
    place = "the picture"
    if isinstance(picture, np.ndarray):
        if picture.dtype != np.uint8 or picture.shape[2:] != (3,) or not picture.size:
            raise InputError(
                f"The array is {picture.dtype} of shape {list(picture.shape)}. Give RGB pixels as "
                "uint8 of shape [height, width, 3]."
            )
        return picture
    if isinstance(picture, bytes | bytearray | memoryview):
        picture = photos.open_image(bytes(picture), place)
    elif isinstance(picture, str | os.PathLike):
        place = files.as_text(picture)
        picture = photos.open_image(photos.read(place), place)
    elif not isinstance(picture, Image.Image):
        raise InputError(
            f"A {type(picture).__name__} is no picture. Give a path, an image file's bytes, a PIL "
            "image or a NumPy array."
        )
    return np.asarray(photos.upright(picture, place, mapping))


class Detector:
    """An exported model, loaded once, that finds the objects in each picture it is called with.

    Args:
        export: A folder that `export` wrote, whose fastest float file is used, or one model's file.
        label_map: Other names for the classes. The default is the export's.
        tile: The side in pixels of the tiles to cover a large picture with, or 0 for none. The
            default is what the model was trained with.
        classes: The names or ids of the classes to report. The default is all.

    Raises:
        InputError: The export cannot be loaded, the label map moves one of its classes, or it
            lacks one of `classes`.
    """

    @console.logged
    def __init__(
        self,
        export: files.Path,
        label_map: files.Path | None = None,
        *,
        tile: int | None = None,
        classes: Iterable[str | int] | str | int | None = None,
    ) -> None:
        model = ExportedModel.open(files.as_text(export))
        self._predictor, self._metadata = model.predictor(tile), model.metadata
        self._mapping = photos.PixelMapping.of(model.manifest)
        self.file = model.path
        """The path of the model's file that is run."""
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
        asked = [classes] if isinstance(classes, str | int) else classes
        self.classes = None if asked is None else [n for one in asked for n in self._ids(str(one))]
        """The ids of the classes that are reported, or None for all."""
        self._has_said_threshold = False

    def _ids(self, text: str) -> list[int]:
        """Returns the ids for a class's name or id, or for several with commas between them."""
        if named := [number for number, name in self.names.items() if name in (text, text.strip())]:
            return named
        if "," in text:
            return [number for part in text.split(",") for number in self._ids(part)]
        if text.strip().isdecimal() and (int(text) in self.names or not self.names):
            return [int(text)]
        known = list(self.names.values())
        raise InputError(
            f'The model has no class "{text}".{suggestion(text, known)} Choose from '
            f"{console.listed(known) or 'its ids'}."
        )

    def threshold(self, min_score: MinScore = None) -> float:
        """Returns `min_score` as a number. The first time that it chooses one, it says which."""
        if isinstance(min_score, numbers.Real) and not np.isnan(min_score):
            return float(min_score)
        if min_score is not None and str(min_score) != "best":
            raise InputError(f'min_score cannot be {min_score!r}. Give a number, or "best".')
        best, origin = self._metadata.best_threshold, "which had the best F1 in evaluation"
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

    @overload
    def __call__(self, image: Picture, min_score: MinScore = None) -> DetectionResult: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(  # type: ignore[overload-overlap]
        self, image: list[Any] | tuple[Picture, ...], min_score: MinScore = None
    ) -> list[DetectionResult]: ...
    @overload
    def __call__(
        self, image: Iterable[Picture], min_score: MinScore = None
    ) -> Iterator[DetectionResult]: ...
    def __call__(
        self, image: Any, min_score: MinScore = None
    ) -> DetectionResult | Iterable[DetectionResult]:
        """Finds the objects in one picture, or in many.

        Args:
            image: A path, an image file's bytes, a PIL image or uint8 RGB of [height, width, 3],
                or an iterable of those.
            min_score: The lowest score to keep. The default is the export's best threshold.

        Returns:
            One result for one picture, a list for a list or a tuple, and for any other iterable an
            iterator, which reads only a few pictures ahead.

        Raises:
            InputError: A picture cannot be read.
        """
        threshold = self.threshold(min_score)
        if isinstance(image, _ONE_PICTURE) or not isinstance(image, Iterable):
            return self.detect(_snapshot(image), threshold)
        if isinstance(image, list | tuple):
            return list(prefetch(lambda one: self._light(one, threshold), image, THREADS))
        return prefetch(lambda one: self.detect(one, threshold), map(_snapshot, image), THREADS)

    def _light(self, picture: Picture, threshold: float) -> DetectionResult:
        """Returns a result that decodes its picture again to draw it, so that a long list fits."""
        found = self.detect(picture, threshold)
        source = files.resolved(picture) if isinstance(picture, str | os.PathLike) else picture
        return dataclasses.replace(found, pixels=lambda: pixels_of(source, self._mapping))

    def detect(self, picture: Picture, threshold: float) -> DetectionResult:
        """Finds the objects in one picture, whose pixels must not change. It is thread-safe."""
        pixels = pixels_of(picture, self._mapping)
        try:
            (found,) = self._predictor.predict([pixels])
        except InputError as error:
            place = picture if isinstance(picture, str | os.PathLike) else "the picture"
            raise InputError(f"{place}: {error}") from None
        is_wanted = np.isin(found.classes, found.classes if self.classes is None else self.classes)
        best_score = float(found.scores[is_wanted].max(initial=0))
        rows = np.flatnonzero(found.scores >= threshold)
        if self._metadata.one_class_per_object:
            # The files only lower a runner-up's score, and none of them compares across tiles.
            overlap = self._metadata.iou_threshold
            rows = rows[~runners_up.find(found.boxes[rows], found.classes[rows], overlap)]
        found, (height, width, _) = found.select(rows[is_wanted[rows]]), pixels.shape
        masks = None
        if found.masks is not None:
            masks = np.zeros((len(found.masks), height, width), bool)
            for whole, mask, box in zip(masks, found.masks, found.boxes, strict=True):
                inside, window = drawing.mask_in_box(mask, box, (height, width))
                whole[window] = inside
        return DetectionResult(
            boxes=found.boxes[:, [1, 0, 3, 2]] * [width, height, width, height],
            scores=found.scores,
            class_ids=found.classes,
            names=[self.names.get(number, str(number)) for number in found.classes.tolist()],
            masks=masks,
            size=(width, height),
            pixels=lambda: pixels,
            best_score=best_score,
        )


def _snapshot(picture: Any) -> Any:
    """Returns a picture that stays as it is when a video's reader refills its buffer."""
    if isinstance(picture, np.ndarray):
        return picture.copy()
    return picture.copy() if getattr(picture, "is_animated", False) else picture
