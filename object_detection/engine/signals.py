"""Ctrl-C and the other signals, which make a run save before it ends."""

from __future__ import annotations

import contextlib
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent import futures

from object_detection.common import console
from object_detection.common.errors import RunError

_HANG_UP = 1
_WINDOWS_CLOSE_EVENTS = (2, 5, 6)
"""The console is closed, the user logs off, or Windows shuts down."""


class Stopped(RunError):
    """The end of a run that a signal has stopped, and that has saved."""

    def __init__(self, number: int, text: str) -> None:
        super().__init__(text)
        self.exit_code = 128 + number


class StopRequest:
    """A signal, remembered until the trainer can act on it.

    `stop_at_once` gets a signal that comes when there is nothing to save, and a second Ctrl-C.
    """

    def __init__(self, stop_at_once: Callable[[int], None]) -> None:
        self.signal = 0
        self._stop_at_once = stop_at_once
        self._nothing_to_save = threading.Event()
        self._nothing_to_save.set()

    @contextlib.contextmanager
    def deferred(self) -> Iterator[None]:
        """Makes the first signal only set `signal`, within the context."""
        self._nothing_to_save.clear()
        try:
            yield
        finally:
            self._nothing_to_save.set()

    def receive(self, number: int, frame: object = None) -> None:
        # Supervisors such as `timeout` send one SIGTERM twice, so only Ctrl-C can be impatient.
        if self._nothing_to_save.is_set() or (self.signal and number == signal.SIGINT):
            self._stop_at_once(number)
        elif not self.signal:
            self.signal = number
            console.say_at_once("Finishing this step and saving. Ctrl-C again stops at once.")

    def receive_console_event(self, event: int) -> bool:
        """Asks for a stop when Windows closes the console, and waits, as the process ends next."""
        if event in _WINDOWS_CLOSE_EVENTS:
            self.signal = self.signal or _HANG_UP
            self._nothing_to_save.wait()
        return event in _WINDOWS_CLOSE_EVENTS

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Handles the signals inside it. Only the main thread can, so others do nothing."""
        with contextlib.ExitStack() as stack:
            is_main = threading.current_thread() is threading.main_thread()
            for number in _stop_signals() if is_main else ():
                stack.callback(signal.signal, number, signal.signal(number, self.receive))
            if sys.platform == "win32":
                import ctypes

                handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(
                    self.receive_console_event
                )
                ctypes.windll.kernel32.SetConsoleCtrlHandler(handler, True)
                stack.callback(ctypes.windll.kernel32.SetConsoleCtrlHandler, handler, False)
            yield


def _stop_signals() -> list[int]:
    """Leaves out a closed terminal under nohup, and any signal that C code handles."""
    if sys.platform == "win32":
        other = signal.SIGBREAK
    else:
        other = signal.SIGHUP
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(other) != signal.SIG_IGN:
        numbers.append(other)
    return [number for number in numbers if signal.getsignal(number) is not None]


def _exit(number: int) -> None:
    console.say_at_once("Stopped. The checkpoints that were saved are safe.", last=True)
    os._exit(128 + number)


def run_as_command(work: Callable[[StopRequest], object]) -> None:
    """Gives the work a thread of its own, so that a second Ctrl-C is heard inside a long step."""
    request = StopRequest(_exit)
    with request.listening(), futures.ThreadPoolExecutor(1, "training") as thread:
        done = thread.submit(work, request)
        while not done.done():  # Windows does not interrupt a wait.
            futures.wait([done], timeout=0.1)
    done.result()


def _interrupt(number: int) -> None:
    raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)


def run_in_program(work: Callable[[StopRequest], object]) -> None:
    """Runs the work on this thread, and raises KeyboardInterrupt after a save on Ctrl-C."""
    request = StopRequest(_interrupt)
    try:
        with request.listening():
            work(request)
    except Stopped as stopped:
        console.log.info(str(stopped))
    if request.signal:
        _interrupt(request.signal)
