"""Runs a trainer's script, and notes when each line came and how much memory it took."""

from __future__ import annotations

import itertools
import re
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psutil

from tools import peer

ROOT = Path(__file__).resolve().parent.parent
CONFIGS = ROOT.parent / "shared" / "benchmarks"
WARM_UP_STEPS = 5
_STEP_LINE = re.compile(r"global step (\d+):|Step (\d+) per-step time")


@dataclass
class Log:
    lines: list[tuple[float, str]] = field(default_factory=list)
    """Each with the seconds since the launch."""
    memory: list[tuple[float, int]] = field(default_factory=list)
    peak_private: int = 0
    """Without the libraries that are mapped from files, where the system tells."""

    @property
    def steps(self) -> dict[int, float]:
        """When each step that was logged ended, by the clock outside the process."""
        found = ((_STEP_LINE.search(line), when) for when, line in self.lines)
        return {int(match[1] or match[2]): when for match, when in found if match}

    @property
    def seconds_per_step(self) -> float:
        pairs = itertools.pairwise(one for one in self.steps.items() if one[0] > WARM_UP_STEPS)
        return statistics.median((end - start) / (b - a) for (a, start), (b, end) in pairs)

    @property
    def first_step(self) -> float:
        """TF2 logs once in 100 steps, so its first step's end is worked out from the hundredth."""
        step = min(self.steps)
        return self.steps[step] - (step - 1) * self.seconds_per_step

    @property
    def peak_gb(self) -> float:
        return max(size for _, size in self.memory) / 1e9


def config_text(name: str, **train: object) -> str:
    """A benchmark config that works from any folder, with fields of train_config set."""
    text = (CONFIGS / f"{name}.config").read_text(encoding="utf-8")
    text = re.sub(r"num_steps: \d+", "", text).replace("../shared", CONFIGS.parent.as_posix())
    fields = " ".join(f"{key}: {value}" for key, value in train.items())
    return re.sub(r"train_config:? \{", f"train_config {{ {fields}", text)


def run(
    command: Sequence[str], cwd: Path, on_line: Callable[[float, str], bool] | None = None
) -> Log:
    log, started = Log(), time.monotonic()
    process = psutil.Popen(
        command,
        cwd=cwd,
        env=peer.environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    def watch_memory() -> None:
        try:
            while process.status() != psutil.STATUS_ZOMBIE:
                now = process.memory_info()
                log.memory.append((time.monotonic() - started, now.rss))
                log.peak_private = max(log.peak_private, now.rss - getattr(now, "shared", 0))
                time.sleep(0.05)
        except psutil.Error:
            return

    threading.Thread(target=watch_memory, daemon=True).start()
    for line in process.stdout:
        log.lines.append((time.monotonic() - started, line))
        if on_line and on_line(*log.lines[-1]):  # It has seen enough.
            process.kill()
            process.wait()
            return log
    if process.wait():
        raise SystemExit(
            f"{' '.join(command)} failed:\n" + "".join(line for _, line in log.lines[-30:])
        )
    return log


def _train(python: str, text: str, folder: Path, script: str, *flags: str) -> Log:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "train.config").write_text(text, encoding="utf-8")
    module = f"object_detection.{script}"
    return run([python, "-m", module, "--pipeline_config_path=train.config", *flags], folder)


def train(python: str, text: str, folder: Path) -> Log:
    """Runs legacy/train.py. The run goes to folder/run."""
    return _train(python, text, folder, "legacy.train", "--train_dir=run")


def train_as_tf2(python: str, text: str, folder: Path, steps: int) -> Log:
    """Runs model_main_tf2.py, which saves its last step only if it is told to."""
    flags = ("--model_dir=run", f"--checkpoint_every_n={steps}")
    return _train(python, text, folder, "model_main_tf2", *flags)
