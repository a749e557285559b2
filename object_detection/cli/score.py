"""Scores models on the same labelled images, and says whether they differ by more than chance."""

from __future__ import annotations

import json
from collections.abc import Sequence

from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common import console


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection score", __doc__)
    parser.add_argument(
        "models", metavar="MODEL", nargs="+", help="a run, a checkpoint, an export or its file"
    )
    parser.flag(
        "data",
        "a labelled folder, zip or record (default: the last model's holdout or test set)",
        "PATH",
    )
    parser.flag("label_map", "for --data that has ids and no names", "FILE")
    parser.switch("include_trained", "keep the photos that a model was trained on")
    parser.number("tile", "cover large pictures with tiles of N pixels (default: as trained)", 0)
    parser.scores_flag()
    parser.switch("json", "print JSON")
    flags = vars(parser.read(words))
    from object_detection.api import scoring
    from object_detection.reports import score_tables

    as_json, scores = flags.pop("json"), scoring.score(flags.pop("models"), **flags)
    if as_json:
        console.log.info(score_tables.summary(scores))
    say(json.dumps(scores) if as_json else score_tables.text(scores))
