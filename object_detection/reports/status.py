"""A run's checkpoints with their scores and the reasons for keeping them, and its other files."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass

from object_detection.common import console
from object_detection.common.errors import InputError
from object_detection.config.metric_names import COCO_MAP, COCO_MAP_AT_50
from object_detection.policy.retention import KeepReason
from object_detection.policy.rules import Metrics
from object_detection.reports import inventory, metric_labels
from object_detection.runs import layout
from object_detection.runs.best import Best
from object_detection.runs.run_folder import RunFolder

JSON_VERSION = 1
_TO_SET_ASIDE = "the next start sets it aside"


@dataclass(frozen=True)
class CheckpointInfo:
    """One checkpoint of a run."""

    step: int
    bytes: int
    scores: Metrics
    """Its metrics under the measurement that chooses the best, if it has any."""
    kept_because: list[str]
    """The rules that keep it, or none for a checkpoint that the trainer is about to delete."""
    has_optimizer_state: bool = True
    """False once keep_optimizer_state has removed that state."""


def _cell(metrics: Metrics, tag: str) -> str:
    return metric_labels.value(tag, metrics[tag]) if tag in metrics else "-"


class Status:
    """What `status` and `report` show. `scores` names the score set that chooses."""

    def __init__(self, run: RunFolder, scores: str | None = None) -> None:
        self.run, self.goal = run, run.goal
        self.best = Best.of(run, scores)
        self.scores, self.other_scores = self.best.scores, self.best.other_scores
        self.best_step = self.best.step
        self.by_step = self.scores.by_step if self.scores else {}

    @functools.cached_property
    def checkpoints(self) -> list[CheckpointInfo]:
        kept = {step: list(map(str, why)) for step, why in self.run.plan().kept.items()}
        with contextlib.suppress(InputError):  # `rules` names a mistake in the `checkpoint` file.
            if (requested := self._requested_step()) is not None:
                kept |= {step: [_TO_SET_ASIDE] for step in self.run.checkpoints if step > requested}
                kept[requested] = [KeepReason.NEWEST.value, *kept.get(requested, [])]
        return [
            CheckpointInfo(
                step, one.bytes, self.by_step.get(step, {}), kept.get(step, []), not one.is_slim
            )
            for step, one in self.run.checkpoints.items()
        ]

    def _requested_step(self) -> int | None:
        return None if self.run.has_trainer() else self.run.requested_step()

    @functools.cached_property
    def other_files(self) -> list[inventory.Entry]:
        return inventory.other_files(self.run)

    @property
    def has_inherited(self) -> bool:
        return any(KeepReason.INHERITED.value in one.kept_because for one in self.checkpoints)

    def table(self) -> tuple[list[str], list[list[object]]]:
        """Returns the header and the rows of the table of checkpoints."""
        metric = self.goal.metric
        is_coco = self.scores and self.scores.measurement.headline == COCO_MAP
        tags = (metric, "mAP", *([COCO_MAP_AT_50] if is_coco else []), "loss")
        columns = {metric_labels.name(tag): (self.by_step, tag) for tag in tags}
        columns |= {
            f"{one.name} {metric_labels.name(metric)}": (one.by_step, metric)
            for one in self.other_scores
        }
        rows: list[list[object]] = [
            [
                one.step,
                console.size(one.bytes) + ("" if one.has_optimizer_state else " (no optimizer)"),
                *(_cell(found.get(one.step, {}), tag) for found, tag in columns.values()),
                "best" if one.step == self.best_step else "",
                ", ".join(one.kept_because) or "nothing: the trainer will delete it",
            ]
            for one in self.checkpoints
        ]
        header = ["step", "size", *columns, "", "kept because"]
        if any(self.run.name(step) != layout.name(step) for step in self.run.checkpoints):
            header.insert(1, "name")  # TF2 numbers its saves, and not by their steps.
            for row, step in zip(rows, self.run.checkpoints, strict=True):
                row.insert(1, self.run.name(step))
        return header, rows

    def rules(self) -> list[str]:
        """Returns the trainer's last rules in words, and what they have led to."""
        book, found = self.run.ledger, list(self.run.ledger.description)
        if book.rate_factor < 1:
            found.append(
                f"Since step {max(book.reductions)}, the learning rate is {book.rate_factor:g} of "
                "its schedule."
            )
        if book.evaluation_failed:
            found.append(
                "An evaluation has failed, so not every step has the score that it should."
            )
        try:
            requested = self._requested_step()
        except InputError as error:
            return [*found, str(error)]
        if requested is not None:
            found.append(f"The next start goes back to step {requested}.")
        return found

    def advice(self) -> tuple[str, str]:
        """Returns a sentence, and the command that it leads to."""
        metric = metric_labels.name(self.goal.metric)
        if self.best_step is None:
            sentence = f"No checkpoint has a score for {metric}. To find the best:"
            return sentence, self.run.scoring_command()
        left = "" if self.best.lost_step is None else " that is left"
        sentence = f"The best{left} by {metric} is step {self.best_step}. To export it:"
        return sentence, self.run.export_command(self.best_step)

    def as_json(self) -> dict[str, object]:
        return {
            "version": JSON_VERSION,
            "metric": self.goal.metric,
            "checkpoints": self.checkpoints,
            "best_step": self.best_step,
            "lost_best_step": self.best.lost_step,
            "caveats": self.best.caveats(),
            "rules": self.rules(),
            "other_files": self.other_files,
            "training": self.run.has_trainer(),
            "scores": self.scores.name if self.scores else None,
            "other_scores": {one.name: one.by_step for one in self.other_scores},
        }
