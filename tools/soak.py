"""Kills a trainer that saves every step, again and again, and checks that nothing is lost.

python -m tools.soak [--kills 100]
"""

from __future__ import annotations

import argparse
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import measuring
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle

NEWEST, MILESTONE = 2, 25
# A kill follows one of these lines, by up to so many seconds. The first cuts into the tidying of
# the folder, and the last makes the run advance on a machine of any speed.
_MOMENTS = [("Resuming|Starting", 0.03), ("global step", 0.4), *3 * [("Saved", 0.4)]]
_EXPECTED = re.compile(
    r"model\.ckpt-\d+\.(index|meta|data-00000-of-00001)|events\.out\.tfevents\..*|checkpoint"
    r"|pipeline\.config|(ledger|history)\.jsonl|event_files\.json|trainer\.lock"
)


def _config(steps: int) -> str:
    controls = {
        "save_interval_steps": 1,
        "max_to_keep": NEWEST,
        "keep_checkpoint_every_n_steps": MILESTONE,
    }
    text = measuring.config_text(
        "ssd_small", num_steps=steps, seed=1, save_summaries_steps=1, **controls
    )
    return text.replace("batch_size: 8", "batch_size: 2")


def _wanted(last: int) -> set[int]:
    return {*range(MILESTONE, last + 1, MILESTONE), *range(max(last - NEWEST + 1, 0), last + 1)}


def _kill_once(folder: Path, rng: random.Random) -> int:
    """Returns the newest step that the trainer said it had saved."""
    command = [
        sys.executable,
        "-m",
        "object_detection.legacy.train",
        "--pipeline_config_path=train.config",
        "--train_dir=run",
    ]
    with subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        (cue, longest_delay), log = rng.choice(_MOMENTS), ""
        while not re.search(cue, log):
            line = process.stderr.readline()
            if not line:
                raise SystemExit(f"The trainer ended by itself:\n{log}")
            log += line
        time.sleep(rng.uniform(0, longest_delay))
        process.kill()
        log += process.stderr.read()
    if re.search("WARNING: (?!In the records)", log):
        raise SystemExit(f"A restart found damage:\n{log}")
    return max(map(int, re.findall(r"Saved \S+-(\d+)", log)), default=-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills, rng, promised, in_mid_save = parser.parse_args().kills, random.Random(0), -1, 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        run = str(folder / "run")
        (folder / "train.config").write_text(_config(0), encoding="utf-8")
        for kill in range(1, kills + 1):
            promised = max(promised, _kill_once(folder, rng))
            steps = layout.complete(run)
            last = max(steps, default=-1)
            if last < promised or not _wanted(last) <= steps.keys():
                raise SystemExit(f"Kill {kill} lost a checkpoint: {list(steps)}")
            in_mid_save += any(Path(run).glob(".saving*"))
            print(f"kill {kill}: at step {last}", flush=True)
        last += 3
        for place in (folder, folder / "alone"):
            measuring.train(sys.executable, _config(last), place)
        if strays := [
            path.name for path in Path(run).iterdir() if not _EXPECTED.fullmatch(path.name)
        ]:
            raise SystemExit(f"Left behind: {strays}")
        if layout.listing(run).keys() != _wanted(last):
            raise SystemExit(f"Kept the wrong steps: {list(layout.listing(run))}")
        for step in _wanted(last):
            ours, alone = (
                bundle.read(layout.prefix(one, step))
                for one in (run, str(folder / "alone" / "run"))
            )
            if any(ours[key].tobytes() != value.tobytes() for key, value in alone.items()):
                raise SystemExit(f"The weights differ at step {step}.")
    print(
        f"{kills} kills in {last} steps, {in_mid_save} with a save half written: nothing lost,"
        " nothing left over, identical weights."
    )


if __name__ == "__main__":
    main()
