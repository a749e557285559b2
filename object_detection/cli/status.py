"""Lists a run's checkpoints and why each is kept, and says what its other files are."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass

from object_detection import console
from object_detection.checkpointing import choosing, records
from object_detection.checkpointing import folder as run_folder
from object_detection.cli import inventory
from object_detection.cli.flags import Parser
from object_detection.console import counted
from object_detection.policy import retention
from object_detection.policy.rules import Goal, Metrics, Retention

VERSION = 1


@dataclass(frozen=True)
class Row:
    step: int
    bytes: int
    scores: Metrics
    kept_because: list[str]


@dataclass(frozen=True)
class Status:
    run: records.Records
    checkpoints: list[Row]
    goal: Goal
    best_step: int | None
    other_files: list[inventory.Entry]
    training: bool

    @classmethod
    def of(cls, folder: str) -> Status:
        run = records.read_existing(folder)
        ledger, scores, goal = run.ledger, run.all_scores(), choosing.goal(run)
        kept = retention.plan(
            ledger.checkpoints.values(), ledger.scores, ledger.retention or Retention()
        ).kept
        rows = [
            Row(step, one.bytes, scores.get(step, {}), kept.get(step, []))
            for step, one in ledger.checkpoints.items()
        ]
        return cls(
            run,
            rows,
            goal,
            run.best_step(goal, scores),
            inventory.other_files(run),
            run_folder.has_trainer(folder),
        )

    @property
    def tags(self) -> list[str]:
        return list(dict.fromkeys((self.goal.metric, "mAP", "loss")))

    def table(self) -> tuple[list[str], list[list[object]]]:
        rows: list[list[object]] = [
            [
                row.step,
                console.size(row.bytes),
                *(console.score(row.scores.get(tag)) for tag in self.tags),
                "best" * (row.step == self.best_step),
                ", ".join(row.kept_because) or "nothing: the trainer will delete it",
            ]
            for row in self.checkpoints
        ]
        return ["step", "size", *self.tags, "", "kept because"], rows

    def advice(self) -> tuple[str, str]:
        """A sentence, and the command that it leads to."""
        folder = self.run.folder
        if self.best_step is not None:
            return (
                f"The best by {self.goal.metric} is step {self.best_step}. To export it:",
                choosing.export_command(folder, self.best_step),
            )
        return (
            f"No checkpoint has a score for {self.goal.metric}. To find the best:",
            choosing.scoring_command(folder),
        )


def _text(status: Status) -> list[str]:
    folder, rows = status.run.folder, status.checkpoints
    total = console.size(sum(row.bytes for row in rows))
    lines = [
        f"{folder}: {counted(len(rows), 'checkpoint')} ({total})."
        f" {'A' if status.training else 'No'} trainer is running here."
    ]
    if rows:
        lines += ["", console.table(*status.table()), "", "\n  ".join(status.advice())]
    if any(retention.INHERITED in row.kept_because for row in rows):
        lines.append(
            "The trainer never deletes inherited checkpoints. To see what the rules would"
            f" delete:\n  {console.command('prune', folder)}"
        )
    entries = [
        (
            one.path,
            console.size(one.bytes),
            one.what,
            f"{'yes' if one.safe_to_delete else 'no'}: {one.note}",
        )
        for one in status.other_files
    ]
    return lines + [
        "",
        console.table(("other files", "size", "what", "safe to delete"), entries),
    ] * bool(entries)


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection status", __doc__)
    parser.add_argument("run", metavar="RUN", help="the run's folder")
    parser.switch("json", "print JSON")
    flags = parser.read(words)
    status = Status.of(flags.run)
    if not flags.json:
        return print(*_text(status), sep="\n")
    content = {
        name: getattr(status, name)
        for name in ("checkpoints", "best_step", "other_files", "training")
    }
    print(json.dumps({"version": VERSION, "metric": status.goal.metric, **content}, default=vars))
