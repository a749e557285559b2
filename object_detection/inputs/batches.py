"""Batches. The one for step N depends only on the seed and N."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from object_detection.common.arrays import Array
from object_detection.config.dialects import NO_QUIRKS, Dialect
from object_detection.config.pipeline import DetectorConfig
from object_detection.inputs import resizers, tiles
from object_detection.inputs.augmentation import augment, needs_pixels
from object_detection.inputs.context import Context
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.example import Example
from object_detection.inputs.image_cache import ImageCache
from object_detection.inputs.instance_masks import InstanceMasks
from object_detection.protos import image_resizer_pb2, train_pb2
from object_detection.system.runtime import eager, tf2

_ORDER, _IMAGE = 1, 2  # Keep the random streams apart.
_PREFETCH_BYTES = 2**30
_CACHE_BYTES = 2**28
_QUICK_PIXELS = 640 * 640
"""A photo of at most this size decodes in about 2 ms, which is not worth the cache's memory."""
_TILED_BYTES = 2**29
"""Enough for a pool of 12-megapixel photos."""
_USUAL_SIDE = 1024


@dataclass(frozen=True)
class Batch:
    """B images, padded below and to the right to one size, with G objects for each."""

    images: Array
    """[B, H, W, channels] float32."""
    sizes: Array
    """[B, 2] height and width without the padding."""
    boxes: Array
    """[B, G, 4] normalized (ymin, xmin, ymax, xmax)."""
    classes: Array
    """[B, G, num_classes], 1 for each class of a box, and all 0 for padding."""
    weights: Array
    """[B, G]."""
    masks: Array | None
    """[B, G, H, W] uint8."""
    seeds: Array
    """[B, 2] for each image's sampling and dropout."""
    places: list[str]


@dataclass(frozen=True)
class Resized:
    """An example at the model's size, with the size of the part that is not padding."""

    example: Example
    size: Array
    seed: Array


def resize(
    example: Example,
    resizer: image_resizer_pb2.ImageResizer,
    seed: Array,
    dialect: Dialect = NO_QUIRKS,
) -> Resized:
    with eager():
        whole = tf2.raw_ops.ExpandDims(input=example.view.render(), axis=0)
        images, size = map(np.asarray, resizers.resize(whole, resizer, dialect))
    masks = example.objects.masks
    if masks is not None:
        masks = resizers.resize_masks(masks, size, resizers.aligns_corners(resizer, dialect))
    return Resized(example.with_image(images[0]).with_objects(masks=masks), size, seed)


def collate(items: Sequence[Resized], num_classes: int, merge_boxes: bool = False) -> Batch:
    examples = [item.example for item in items]
    canvas = np.max([example.size for example in examples], axis=0)
    rows = (len(items), max(1, *(len(example.objects) for example in examples)))
    batch = Batch(
        images=np.zeros((len(items), *canvas, examples[0].image.shape[2]), np.float32),
        sizes=np.array([item.size for item in items], np.int32),
        boxes=np.zeros((*rows, 4), np.float32),
        classes=np.zeros((*rows, num_classes), np.float32),
        weights=np.zeros(rows, np.float32),
        masks=None if examples[0].objects.masks is None else np.zeros((*rows, *canvas), np.uint8),
        seeds=np.array([item.seed for item in items], np.int64),
        places=[example.place for example in examples],
    )
    for index, (item, example) in enumerate(zip(items, examples, strict=True)):
        objects = example.objects
        slots = np.arange(len(objects))
        if merge_boxes and len(objects):
            slots = np.unique(objects.boxes, axis=0, return_inverse=True)[1].ravel()
        batch.images[index, : example.size[0], : example.size[1]] = example.image
        batch.boxes[index, slots] = objects.boxes * np.tile(item.size / canvas, 2)
        batch.classes[index, slots, objects.classes - 1] = 1
        batch.weights[index, slots] = objects.weights
        if batch.masks is not None and objects.masks is not None:
            objects.masks.draw(batch.masks[index, slot] for slot in slots)
    return batch


class TrainingBatches:
    """Makes the batch for any step. `stream` tells the workers of a cluster apart."""

    def __init__(
        self,
        detector: DetectorConfig,
        config: train_pb2.TrainConfig,
        dataset: RecordDataset,
        size: int,
        stream: int = 0,
    ) -> None:
        self._detector, self._config, self.dataset = detector, config, dataset
        self.size, self._stream = size, stream
        self.dialect = NO_QUIRKS
        self.shared_step: Callable[[], int] | None = None
        """Gives a cluster's step, which does not keep pace with one worker's batches."""
        self._order = functools.lru_cache(maxsize=2)(self._shuffled)
        self._scaled = ImageCache[Array](_CACHE_BYTES)
        self._masks = ImageCache[InstanceMasks](_CACHE_BYTES)
        self._recent = tiles.RecentPhotos(dataset.example, _TILED_BYTES)

    def _generator(self, seed: int, *key: int) -> np.random.Generator:
        return np.random.default_rng((seed % 2**64, self._stream, *key))

    def _shuffled(self, seed: int, epoch: int) -> Array:
        return self._generator(seed, _ORDER, epoch).permutation(len(self.dataset))

    def _number(self, seed: int, place: int) -> int:
        """Returns the record at a place in the run's order."""
        epoch, number = divmod(place, len(self.dataset))
        shuffles = self.dataset.source.reader.shuffle
        return int(self._order(seed, epoch)[number]) if shuffles else number

    def _photo(self, number: int) -> Example:
        record = self.dataset.record(number)
        example = record.as_view(with_masks=False)
        if self.dataset.source.masks:  # A photo's many masks take longer to decode than it does.
            masks = self._masks.get(number, lambda: record.masks(example.view.size))
            example = example.with_objects(masks=masks)
        return example.with_image(replace(example.view, photo=number))

    def _at_input_size(self, example: Example) -> Example:
        view, masks = example.view, example.objects.masks
        size = resizers.scaled_size(example.size, self._detector.image_resizer)

        def scaled() -> Array:
            images = tf2.raw_ops.ExpandDims(input=view.render(), axis=0)
            images = tf2.raw_ops.ResizeBilinear(images=images, size=size, half_pixel_centers=True)
            return np.asarray(images).squeeze(0)

        def rounded() -> Array:
            return scaled().round().astype(np.uint8)

        if view.photo is None or view.corner:
            pixels = view.to_array() if view.size == tuple(size) else scaled()
        elif np.prod(view.size) <= _QUICK_PIXELS:
            pixels = rounded()
        else:  # Without the cache, a mosaic spends most of its time decoding.
            pixels = self._scaled.get((view.photo, view.mirrored_axes), rounded)
            pixels.flags.writeable = False
        masks = None if masks is None else resizers.resize_masks(masks, size)
        return example.with_image(pixels).with_objects(masks=masks)

    def augmented(self, seed: int, position: int) -> tuple[Example, Array]:
        """Returns the run's image number `position`, and a seed for what the model draws for it."""
        rng = self._generator(seed, _IMAGE, position)
        model_seed = rng.integers(2**31, size=2)
        side = self._detector.image_resizer.tiling.size

        def tile(slot: int) -> Example:
            photo = self._recent.get(self._number(seed, tiles.visit(position, slot)))
            return tiles.draw(photo, side, rng)

        def draw_example() -> Example:
            if side:
                return tile(int(rng.integers(tiles.POOL)))
            return self._photo(int(rng.integers(len(self.dataset))))

        example = tile(position % tiles.POOL) if side else self._photo(self._number(seed, position))
        step = self.shared_step() if self.shared_step else position // self.size
        context = Context(rng, step, draw_example, self._at_input_size)
        return augment(example, self._config.data_augmentation_options, context), model_seed

    def threads(self, cores: int) -> int:
        """Returns how many batches to make at once: one a core, as far as the memory allows."""
        height, width, channels = resizers.static_shape(self._detector.image_resizer)
        values = (height or _USUAL_SIDE) * (width or _USUAL_SIDE) * channels
        # While a batch is collated, it is there twice, at 4 bytes a value.
        return min(cores, max(_PREFETCH_BYTES // (8 * values * self.size), 2))

    def after(self, seed: int, steps_done: int) -> Batch:
        positions = range(steps_done * self.size, (steps_done + 1) * self.size)
        drawn: Iterable[tuple[Example, Array]] = (self.augmented(seed, n) for n in positions)
        holds_pixels = self.dataset.source.masks or self._detector.image_resizer.tiling.size
        if not (holds_pixels or needs_pixels(self._config.data_augmentation_options)):
            # Python is quicker on all the labels at once, with no pixels to empty the CPU's cache.
            drawn = list(drawn)
        resizer = self._detector.image_resizer
        items = [resize(one, resizer, model_seed, self.dialect) for one, model_seed in drawn]
        return collate(items, self._detector.num_classes, self._config.merge_multiple_label_boxes)
