"""The records in TensorBoard's event files."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary

from object_detection.storage import files, tfrecord

_BUCKETS = 30


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    width: int
    height: int


def record(step: int, values: Iterable[Summary.Value], when: float | None = None) -> bytes:
    event = Event(wall_time=when or time.time(), step=step, summary=Summary(value=values))
    return tfrecord.frame(event.SerializeToString())


def scalars(step: int, metrics: Mapping[str, float | None], when: float) -> bytes:
    numbers = {tag: np.nan if value is None else value for tag, value in metrics.items()}
    return record(step, (Summary.Value(tag=t, simple_value=v) for t, v in numbers.items()), when)


def image(step: int, tag: str, picture: Picture) -> bytes:
    content = Summary.Image(
        height=picture.height, width=picture.width, colorspace=3, encoded_image_string=picture.jpeg
    )
    return record(step, [Summary.Value(tag=tag, image=content)])


def histogram(step: int, tag: str, values: NDArray[np.float32]) -> bytes:
    numbers = values[np.isfinite(values)].astype(np.float64)
    counts, edges = np.histogram(numbers, _BUCKETS)
    content = {
        "min": edges[0],
        "max": edges[-1],
        "num": numbers.size,
        "sum": numbers.sum(),
        "sum_squares": np.square(numbers).sum(),
        "bucket_limit": edges[1:].tolist(),
        "bucket": counts.tolist(),
    }
    return record(step, [Summary.Value(tag=tag, histo=content)])


def graph(graph_def: bytes) -> bytes:
    return tfrecord.frame(Event(wall_time=time.time(), graph_def=graph_def).SerializeToString())


def header(first_step: int) -> bytes:
    """Tells TensorBoard to forget what earlier files said from `first_step` on."""
    version = Event(wall_time=time.time(), file_version="brain.Event:2")
    start = Event(
        wall_time=time.time(), step=first_step, session_log=SessionLog(status=SessionLog.START)
    )
    return b"".join(tfrecord.frame(event.SerializeToString()) for event in (version, start))


def next_name(taken: Iterable[str]) -> str:
    """Returns a name that sorts after all those taken, also if the clock has gone back."""
    stamps = (re.match(r"events\.out\.tfevents\.(\d{10})", name) for name in taken)
    last = max((int(stamp[1]) for stamp in stamps if stamp), default=0)
    return f"events.out.tfevents.{max(int(time.time()), last + 1)}.object-detection"


def read(path: str) -> Iterator[Event]:
    """Yields as much of a file as is there and whole."""
    try:
        with files.opened(path) as file:
            yield from map(Event.FromString, tfrecord.read_all(file))
    except (FileNotFoundError, tfrecord.CutOff, tfrecord.Damaged, DecodeError):
        return
