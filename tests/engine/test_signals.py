"""Each way of asking a process to stop, with a stand-in for the trainer."""

import signal
import sys

import pytest

from tests import support

# Windows delivers a console event by running CtrlRoutine on a new thread.
WORK = """
import ctypes, os, signal, sys, threading, time
from object_detection.engine import signals

def send(number):
    if sys.platform == "win32":
        threading.Thread(target=ctypes.windll.kernelbase.CtrlRoutine, args=[number]).start()
    else:
        os.kill(os.getpid(), number)

def work(request):
    with request.deferred():
        for number in map(int, sys.argv[1:]):
            send(number)
            while not request.signal:
                time.sleep(0.01)
        time.sleep(600 if len(sys.argv) > 2 else 0.2)
        print("saved after", request.signal, flush=True)

signals.run_as_command(work)
"""
if sys.platform == "win32":
    CTRL_C = 0
    EVENTS = {"ctrl-c": (0, 2), "ctrl-break": (1, 21), "closed": (2, 1), "shutdown": (6, 1)}
else:
    CTRL_C = 2
    EVENTS = {"ctrl-c": (2, 2), "terminated": (15, 15), "closed": (1, 1)}


@pytest.mark.parametrize("event", EVENTS)
def test_the_work_is_saved_before_the_process_ends(launch, event):
    sent, seen = EVENTS[event]
    if sys.platform != "win32" and signal.getsignal(sent) == signal.SIG_IGN and sent == 1:
        pytest.skip("the tests run under nohup")
    launch("-c", WORK, sent).expect(f"saved after {seen}\n")


def test_a_second_ctrl_c_stops_at_once(launch):
    process = launch("-c", WORK, CTRL_C, CTRL_C)
    process.end(130)
    assert "saved after" not in process.text


@support.posix_only
def test_under_nohup_a_closed_terminal_is_ignored(launch):
    ignoring = "import signal; signal.signal(signal.SIGHUP, signal.SIG_IGN)\n"
    work = WORK.replace("with request.deferred():", "with request.deferred():\n        send(1)")
    launch("-c", ignoring + work, signal.SIGTERM.value).expect("saved after 15\n")
