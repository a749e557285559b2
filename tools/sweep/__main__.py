"""Compares one step and one export with TF1's, on drawn configs, until each field was tried twice.

    python -m tools.sweep PEER_PYTHON [FOLDER]

FOLDER keeps each config and its result, so a sweep that is stopped goes on where it was. Delete a
result.txt to have that config compared again. It needs the reference data in ../shared.
"""

from __future__ import annotations

import argparse
import collections
import itertools
import shutil
import tempfile
from pathlib import Path

from google.protobuf import text_format

from object_detection.config import pipeline
from tools import peer
from tools.sweep import comparison, configs

SAME, REFUSED = "same", "TF1 fails: "
TIED = "the same without force_match_for_each_row, where rounding picks among equal anchors"


def _result(python: str, message: pipeline.Message, case: Path) -> str:
    """A case's work is kept only where the trainers differ."""
    shutil.rmtree(work := case / "work", ignore_errors=True)
    work.mkdir()
    try:
        result = "; ".join(comparison.compare(python, message, work)) or SAME
    except peer.Failed as error:
        result = REFUSED + error.cause
    matcher = message.model.ssd.matcher.argmax_matcher
    if result != SAME and not result.startswith(REFUSED) and matcher.force_match_for_each_row:
        unforced = pipeline.copy_of(message)
        unforced.model.ssd.matcher.argmax_matcher.ClearField("force_match_for_each_row")
        return TIED if (result := _result(python, unforced, case)) == SAME else result
    if result == SAME or result.startswith(REFUSED):
        shutil.rmtree(work)
    return result


def sweep(python: str, folder: Path, most: int) -> bool:
    """Returns whether all fields were tried, and no config differed."""
    claimed, tried = configs.claimed_fields(), collections.Counter[str]()
    results = []
    for number in itertools.takewhile(
        lambda _: any(tried[name] < 2 for name in claimed), range(most)
    ):
        (case := folder / str(number)).mkdir(parents=True, exist_ok=True)
        drawn, stored = case / "drawn.config", case / "result.txt"
        if not drawn.exists():
            drawn.write_text(pipeline.to_text(configs.Drawer(number, tried).draw()))
        message = text_format.Parse(drawn.read_text(), pipeline.Message())
        if not stored.exists():
            stored.write_text(_result(python, message, case))
        results.append(result := stored.read_text())
        print(number, pipeline.detector(message.model).feature_extractor.type, result, flush=True)
        if result != TIED and not result.startswith(REFUSED):
            tried.update(configs.changed(message))
    same, refused = results.count(SAME), sum(one.startswith(REFUSED) for one in results)
    left = sorted(name.split(".", 2)[2] for name in claimed if tried[name] < 2)
    tied = results.count(TIED)
    print(f"Of {len(results)} configs, {same} match, {tied} have ties, and TF1 fails on {refused}.")
    print(f"Of {len(claimed)} fields, {len(left)} were not tried twice.", *left[:40])
    return not left and same + tied + refused == len(results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("folder", nargs="?", default=f"{tempfile.gettempdir()}/detector-sweep")
    parser.add_argument("--most", type=int, default=200, help="stop after this many configs")
    flags = parser.parse_args()
    raise SystemExit(not sweep(flags.python, Path(flags.folder).resolve(), flags.most))
