"""Prints the input pipeline's CPU time an image beside tf.data's, and how it scales with threads.

python -m benchmarks.input_pipeline [CONFIG_NAME]

tf.data decodes, flips, crops, resizes and batches the same images, but leaves their boxes alone.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import itertools
import os
import time
from collections.abc import Iterator

from benchmarks import measuring
from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.common.parallel import prefetch
from object_detection.config import loader, sources
from object_detection.config.pipeline import Source
from object_detection.inputs import decoder, resizers
from object_detection.inputs.batches import TrainingBatches
from object_detection.inputs.dataset import RecordDataset
from object_detection.protos import image_resizer_pb2
from object_detection.system.runtime import tf2

IMAGES = 1000


def by_tf_data(
    paths: list[str], resizer: image_resizer_pb2.ImageResizer, size: int
) -> Iterator[object]:
    keys = [f"image/object/bbox/{corner}" for corner in decoder.CORNERS]
    features = {key: tf2.io.FixedLenSequenceFeature([], tf2.float32, True) for key in keys}
    features["image/encoded"] = tf2.io.FixedLenFeature([], tf2.string)

    def prepared(record: tf2.Tensor) -> tf2.Tensor:
        parsed = tf2.io.parse_single_example(record, features)
        image = tf2.image.random_flip_left_right(tf2.io.decode_jpeg(parsed["image/encoded"], 3))
        boxes = tf2.stack([parsed[key] for key in keys], axis=1)[None]
        corner, window, _ = tf2.image.sample_distorted_bounding_box(
            tf2.shape(image), boxes, 0, 0.5, (0.5, 2), (0.1, 1), use_image_if_no_bounding_boxes=True
        )
        return resizers.resize(tf2.slice(image, corner, window)[None], resizer)[0][0]

    yield from tf2.data.TFRecordDataset(paths).repeat().map(prepared).padded_batch(size)


def timed(batches: Iterator[object], size: int) -> tuple[str, str]:
    """Returns the milliseconds of CPU time an image, and the images a second."""
    next(batches)
    count, cpu, wall = IMAGES // size, time.process_time(), time.monotonic()
    for _ in range(count):
        next(batches)
    cpu, wall = time.process_time() - cpu, time.monotonic() - wall
    return f"{1000 * cpu / (count * size):.2f}", f"{count * size / wall:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", nargs="?", default="ssdlite_mobilenet_v3_large")
    name, findings = parser.parse_args().name, Findings()
    pipeline = loader.examine(Source(name), findings, watched=measuring.config_text(name).encode())
    source, config = sources.training_set(pipeline, findings), pipeline.message.train_config
    findings.report()
    assert source is not None
    size = config.batch_size
    ours = TrainingBatches(pipeline.detector, config, RecordDataset(source), size)
    theirs = by_tf_data(source.paths, pipeline.detector.image_resizer, size)
    rows = [("tf.data", 1, *timed(theirs, size))]
    most = ours.threads(os.cpu_count() or 1)
    for threads in sorted({min(2**power, most) for power in range(7)}):
        make = functools.partial(ours.after, 0)
        with contextlib.closing(prefetch(make, itertools.count(), threads)) as batches:
            rows.append(("ours", threads, *timed(batches, size)))
    print(console.table(("pipeline", "threads", "CPU ms an image", "images a second"), rows))


if __name__ == "__main__":
    main()
