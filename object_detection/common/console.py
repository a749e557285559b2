"""What the user sees: log lines, tables and progress."""

from __future__ import annotations

import contextlib
import functools
import logging
import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TextIO, cast

if TYPE_CHECKING:
    from rich.progress import Progress

_CONTROL_CHARACTERS = {code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160))}
_CONTROL_BUT_NEWLINE = {code: text for code, text in _CONTROL_CHARACTERS.items() if code != 10}
_QUIET_SECONDS = 10


class _StandardError:
    """Standard error, on which a closed pipe, a lost terminal or a full disk is no failure."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream
        self.encoding = stream.encoding if stream else "utf-8"

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError, ValueError):
            if self._stream:
                self._stream.write(text)
                self._stream.flush()

    def flush(self) -> None:
        """Does nothing, because every write is flushed."""


class _Handler(logging.Handler):
    """A log handler that looks up sys.stderr for each line, since a progress bar replaces it."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "" if record.levelno < logging.WARNING else f"{record.levelname}: "
        line = prefix + record.getMessage().translate(_CONTROL_BUT_NEWLINE)
        _StandardError(sys.stderr).write(line + "\n")


log = logging.getLogger("object_detection")


class _Logging(contextlib.ContextDecorator):
    """Shows our log on stderr while any call of ours runs, and then leaves logging as it was.

    A handler or a level that the host program has given our logger is respected.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._calls = 0
        self._undo = contextlib.ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._calls += 1
            if self._calls > 1:
                return
            if log.level == logging.NOTSET:
                log.setLevel(logging.INFO)
                self._undo.callback(log.setLevel, logging.NOTSET)
            if not log.handlers:
                log.addHandler(handler := _Handler())
                self._undo.callback(log.removeHandler, handler)
                self._undo.callback(setattr, log, "propagate", log.propagate)
                log.propagate = False

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._calls -= 1
            if not self._calls:
                self._undo.close()


logged = _Logging()


def on_terminal() -> bool:
    try:
        return sys.__stderr__ is not None and sys.__stderr__.isatty()
    except ValueError:  # It has been closed.
        return False


def say_at_once(text: str, last: bool = False) -> None:
    """Takes no lock, for a signal handler. `last` brings back a cursor that a bar hid."""
    cursor = "\x1b[?25h" if last and on_terminal() and os.name != "nt" else ""
    room = "\n" if on_terminal() and not last else ""  # A bar of two lines redraws over one above.
    with contextlib.suppress(OSError):
        os.write(2, f"{cursor}\n{text}\n{room}".encode())


def listed(parts: Sequence[str], most: int = 20) -> str:
    """Joins phrases as in "a, b and c"."""
    parts = [*parts[:most], f"{len(parts) - most} more"] if len(parts) > most else parts
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B"


def duration(seconds: float) -> str:
    for unit, scale, start in (("days", 86400, 172800), ("h", 3600, 7200), ("min", 60, 120)):
        if seconds >= start:
            return f"{round(seconds / scale, 1):g} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


def counted(count: int, noun: str) -> str:
    plural = "" if count == 1 else "es" if noun.endswith(("s", "x")) else "s"
    return f"{count} {noun}{plural}"


def score(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def command(*words: str) -> str:
    """Returns one of our commands, quoted so that it can be pasted into this system's shell."""
    installed = shutil.which("object-detection")
    line = ["object-detection"] if installed else [sys.executable, "-m", "object_detection"]
    line += words
    return subprocess.list2cmdline(line) if os.name == "nt" else shlex.join(line)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Lays out plain columns, because rich takes many seconds for a run's 10,000 rows."""
    cells = [[str(cell).translate(_CONTROL_CHARACTERS) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


@functools.cache
def _bars() -> Progress:
    from rich import progress as columns
    from rich.console import Console

    return columns.Progress(
        columns.TextColumn("{task.description}", markup=False),
        columns.BarColumn(bar_width=10),
        columns.TextColumn("{task.fields[note]}", markup=False),
        console=Console(
            file=cast(TextIO, _StandardError(sys.__stderr__)), force_terminal=True, soft_wrap=True
        ),
        redirect_stdout=False,
        refresh_per_second=4,
        transient=True,
    )


@contextlib.contextmanager
def bar() -> Iterator[Callable[[str, float, float | None, str], None]]:
    """Keeps a bar at the foot of the terminal, and yields show(label, done, total, note)."""
    bars = _bars()
    task = bars.add_task("", note="", visible=False)
    bars.start()
    try:
        yield lambda label, done, total, note: bars.update(
            task, description=label, completed=done, total=total, note=note, visible=True
        )
    finally:
        bars.remove_task(task)
        if not bars.tasks:
            bars.stop()


@contextlib.contextmanager
def progress(
    label: str,
    total: float | None,
    unit: Callable[[float], str] = "{:.0f}".format,
    remark: Callable[[], str] = str,
) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the amount done. Off a terminal, logs a line every 10 s."""
    last_line = time.monotonic()
    first: tuple[float, float] | None = None

    def note(done: float) -> str:
        text = unit(done) if total is None else f"{unit(done)} of {unit(total)}"
        if total is not None and first and done > first[1]:
            pace = (time.monotonic() - first[0]) / (done - first[1])
            text += f", {duration(pace * max(total - done, 0))} left"
        return ", ".join(filter(None, (text, remark())))

    def log_line(done: float) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= _QUIET_SECONDS:
            last_line = time.monotonic()
            log.info(f"{label}: {note(done)}")

    with bar() if on_terminal() else contextlib.nullcontext() as show:

        def advance(done: float) -> None:
            nonlocal first
            first = first or (time.monotonic(), done)  # The first item also pays for starting up.
            if show:
                show(label, done, total, note(done))
            else:
                log_line(done)

        yield advance
