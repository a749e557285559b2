"""Writes RUN/report.html: one page with the run's verdict, errors, photos and labels to check."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import report
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.runs import project


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection report", __doc__)
    parser.add_argument(
        "runs", metavar="RUN", nargs="*", help="several are compared (default: the project's run)"
    )
    parser.flag("output", "default: report.html, or comparison.html, in the last RUN", "FILE")
    parser.switch(
        "analyze", "run the best checkpoint to find its errors (default: yes)", default=True
    )
    parser.switch("training_photos", "look for wrong labels in the training photos too")
    parser.scores_flag()
    flags = parser.read(words)
    folders = flags.runs or [project.default_run()]
    path = report.report(folders, flags.output, flags.scores, flags.analyze, flags.training_photos)
    say(f"Wrote {path}. Open it in a browser.")
