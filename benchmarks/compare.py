"""Runs this trainer and a peer in turn for some rounds, and prints the medians and their ratios.

python -m benchmarks.compare [--peer tf1|tf2|torchvision] PEER_PYTHON [CONFIG_NAME ...]
"""

from __future__ import annotations

import argparse
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import measuring
from object_detection.common import console
from object_detection.runs import history, layout
from object_detection.runs.checkpoints import state_file

Pairs = dict[str, tuple[float, float]]
"""Each measure's value for us and for the peer."""
TORCHVISION = measuring.CONFIGS.parent / "peer" / "torchvision_train.py"
TF2_STEPS = 200
"""TF2 logs once in 100 steps."""


def _second_evaluation(python: str, text: str, run: Path, folder: Path) -> float:
    """From a new checkpoint's arrival to its mAP, in a process that has evaluated once before."""
    watched, marks = folder / "watched", list[float]()
    watched.mkdir()
    newest, names = list(layout.complete(str(run)).items())[-1]

    def deliver(step: int) -> None:
        for name in sorted(names, key=lambda name: name.endswith(".index")):
            (watched / name.replace(f"-{newest}.", f"-{step}.")).hardlink_to(run / name)
        state_file.write(str(watched), [layout.name(step)])

    def on_line(when: float, line: str) -> bool:
        if "DetectionBoxes_Precision/mAP:" in line and (not marks or when > marks[-1] + 0.2):
            marks.append(when)
            if len(marks) == 1:
                deliver(2)
        return len(marks) == 2

    deliver(1)
    text = text.replace("eval_config {", "eval_config { eval_interval_secs: 0")
    (folder / "eval.config").write_text(text, encoding="utf-8")
    flags = ["--pipeline_config_path=eval.config", "--checkpoint_dir=watched", "--eval_dir=eval"]
    measuring.run([python, "-m", "object_detection.legacy.eval", *flags], folder, on_line)
    return marks[1] - marks[0]


def _training(ours: measuring.Log, theirs: measuring.Log) -> Pairs:
    return {
        "step, s": (ours.seconds_per_step, theirs.seconds_per_step),
        "launch to first step, s": (ours.first_step, theirs.first_step),
        "peak memory, GB": (ours.peak_gb, theirs.peak_gb),
        "without mapped libraries, GB": (ours.peak_private / 1e9, theirs.peak_private / 1e9),
    }


def _beside_tf1(name: str, flags: argparse.Namespace, folder: Path) -> Pairs:
    text = measuring.config_text(name, num_steps=flags.steps)
    sides = ((sys.executable, folder / "ours"), (flags.python, folder / "peer"))
    ours, theirs = (measuring.train(python, text, place) for python, place in sides)
    result = _training(ours, theirs)
    if flags.training_only:
        return result
    run = folder / "ours" / "run"
    # Both score the same weights, since the time of suppression depends on them.
    first, second = (_second_evaluation(python, text, run, place) for python, place in sides)
    result["repeated evaluation, s"] = (first, second)
    save = [event for event in history.read(str(run)) if event["event"] == "save"][-1]
    result[f"wait for a {save['bytes'] / 1e6:.0f} MB save, s"] = (save["paused_seconds"], 0.0)
    halved = measuring.config_text(name, num_steps=flags.steps, use_bfloat16="true")
    bfloat16 = measuring.train(sys.executable, halved, folder / "bfloat16")
    if any("run in bfloat16" in line for _, line in bfloat16.lines):
        result["step with use_bfloat16, s"] = (bfloat16.seconds_per_step, theirs.seconds_per_step)
    return result


def _beside_tf2(name: str, flags: argparse.Namespace, folder: Path) -> Pairs:
    text = measuring.config_text(name, num_steps=TF2_STEPS)
    ours = measuring.train_as_tf2(sys.executable, text, folder / "ours", TF2_STEPS)
    return _training(ours, measuring.train_as_tf2(flags.python, text, folder / "peer", TF2_STEPS))


def _beside_torchvision(name: str, flags: argparse.Namespace, folder: Path) -> Pairs:
    ours = measuring.train(
        sys.executable, measuring.config_text(name, num_steps=flags.steps), folder
    )
    return _training(
        ours, measuring.run([flags.python, str(TORCHVISION), str(flags.steps)], folder)
    )


PEERS: dict[str, tuple[Callable[[str, argparse.Namespace, Path], Pairs], list[str]]] = {
    "tf1": (_beside_tf1, ["ssd_mobilenet_v1", "ssd_mobilenet_v2", "faster_rcnn_inception_v2"]),
    "tf2": (_beside_tf2, ["tf2_fpnlite"]),
    "torchvision": (_beside_torchvision, ["ssdlite_mobilenet_v3_large"]),
}


def _summary(pairs: list[tuple[float, float]]) -> tuple[str, ...]:
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    if not theirs:
        return f"{ours:.3g}", "", "", ""
    ratios = [b / a for a, b in pairs]
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    return f"{ours:.3g}", f"{theirs:.3g}", f"{statistics.median(ratios):.2f}", spread


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=lambda path: shutil.which(path) or path, help="the peer's")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--peer", choices=PEERS, default="tf1")
    parser.add_argument("--steps", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--training_only", action="store_true", help="no evaluation or bfloat16")
    flags = parser.parse_args()
    one_round, names = PEERS[flags.peer]
    for name in flags.names or names:
        rounds = []
        for _ in range(flags.rounds):
            with tempfile.TemporaryDirectory() as folder:
                rounds.append(one_round(name, flags, Path(folder)))
        rows = [(name, what, *_summary([one[what] for one in rounds])) for what in rounds[0]]
        heads = ("config", "measure", "ours", flags.peer, f"{flags.peer} / ours", "range")
        print(console.table(heads, rows), flush=True)


if __name__ == "__main__":
    main()
