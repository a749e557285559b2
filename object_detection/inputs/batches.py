"""Batches. The one for step N depends only on the seed and N."""

from __future__ import annotations

import collections
import functools
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from object_detection.config.pipeline import Pipeline, chosen
from object_detection.inputs import colour, resizing, spatial
from object_detection.inputs.example import Array, Example
from object_detection.inputs.reader import Reader
from object_detection.protos import image_resizer_pb2, preprocessor_pb2
from object_detection.runtime import tf2

Item = TypeVar("Item")
_ORDER, _IMAGE = 1, 2  # Keep the random streams apart.


@dataclass(frozen=True)
class Batch:
    """B images, padded below and to the right to one size, with their objects padded to G."""

    images: Array
    """[B, H, W, channels] float32."""
    sizes: Array
    """[B, 2] height and width without the padding."""
    boxes: Array
    """[B, G, 4] as shares of H and W."""
    classes: Array
    """[B, G, num_classes], 1 for each class of a box. All 0 for padding."""
    weights: Array
    """[B, G]"""
    masks: Array | None
    """[B, G, H, W] uint8."""
    seeds: Array
    """[B, 2] for each image's sampling and dropout."""
    places: list[str]


@dataclass(frozen=True)
class Resized:
    example: Example
    size: Array
    seed: Array


def augment(
    example: Example, steps: Iterable[preprocessor_pb2.PreprocessingStep], rng: np.random.Generator
) -> Example:
    """Each augmentation is the function of its field's name in colour.py or spatial.py."""
    with tf2.device("/cpu:0"):
        for name, config in map(chosen, steps):
            if hasattr(colour, name):
                example = example.with_image(getattr(colour, name)(example.image, config, rng))
            else:
                example = getattr(spatial, name)(example, config, rng)
    return example.with_objects(example.objects.select(example.objects.has_area))


def resize(example: Example, resizer: image_resizer_pb2.ImageResizer, seed: Array) -> Resized:
    with tf2.device("/cpu:0"):
        images, size = map(np.asarray, resizing.resize(tf2.constant(example.image[None]), resizer))
    masks = example.objects.masks
    masks = None if masks is None else resizing.resize_masks(masks, size)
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
        if batch.masks is not None:
            batch.masks[index, slots, : item.size[0], : item.size[1]] = objects.masks
    return batch


class TrainingBatches:
    """`stream` tells the workers of a cluster apart."""

    def __init__(
        self, pipeline: Pipeline, reader: Reader, seed: int, size: int, stream: int = 0
    ) -> None:
        self._size = size
        self._detector = pipeline.detector
        self._config = pipeline.message.train_config
        self._reader = reader
        self._key = (seed % 2**64, stream)
        self._order = functools.lru_cache(maxsize=2)(self._shuffled)

    def _shuffled(self, epoch: int) -> Array:
        return np.random.default_rng((*self._key, _ORDER, epoch)).permutation(len(self._reader))

    def augmented(self, position: int) -> tuple[Example, Array]:
        """The run's image number `position`, and a seed for what the model draws for it."""
        epoch, number = divmod(position, len(self._reader))
        if self._reader.data.reader.shuffle:
            number = int(self._order(epoch)[number])
        rng = np.random.default_rng((*self._key, _IMAGE, position))
        seed = rng.integers(2**31, size=2)
        return augment(
            self._reader.example(number), self._config.data_augmentation_options, rng
        ), seed

    def after(self, steps_done: int) -> Batch:
        size, items = self._size, []
        for position in range(steps_done * size, (steps_done + 1) * size):
            example, seed = self.augmented(position)
            items.append(resize(example, self._detector.image_resizer, seed))
        return collate(items, self._detector.num_classes, self._config.merge_multiple_label_boxes)


def ahead(
    make: Callable[[int], Item], numbers: Iterable[int], threads: int = 0
) -> Generator[Item, None, None]:
    """make(n) for each number in order, worked out in advance. TensorFlow's ops release the GIL."""
    threads = threads or min(os.cpu_count() or 1, 8)
    pool = ThreadPoolExecutor(threads, "input")
    waiting: collections.deque[Future[Item]] = collections.deque()
    try:
        for number in numbers:
            waiting.append(pool.submit(make, number))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
