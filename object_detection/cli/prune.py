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
    for step, size in result.slimmed.items():
        why = f"{verdicts[step][1]}; {console.size(size)} without the optimizer's state"
        verdicts[step] = ("slim", why)
    verdicts |= {step: ("delete", why) for step, why in plan.dropped.items()}
    rows = [(step, console.size(one.bytes), *verdicts[step]) for step, one in checkpoints.items()]
    say(console.table(("step", "size", "", "why"), rows))
    if choice := result.status.best.choice_of_scores():
        say(choice)
    deleted = [checkpoints[step].bytes for step in plan.dropped]
    removed = [checkpoints[step].bytes - size for step, size in result.slimmed.items()]
    amounts = " and ".join(
        f"{what}{console.counted(len(sizes), 'checkpoint')} ({console.size(sum(sizes))})"
        for what, sizes in (("", deleted), ("the optimizer's state in ", removed))
        if sizes
    )
    if not amounts:
        say("Nothing to delete.")
    elif flags.apply:
        say(f"Deleted {amounts}.")
    else:
        say(f"Nothing was changed. Add --apply to delete {amounts}.")
