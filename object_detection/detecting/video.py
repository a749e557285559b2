"""Reads frames from a video or a camera, and writes H.264 with the source's timing and sound."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import av
import numpy as np

from object_detection.common.arrays import Array
from object_detection.common.console import counted, log
from object_detection.common.errors import InputError, RunError
from object_detection.storage import files

_USUAL_RATE, _HIGHEST_RATE = Fraction(30), 1000
_TICK = Fraction(1, 90_000)
_BT709 = 1
"""FFmpeg's number for the colour matrix and primaries that players assume of HD video."""


@dataclass(frozen=True)
class Frame:
    number: int
    seconds: float
    pixels: Callable[[], Array]
    """Returns the frame upright, as [height, width, 3] RGB. Any thread may call it."""


@dataclass(frozen=True)
class Video:
    """An open video or camera."""

    frames: Iterator[Frame]
    rate: Fraction
    """Frames a second, on average."""
    length: int | None = None
    """The number of frames that a file's header promises."""
    file: str | None = None
    """A local path of the video, for its sound."""
    pixel_aspect: Fraction = Fraction(1)
    """The width of an upright frame's pixel, relative to its height."""


def _copy(source: str, target: str) -> None:
    with files.opened(source) as reader, files.opened(target, "wb") as writer:
        shutil.copyfileobj(reader, writer)


def _local_name(stack: contextlib.ExitStack, path: str) -> str:
    """Returns a name that FFmpeg takes for a file, and never for an address."""
    if not files.is_remote(path):
        return os.path.abspath(path)
    return os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), files.base_name(path))


def _opened(file: str) -> Any:
    # A playlist that is named like a video must not make us fetch what it lists.
    return av.open(file, container_options={"protocol_whitelist": "file"}, metadata_errors="ignore")


def _start(container: Any) -> float:
    return float((container.start_time or 0) / av.time_base)


def _decoded(container: Any, stream: Any, errors: list[Exception]) -> Iterator[Any]:
    """Yields a stream's frames. As players do, it skips what is damaged."""
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError as error:
                errors.append(error.with_traceback(None))
    except av.FFmpegError as error:
        errors.append(error)


def _quarter_turns(frame: Any) -> int:
    """Returns how a player turns the frame, anticlockwise. Phones store videos on their side."""
    return int(round(frame.rotation / 90) % 4)


def _upright(frame: Any) -> Callable[[], Array]:
    turns = _quarter_turns(frame)
    return lambda: np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), turns))


def _timed(frames: Iterator[Any], start: float, rate: Fraction) -> Iterator[Frame]:
    seconds = float(-1 / rate)
    for number, frame in enumerate(frames):
        is_timed = frame.time is not None and frame.time - start > seconds
        seconds = max(frame.time - start if is_timed else seconds + 1 / rate, 0)
        yield Frame(number, seconds, _upright(frame))


@contextlib.contextmanager
def reading(path: str) -> Iterator[Video]:
    """Opens a video file, and warns at the end if parts of it were damaged."""
    errors: list[Exception] = []
    with contextlib.ExitStack() as stack:
        file = _local_name(stack, path)
        if files.is_remote(path):
            _copy(path, file)
        try:
            container = stack.enter_context(_opened(file))
            stream = container.streams.best("video") or container.streams.video[0]
            stream.thread_type = "AUTO"
            frames = _decoded(container, stream, errors)
            first = next(frames)
        except (av.FFmpegError, LookupError, AttributeError, StopIteration):
            raise InputError(
                f"{path}: the video does not decode: it is damaged or cut off, or in an unknown "
                "format. Copy it again, or save it as MP4 with H.264."
            ) from None
        rate = Fraction(stream.average_rate or stream.guessed_rate or 0).limit_denominator(1001)
        rate = rate if 0 < rate <= _HIGHEST_RATE else _USUAL_RATE
        aspect = Fraction(stream.sample_aspect_ratio or 1) ** (-1) ** _quarter_turns(first)
        length = stream.frames or round((container.duration or 0) / av.time_base * rate)
        timed = _timed(itertools.chain([first], frames), _start(container), rate)
        yield Video(timed, rate, length or None, file, aspect)
    if errors:
        log.warning(f"{path}: left out {counted(len(errors), 'damaged piece')} of the video.")


@contextlib.contextmanager
def recording(number: int) -> Iterator[Video]:
    """Opens a camera. Its frames have the times at which they were taken."""
    import cv2

    def frames(pixels: Array) -> Iterator[Frame]:
        started = time.monotonic()
        for count in itertools.count():
            yield Frame(count, time.monotonic() - started, pixels[:, :, ::-1].copy)
            is_read, pixels = capture.read()
            if not is_read:
                return

    capture = cv2.VideoCapture(number)
    try:
        is_read, first = capture.read()
        if not is_read:
            raise InputError(
                f"Camera {number} gives no pictures. Try another number (the first is 0), close "
                "other programs that use it, and allow this one to use the camera."
            )
        rate = capture.get(cv2.CAP_PROP_FPS)
        yield Video(
            frames(first), Fraction(round(rate)) if 1 <= rate <= _HIGHEST_RATE else _USUAL_RATE
        )
    finally:
        capture.release()


class _Sound:
    """The source's sound, encoded again as AAC, which every player of MP4 has."""

    def __init__(self, source: Any, output: Any) -> None:
        self._output, self._start = output, _start(source)
        self._stream = output.add_stream("aac", rate=48_000, layout="stereo")
        self._frames = _decoded(source, source.streams.best("audio"), [])
        self._resampler = av.AudioResampler("fltp", "stereo", 48_000)
        self._samples: int | None = None

    def copy(self, until: float) -> None:
        """Writes the sound up to a time in the video."""
        while (self._samples or 0) < until * 48_000 and (frame := next(self._frames, None)):
            due = max(round(((frame.time or 0) - self._start) * 48_000), 0)
            # Times that jitter would click, so only a real gap moves the sound on.
            if self._samples is None or due > self._samples + 4800:
                self._samples = due
            frame.pts = None
            try:
                pieces = self._resampler.resample(frame)
            except ValueError:  # The format has changed, as between two television programmes.
                self._resampler = av.AudioResampler("fltp", "stereo", 48_000)
                pieces = self._resampler.resample(frame)
            for piece in pieces:
                piece.pts, piece.time_base = self._samples, Fraction(1, 48_000)
                self._samples += piece.samples
                self._output.mux(self._stream.encode(piece))

    def flush(self) -> None:
        self._output.mux(self._stream.encode(None))


class Writer:
    """Writes an MP4 that browsers play, at the first frame's size. It is whole once closed."""

    def __init__(self, path: str, source: Video, stride: int = 1) -> None:
        self._path, self._source, self._rate = path, source, source.rate / stride
        self._stack, self._ticks = contextlib.ExitStack(), -1
        self._output: Any = None
        self._sound: _Sound | None = None

    def _open(self, width: int, height: int) -> None:
        local = _local_name(self._stack, self._path)
        if files.is_remote(self._path):
            self._stack.callback(_copy, local, self._path)
        # With its index first, a browser can play the file while it loads.
        output = av.open(local, "w", "mp4", container_options={"movflags": "+faststart"})
        self._output = self._stack.enter_context(output)
        # Frames that are stored out of order would give a video of uneven times a wrong length.
        options = {"preset": "veryfast", "crf": "21", "bf": "0"}
        self._stream = self._output.add_stream("libx264", self._rate, options)
        codec = self._stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2  # It needs even sides.
        codec.pix_fmt, codec.time_base = "yuv420p", _TICK
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.sample_aspect_ratio = self._source.pixel_aspect
        if self._source.file:
            source = self._stack.enter_context(_opened(self._source.file))
            if (audio := source.streams.best("audio")) and audio.codec_context:
                self._sound = _Sound(source, self._output)
        self._output.start_encoding()

    def write(self, pixels: Array, seconds: float) -> None:
        """Adds an RGB frame, which is shown from `seconds` on."""
        try:
            if self._output is None:
                self._open(pixels.shape[1], pixels.shape[0])
            frame = av.VideoFrame.from_ndarray(pixels, "rgb24").reformat(
                self._stream.width, self._stream.height, "yuv420p", dst_colorspace="ITU709"
            )
            ticks = max(round(seconds / _TICK), self._ticks + 1)
            frame.pts, frame.time_base = ticks, _TICK
            self._mux(self._stream.encode(frame))
            self._ticks = ticks
            if self._sound:
                self._sound.copy(until=seconds + 1 / self._rate)
        except av.FFmpegError as error:
            raise RunError(
                f"{self._path}: the video cannot be written: {error.strerror}. Close any player "
                "that has it open, free some disk space, or give --nodraw."
            ) from None

    def _mux(self, packets: list[Any]) -> None:
        for packet in packets:
            packet.duration = round(1 / self._rate / _TICK)  # Only the last frame's counts.
            self._output.mux(packet)

    def close(self) -> None:
        with self._stack:
            if self._ticks >= 0:
                self._mux(self._stream.encode(None))
                if self._sound:
                    self._sound.flush()
