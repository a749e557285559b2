"""Says what fills an event file, and rewrites it with every scalar and the last of the rest."""

from __future__ import annotations

import collections
import contextlib
import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import psutil
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.storage import atomic, files, tfrecord

SCALARS = "scalars"
GRAPHS = "graphs"
OTHER = "other"
_ONLY_THE_LAST = ("images", "histograms", "audio")
_KINDS = {"simple_value": SCALARS, "image": "images", "histo": "histograms", "audio": "audio"}
_GRAPH_FIELDS = ("graph_def", "meta_graph_def")
_SETTLING_SECONDS = 1.0


class StillWritten(Exception):
    """An event file that another program is writing."""


@dataclass
class Survey:
    path: str
    size: int
    bytes_by_kind: collections.Counter[str] = field(default_factory=collections.Counter)
    last: dict[str, tuple[int, int]] = field(default_factory=dict)
    """For each tag of which only the last value stays, its record's number and size."""
    kinds: dict[str, str] = field(default_factory=dict)
    """TF2 says what a tag is only in its first value."""
    torn: bool = False
    started: float = field(default_factory=time.monotonic)

    @property
    def droppable(self) -> int:
        heavy = sum(self.bytes_by_kind[kind] for kind in (*_ONLY_THE_LAST, GRAPHS))
        return heavy - sum(size for _, size in self.last.values())

    def kind(self, value: Summary.Value) -> str:
        plugin = value.metadata.plugin_data.plugin_name
        if plugin in (SCALARS, *_ONLY_THE_LAST):
            self.kinds[value.tag] = plugin
        return _KINDS.get(value.WhichOneof("value")) or self.kinds.get(value.tag, OTHER)


def _events(survey: Survey, label: str) -> Iterator[tuple[int, Event, bytes]]:
    position, name = 0, files.base_name(survey.path)
    with (
        files.opened(survey.path) as file,
        console.progress(f"{label} {name}", survey.size, console.size) as show,
    ):
        try:
            for number, data in enumerate(tfrecord.read_all(file)):
                event = Event.FromString(data)
                if not number and not event.wall_time and not event.WhichOneof("what"):
                    raise DecodeError
                yield number, event, data
                position += len(data) + tfrecord.FRAME_BYTES
                show(position)
        except (tfrecord.CutOff, tfrecord.Damaged, DecodeError) as error:
            # A power cut can leave the last record unfinished, or zeros in its place.
            rest = iter(lambda: file.read(2**20), b"")
            at_end = isinstance(error, tfrecord.CutOff) or not any(map(any, rest))
            if not position:
                raise InputError(
                    f"{survey.path}: this is not an event file. It is left alone."
                ) from None
            if not at_end:
                raise InputError(
                    f"{survey.path}: damaged at byte {position}, and rewriting it would lose the "
                    "scalars after that. It is left alone; restore it from a backup, or delete it."
                ) from None
            survey.torn = True


def survey(path: str) -> Survey:
    found = Survey(path, files.size(path))
    for number, event, data in _events(found, "Reading"):
        what = event.WhichOneof("what")
        if what != "summary":
            found.bytes_by_kind[GRAPHS if what in _GRAPH_FIELDS else OTHER] += len(data)
        for value in event.summary.value:
            kind, size = found.kind(value), value.ByteSize()
            found.bytes_by_kind[kind] += size
            if kind in _ONLY_THE_LAST:
                found.last[value.tag] = (number, size)
    return found


def _has_writer(path: str) -> bool:
    """Whether a process has the file open for writing, as far as Linux tells."""
    real = os.path.realpath(path)
    for process in psutil.process_iter() if psutil.LINUX and not files.is_remote(path) else ():
        with contextlib.suppress(psutil.Error, OSError):
            if any(file.path == real and file.mode != "r" for file in process.open_files()):
                return True
    return False


def _check_at_rest(found: Survey) -> None:
    time.sleep(max(found.started + _SETTLING_SECONDS - time.monotonic(), 0))
    if files.size(found.path) != found.size or _has_writer(found.path):
        raise StillWritten


def _clear_leftovers(folder: str) -> None:
    for name in files.names(folder):
        match = re.fullmatch(r"\.shrinking\.(\d+)\.partial", name)
        if match and not psutil.pid_exists(int(match[1])):
            files.remove(files.join(folder, name))


def rewrite(found: Survey) -> int:
    """Replaces the file by one without what can be dropped, and returns the new size."""
    _check_at_rest(found)
    _clear_leftovers(files.parent(found.path))
    with atomic.replacing(found.path, label="shrinking") as temporary:
        with files.opened(temporary, "wb") as output:
            for number, event, data in _events(found, "Rewriting"):
                values = event.summary.value
                kept = [value for value in values if _stays(found, number, value)]
                if kept:
                    output.write(tfrecord.frame(_with_only(event, kept, found)))
                elif not values and event.WhichOneof("what") not in _GRAPH_FIELDS:
                    output.write(tfrecord.frame(data))
        _check_at_rest(found)
    return files.size(found.path)


def _stays(found: Survey, number: int, value: Summary.Value) -> bool:
    return (
        found.kind(value) not in _ONLY_THE_LAST or found.last.get(value.tag, (number,))[0] == number
    )


def _with_only(event: Event, values: list[Summary.Value], found: Survey) -> bytes:
    for value in values:
        if found.kinds.get(value.tag) in _ONLY_THE_LAST:  # The value that said so is dropped.
            value.metadata.plugin_data.plugin_name = found.kinds[value.tag]
    shorter = Event(wall_time=event.wall_time, step=event.step, summary=Summary(value=values))
    return bytes(shorter.SerializeToString())
