"""Writes a folder's event files. Any of them may be deleted at any time."""

from __future__ import annotations

import contextlib
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from object_detection.common import console
from object_detection.common.console import log
from object_detection.runs.event_files import events
from object_detection.runs.event_files.manifest import Manifest
from object_detection.runs.history import Event
from object_detection.storage import atomic, files

MEDIA = "media"
GRAPH = "graph"
_LEFTOVER = re.compile(r"\.(scalars|(eval_)?event_files\.json)\.\d+\.partial")
_SEGMENTS = 8
_LARGEST_SEGMENT = 10e6


class EventWriter:
    """Writer of the scalars and media below one folder, with the media kept to a budget.

    `recorded(subfolder)` returns the history events whose metrics belong in that subfolder.
    """

    def __init__(
        self, manifest: Manifest, recorded: Callable[[str], list[Event]], media_bytes: float
    ) -> None:
        self.media_bytes = media_bytes
        self.may_trim: Callable[[], bool] = lambda: True
        """Says whether the budget is still the user's wish."""
        self._root = files.parent(manifest.path)
        self._manifest = manifest
        self._recorded = recorded
        self._open_scalars: set[str] = set()
        self._out_of_order: set[str] = set()
        self._open_segments: dict[str, tuple[str, int]] = {}
        self._lock = threading.RLock()
        self._failing = self._warned_of_budget = False
        self._schedule = files.AppendSchedule(self._root)
        self._waiting: dict[str, list[tuple[int, bytes]]] = {}

    def _path(self, *parts: str) -> str:
        return files.join(self._root, *filter(None, parts))

    @contextlib.contextmanager
    def _or_warn(self, repair: Callable[[], object] = lambda: None) -> Iterator[None]:
        with self._lock:
            try:
                yield
                self._failing = False
            except OSError as error:
                repair()
                if not self._failing:
                    log.warning(
                        f"{self._root}: cannot write TensorBoard's files: {files.reason(error)}. "
                        "The curves will be filled in when that is possible again."
                    )
                self._failing = True

    def _new_name(self, inner: str, used: Sequence[str]) -> str:
        files.make_folder(self._path(inner))
        return events.next_name([*files.names(self._path(inner)), *used])

    def _new_scalars(self, inner: str, first_step: int, content: bytes, whole: bool) -> None:
        earlier = self._manifest.scalars.get(inner, [])
        name = self._new_name(inner, earlier)
        for leftover in filter(_LEFTOVER.fullmatch, files.names(self._path(inner))):
            files.remove(self._path(inner, leftover))
        with atomic.replacing(self._path(inner, name), label="scalars") as temporary:
            files.write(temporary, events.header(first_step) + content)
        self._manifest.scalars[inner] = [name] if whole else [*earlier, name]
        self._open_scalars.add(inner)
        self._manifest.write()
        for superseded in earlier if whole else ():
            with contextlib.suppress(PermissionError):  # On Windows, TensorBoard may hold it.
                files.remove(self._path(inner, superseded))

    def _is_whole(self, inner: str) -> bool:
        names = self._manifest.scalars.get(inner)
        return bool(names) and set(names or ()) <= set(files.names(self._path(inner)))

    def _refill(self, inner: str, even_if_empty: bool = False) -> None:
        by_step = {event["step"]: event for event in self._recorded(inner)}
        content = b"".join(
            events.scalars(step, by_step[step]["metrics"], by_step[step]["time"])
            for step in sorted(by_step)
        )
        self._waiting.pop(inner, None)
        if by_step or even_if_empty:
            self._new_scalars(inner, min(by_step, default=0), content, whole=True)

    def _spoil(self, inner: str) -> None:
        """Marks a file that may end in half a record, so that the next write starts a new one."""
        self._manifest.scalars[inner] = []

    def resume(self, step: int, goes_back: bool) -> None:
        """Takes what was drawn after `step` off the curves.

        TensorBoard's default loader ignores a file's note to forget earlier steps, so a run that
        goes back writes its curves afresh.
        """
        for inner in list(self._manifest.scalars) if goes_back else ():
            with self._or_warn(lambda inner=inner: self._spoil(inner)):  # type: ignore[misc]
                self._refill(inner, even_if_empty=True)
        self.mend()
        for inner in self._manifest.scalars.keys() - self._open_scalars:
            with self._or_warn(lambda inner=inner: self._spoil(inner)):  # type: ignore[misc]
                self._new_scalars(inner, step + 1, b"", whole=False)

    def mend(self) -> None:
        """Writes again the curves whose files were deleted."""
        with self._or_warn():
            for inner in list(self._manifest.scalars):
                if not self._is_whole(inner):
                    self._refill(inner)

    def scalars(
        self, inner: str, step: int, metrics: Mapping[str, float | None], in_order: bool = True
    ) -> None:
        """Adds metrics that are in the history. `in_order` says that no later step is there."""
        with self._lock:
            self._waiting.setdefault(inner, []).append(
                (step, events.scalars(step, metrics, time.time()))
            )
            if not in_order:
                self._out_of_order.add(inner)
        if not self._out_of_order:  # That takes the whole file, so it waits for `flush`.
            self.flush_if_due()

    def flush_if_due(self) -> None:
        if self._waiting and self._schedule.is_due():
            self.flush()

    def flush(self) -> None:
        """Writes the scalars that are waiting, and the curves whose files were deleted."""
        for inner in list(self._waiting):
            with self._or_warn(lambda inner=inner: self._spoil(inner)):  # type: ignore[misc]
                waiting = self._waiting.pop(inner)
                content = b"".join(record for _, record in waiting)
                if inner in self._out_of_order or not self._is_whole(inner):
                    self._refill(inner)
                    self._out_of_order.discard(inner)
                elif inner in self._open_scalars:
                    self._append(self._path(inner, self._manifest.scalars[inner][-1]), content)
                else:
                    self._new_scalars(inner, waiting[0][0], content, whole=False)
            if self._failing:
                return
        self.mend()

    @staticmethod
    def _append(path: str, content: bytes) -> None:
        before = files.size(path)
        files.append(path, content)
        if files.size(path) < before + len(content):  # Deleted in between: it has no header.
            files.remove(path)
            raise FileNotFoundError(path)

    def media(self, inner: str, step: int, records: Sequence[bytes]) -> None:
        """Writes one step's images or histograms, which stay together in one segment."""
        inner = f"{inner}/{MEDIA}".lstrip("/")
        header, content = events.header(step), b""
        for count, record in enumerate(records):
            if 0 < self.media_bytes < len(header) + len(content) + len(record):
                self._warn_of_budget(count, len(records))
                break
            content += record
        if not content:
            return
        with self._or_warn(lambda: self._open_segments.pop(inner, None)):
            sizes = self._trim(len(header) + len(content))
            segment, last_step = self._open_segments.get(inner, ("", step))
            largest = min(self.media_bytes / _SEGMENTS or _LARGEST_SEGMENT, _LARGEST_SEGMENT)
            fits = segment in sizes and sizes[segment] + len(content) <= largest
            if fits and last_step < step and not files.is_remote(self._root):
                self._append(self._path(segment), content)
            else:
                segment = f"{inner}/{self._new_name(inner, [files.base_name(segment)])}"
                self._manifest.media.append(segment)
                self._manifest.write()
                files.write(self._path(segment), header + content)
            self._open_segments[inner] = (segment, step)

    def _warn_of_budget(self, fit: int, wanted: int) -> None:
        if not self._warned_of_budget:
            log.warning(
                f"Only {fit} of one step's {wanted} pictures or histograms fit in "
                f"max_event_disk_mb ({console.size(self.media_bytes)}). Raise it to see the rest."
            )
        self._warned_of_budget = True

    def _sizes(self) -> dict[str, int]:
        sizes = {}
        for segment in self._manifest.media:
            with contextlib.suppress(FileNotFoundError):
                sizes[segment] = files.size(self._path(segment))
        return sizes

    def _trim(self, room: int) -> dict[str, int]:
        """Drops the oldest segments until `room` more bytes fit. Returns the sizes of the rest."""
        sizes = self._sizes()
        for segment in list(sizes):
            if not (0 < self.media_bytes < sum(sizes.values()) + room and self.may_trim()):
                break
            with contextlib.suppress(PermissionError):  # On Windows, TensorBoard may hold it.
                files.remove(self._path(segment))
                del sizes[segment]
        self._manifest.media = list(sizes)
        return sizes

    def set_budget(self, media_bytes: float) -> None:
        self.media_bytes = media_bytes
        with self._or_warn():
            self._trim(0)

    def drop_media(self) -> bool:
        """Frees the disk for a checkpoint. Says whether there was anything to drop."""
        with self._lock:
            segments = self._sizes()
            for segment in segments:
                with contextlib.suppress(OSError):
                    files.remove(self._path(segment))
        return bool(segments)

    def graph(self, name: str, text: Callable[[], str], graph_def: Callable[[], bytes]) -> None:
        """Writes the graph as text and for TensorBoard, once for each folder."""
        with self._or_warn():
            if not files.exists(self._path(name)):
                content = events.header(0) + events.graph(graph_def())
                files.write(self._path(GRAPH, self._new_name(GRAPH, [])), content)
                atomic.write_atomically(self._path(name), text().encode())
