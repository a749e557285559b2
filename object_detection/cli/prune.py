"""Applies the config's retention rules to all of a run's checkpoints, inherited ones too."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import run
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common import console


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection prune", __doc__)
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.switch("apply", "delete; without it, only list")
    parser.flag("pipeline_config_path", "default: RUN/pipeline.config", "FILE")
    parser.scores_flag()
    flags = parser.read(words)
    result = run.prune(flags.run, flags.pipeline_config_path, flags.scores, flags.apply)
    checkpoints, plan = result.status.run.checkpoints, result.plan
    verdicts = {step: ("keep", ", ".join(map(str, why))) for step, why in plan.kept.items()}
    verdicts |= {step: ("delete", why) for step, why in plan.dropped.items()}
    rows = [(step, console.size(one.bytes), *verdicts[step]) for step, one in checkpoints.items()]
    say(console.table(("step", "size", "", "why"), rows))
    if choice := result.status.choice_of_scores():
        say(choice)
    size = console.size(sum(checkpoints[step].bytes for step in plan.dropped))
    amount = f"{console.counted(len(plan.dropped), 'checkpoint')} ({size})"
    if not plan.dropped:
        say("Nothing to delete.")
    else:
        say(
            f"Deleted {amount}."
            if flags.apply
            else f"Nothing was changed. Add --apply to delete {amount}."
        )
