"""Keeps a Ctrl-C from cutting a write in two."""

from __future__ import annotations

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def deferred() -> Iterator[None]:
    """Holds back Ctrl-C and SIGTERM until the body has ended."""
    arrived: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    handlers = {n: signal.signal(n, lambda number, _: arrived.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if arrived:
            signal.raise_signal(arrived[0])


@contextlib.contextmanager
def closing_stack() -> Iterator[contextlib.ExitStack]:
    """Yields a stack whose files are finished as usual, whatever ends the body."""
    stack = contextlib.ExitStack()
    try:
        yield stack
    finally:
        with deferred():
            stack.close()
