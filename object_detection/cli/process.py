"""What a command needs of the process that it owns: sound streams, and an orderly SIGTERM."""

from __future__ import annotations

import contextlib
import io
import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator


class Terminated(KeyboardInterrupt):
    """SIGTERM as an exception, so that half-written files are removed as after Ctrl-C."""


def say(text: str) -> None:
    """Prints a result. A reader that has gone, as after `| head`, does not stop the work."""
    try:
        print(text, flush=True)
    except OSError as error:
        _discard(sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError) and os.name != "nt":  # Windows says EINVAL.
            raise


def _discard(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_RDWR)
    if null != descriptor:
        os.dup2(null, descriptor)
        os.close(null)


def _terminate(number: int, frame: object) -> None:
    signal.signal(number, signal.SIG_IGN)  # Supervisors such as `timeout` send it twice.
    raise Terminated


@contextlib.contextmanager
def owned() -> Iterator[None]:
    """Sets the process up for a command, and puts back what can be put back."""
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:  # The next file to be opened would get this number, and any stray output.
            _discard(descriptor)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Windows pipes cannot take every name.
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, _terminate))
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module=r"(tensorflow|tf_slim|google\.protobuf|PIL)\b")
        logging.getLogger("tensorflow").addFilter(_is_error)
        stack.callback(logging.getLogger("tensorflow").removeFilter, _is_error)
        stack.callback(_flush_or_discard)
        yield


def _is_error(record: logging.LogRecord) -> bool:
    return record.levelno >= logging.ERROR


def _flush_or_discard() -> None:
    """Flushes a stream, or discards it if its pipe is closed, which keeps the exit code."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            _discard(stream.fileno())
