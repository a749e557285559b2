"""Lists a run's checkpoints and why each is kept, and says what its other files are."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from object_detection.api import run
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common import console
from object_detection.reports.status import Status
from object_detection.runs import project
from object_detection.storage import files


def _paragraphs(status: Status) -> Iterator[str]:
    folder, rows = status.run.path, status.checkpoints
    total = console.size(sum(row.bytes for row in rows))
    trainer = "A" if status.run.has_trainer() else "No"
    yield (
        f"{folder}: {console.counted(len(rows), 'checkpoint')} ({total}). {trainer} trainer is"
        " running here."
    )
    yield "\n".join(status.rules())
    if rows:
        yield console.table(*status.table())
        yield status.best.choice_of_scores()
        yield from status.best.caveats()
        yield "\n  ".join(status.advice())
    if status.has_inherited:
        yield (
            "The trainer never deletes inherited checkpoints. To see what the rules would "
            f"delete:\n  {console.command('prune', folder)}"
        )
    if status.other_files:
        entries = [
            (
                one.path,
                console.size(one.bytes),
                one.what,
                f"{'yes' if one.safe_to_delete else 'no'}: {one.note}",
            )
            for one in status.other_files
        ]
        yield console.table(("other files", "size", "what", "safe to delete"), entries)


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection status", __doc__)
    parser.add_argument("run", metavar="RUN", nargs="?", help="the run's folder (default: run)")
    parser.switch("json", "print JSON")
    parser.scores_flag()
    flags = parser.read(words)
    # In `status --json 1`, the 1 is the run if there is such a folder.
    folders = (word for word in words if word != flags.scores and files.is_folder(word))
    folder = flags.run or next(folders, None) or project.default_run()
    status = run.status(folder, flags.scores)
    if flags.json:
        say(json.dumps(status.as_json(), default=vars))
    else:
        say("\n\n".join(filter(None, _paragraphs(status))))
