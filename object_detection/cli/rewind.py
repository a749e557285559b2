"""Makes a stopped run go on from an earlier step. Its next start sets the later ones aside."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import run
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common import console
from object_detection.runs.checkpoints import slimming
from object_detection.storage import atomic, files


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection rewind", __doc__)
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.add_argument("step", metavar="STEP", help='a step that has a checkpoint, or "best"')
    parser.scores_flag()
    flags = parser.read(words)
    if flags.step != "best" and not (flags.step.isdecimal() and len(flags.step) < 20):
        parser.error(f'STEP cannot be "{flags.step}". Write a number, or "best"')
    result = run.rewind(flags.run, None if flags.step == "best" else int(flags.step), flags.scores)
    for caveat in result.status.best.caveats() if flags.step == "best" else ():
        say(caveat)
    say(f"The next start of {flags.run} goes on from step {result.step}.")
    if result.status.run.checkpoints[result.step].is_slim:
        say(f"That checkpoint {slimming.STARTS_AFRESH}")
    if not result.later:
        return say("That is its newest checkpoint, so nothing will be set aside.")
    best = result.status.best
    say(
        f"It will set aside {console.counted(len(result.later), 'later checkpoint')} "
        f"({console.listed(list(map(str, result.later)))}) in "
        f"{files.join(flags.run, atomic.SET_ASIDE)}, and the later scores will no longer count."
        + (f" The best, {best}, is among them." if best.step in result.later else "")
    )
    undo = console.command("rewind", flags.run, str(result.later[-1]))
    say(f"Until then, this undoes it:\n  {undo}")
