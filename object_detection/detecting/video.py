"""Reads frames from a video or a camera, and writes a video, one frame in memory at a time."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

import cv2

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError, RunError
from object_detection.storage import files

_USUAL_RATE, _HIGHEST_RATE = 30.0, 1000


def _copy(source: str, target: str) -> None:
    with files.opened(source) as reader, files.opened(target, "wb") as writer:
        shutil.copyfileobj(reader, writer)


def _local_name(stack: contextlib.ExitStack, path: str) -> str:
    """Returns a name that OpenCV takes for a file, and never for an address."""
    if not files.is_remote(path):
        return os.path.abspath(path)
    return os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), files.base_name(path))


@dataclass(frozen=True)
class Video:
    """An open video or camera."""

    frames: Iterator[Array]
    """Upright [height, width, 3] RGB frames."""
    size: tuple[int, int]
    """The frames' width and height."""
    rate: float
    """Frames a second."""
    length: int | None
    """The number of frames that a file's header promises."""


def _frames(capture: cv2.VideoCapture, first: Array) -> Iterator[Array]:
    is_read, frame = True, first
    while is_read:
        yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        is_read, frame = capture.read()


@contextlib.contextmanager
def reading(source: str | int) -> Iterator[Video]:
    """Opens a file, or the camera with this number."""
    with contextlib.ExitStack() as stack:
        if isinstance(source, int):
            capture = cv2.VideoCapture(source)
            failure = (
                f"Camera {source} gives no pictures. Try another number (the first is 0), close "
                "other programs that use it, and allow this one to use the camera."
            )
        else:
            local = _local_name(stack, source)
            if files.is_remote(source):
                _copy(source, local)
            capture = cv2.VideoCapture(local)
            failure = (
                f"{source}: the video does not decode: it is damaged or cut off, or in an unknown "
                "format. Copy it again, or save it as MP4 with H.264."
            )
        stack.callback(capture.release)
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Phones store upright videos on their side.
        is_read, first = capture.read()
        if not is_read:
            raise InputError(failure)
        rate, length = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        yield Video(
            _frames(capture, first),
            (first.shape[1], first.shape[0]),
            rate if 0 < rate <= _HIGHEST_RATE else _USUAL_RATE,
            int(length) if length > 0 and not isinstance(source, int) else None,
        )


class Writer:
    """Writes an MP4 of the first frame's size, which is whole once it is closed."""

    def __init__(self, path: str, rate: float, size: tuple[int, int]) -> None:
        self._stack, self._rate, self._written = contextlib.ExitStack(), rate, 0
        self._size = (size[0] + size[0] % 2, size[1] + size[1] % 2)  # The codec needs even sides.
        local = _local_name(self._stack, path)
        self._writer = cv2.VideoWriter(local, cv2.VideoWriter.fourcc(*"mp4v"), rate, self._size)
        if not self._writer.isOpened():
            self._stack.close()
            raise RunError(
                f"{path}: OpenCV cannot write a video of {size[0]} x {size[1]} here. Close any "
                "player that has the file open, or give another --output_dir."
            )
        if files.is_remote(path):
            self._stack.callback(_copy, local, path)
        self._stack.callback(self._writer.release)

    def write(self, frame: Array, until: float = 0) -> None:
        """Writes an RGB frame, and repeats it until the video is `until` seconds long."""
        frame = cv2.cvtColor(cv2.resize(frame, self._size), cv2.COLOR_RGB2BGR)
        for _ in range(max(1, round(until * self._rate) - self._written)):
            self._writer.write(frame)
            self._written += 1

    def close(self) -> None:
        self._stack.close()
