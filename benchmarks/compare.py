"""Runs this trainer and the TF1 trainer in turn, and prints the ratios.

python -m benchmarks.compare PEER_PYTHON [CONFIG_NAME ...]
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks import measuring
from object_detection import console
from object_detection.checkpointing import folder as run_folder
from object_detection.policy import history

NAMES = ("ssd_mobilenet_v1", "ssd_mobilenet_v2", "faster_rcnn_inception_v2")


def _second_evaluation(python: str, text: str, run: Path, folder: Path) -> float:
    """From a new checkpoint's arrival to its mAP, in a process that has evaluated once before."""
    watched, marks = folder / "watched", list[float]()
    watched.mkdir()
    newest, names = list(run_folder.complete(str(run)).items())[-1]

    def deliver(step: int) -> None:
        for name in sorted(names, key=lambda name: name.endswith(".index")):
            (watched / name.replace(f"-{newest}.", f"-{step}.")).hardlink_to(run / name)
        run_folder.write_state(str(watched), [step])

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
    measuring.run(python, "object_detection.legacy.eval", flags, folder, on_line)
    return marks[1] - marks[0]


def _compare(name: str, peer: str, steps: int, folder: Path) -> list[tuple[str, ...]]:
    text, results = measuring.config_text(name, num_steps=steps), []
    for python, place in ((sys.executable, folder / "ours"), (peer, folder / "peer")):
        log = measuring.train(python, text, place)
        results.append(
            {
                "step, s": log.seconds_per_step,
                "launch to first step, s": log.steps[1],
                "peak memory, GB": log.peak_gb,
                # Both score the same weights, since the time of suppression depends on them.
                "repeated evaluation, s": _second_evaluation(
                    python, text, folder / "ours" / "run", place
                ),
            }
        )
    ours, theirs = results
    rows = [
        (name, what, f"{ours[what]:.3g}", f"{theirs[what]:.3g}", f"{theirs[what] / ours[what]:.2f}")
        for what in ours
    ]
    save = [
        event for event in history.read(str(folder / "ours" / "run")) if event["event"] == "save"
    ][-1]
    rows.append(
        (
            name,
            f"wait for a {console.size(save['bytes'])} save, s",
            f"{save['paused_seconds']:.3f}",
            "",
            "",
        )
    )
    text = measuring.config_text(name, num_steps=steps, use_bfloat16="true")
    halved = measuring.train(sys.executable, text, folder / "bfloat16").seconds_per_step
    return [
        *rows,
        (
            name,
            "step with use_bfloat16, s",
            f"{halved:.3g}",
            "",
            f"{theirs['step, s'] / halved:.2f}",
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="the TF1 trainer's python")
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--steps", type=int, default=30)
    flags = parser.parse_args()
    for name in flags.names:
        with tempfile.TemporaryDirectory() as folder:
            rows = _compare(name, shutil.which(flags.peer) or flags.peer, flags.steps, Path(folder))
        print(console.table(("config", "measure", "ours", "TF1", "TF1 / ours"), rows), flush=True)


if __name__ == "__main__":
    main()
