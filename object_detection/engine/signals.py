"""Ctrl-C and its kin.

Python handles signals only on the main thread and only between calls, so the work gets a thread of
its own. That way a second Ctrl-C is heard in the middle of a long step.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent import futures

from object_detection import console
from object_detection.errors import RunError


class Stopped(RunError):
    """The run was asked to stop, and has saved."""

    def __init__(self, number: int, text: str) -> None:
        super().__init__(text)
        self.exit_code = 128 + number


class Request:
    def __init__(self) -> None:
        self.signal = 0
        self._has_work_to_save = False

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """Inside it, the first signal only sets `signal`. Outside, it ends the process."""
        self._has_work_to_save = True
        try:
            yield
        finally:
            self._has_work_to_save = False

    def _receive(self, number: int, frame: object) -> None:
        # Supervisors such as `timeout` send one SIGTERM twice, so only Ctrl-C can be impatient.
        if not self._has_work_to_save or (self.signal and number == signal.SIGINT):
            console.say_at_once("Stopped. The checkpoints that were saved are safe.", last=True)
            os._exit(128 + number)
        if not self.signal:
            self.signal = number
            console.say_at_once("Finishing this step and saving. Ctrl-C again stops at once.")


def run(work: Callable[[Request], None]) -> None:
    request = Request()
    if threading.current_thread() is not threading.main_thread():
        return work(request)
    numbers = [signal.SIGINT, signal.SIGTERM]
    for name in ("SIGHUP", "SIGBREAK"):  # A closed terminal, unless under nohup; and Ctrl-Break.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            numbers.append(getattr(signal, name))
    earlier = {number: signal.signal(number, request._receive) for number in numbers}
    try:
        with futures.ThreadPoolExecutor(1, "training") as thread:
            done = thread.submit(work, request)
            while not done.done():  # Windows does not interrupt a wait.
                futures.wait([done], timeout=0.1)
        return done.result()
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
