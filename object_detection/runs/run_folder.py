"""The one object through which the trainer and every command read a run folder.

It squares the ledger with the files that are really there, and needs no TensorFlow.
"""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import msgspec

from object_detection.common import console
from object_detection.common.errors import Findings, InputError, suggestion
from object_detection.config import label_map, loader, sources
from object_detection.config.label_map import LabelMap
from object_detection.config.pipeline import Pipeline, Source
from object_detection.policy import retention, scores
from object_detection.policy.retention import Checkpoint
from object_detection.policy.rules import Goal, Metrics, Retention
from object_detection.policy.scores import Measurement, Score
from object_detection.runs import history, layout, ledger, lock, version_1
from object_detection.runs.checkpoints import state_file
from object_detection.runs.ledger import Ledger
from object_detection.storage import files


@dataclass(frozen=True)
class ScoreSet:
    """The scores of one measurement, under the name that --scores takes."""

    name: str
    folder: str
    measurement: Measurement
    by_step: dict[int, Metrics]
    on_trained_images: bool = False
    trained_images: str = ""


class RunFolder:
    """A run folder as it was when `read` was called."""

    def __init__(self, path: str, listing: dict[int, list[str]], book: Ledger) -> None:
        self.path = path
        self.listing = listing
        """The names of each step's files, also where some are missing."""
        self.ledger = book
        self.was_rebuilt = False
        """Whether the run is ours but its ledger was missing or damaged."""
        self._fingerprints: dict[int, str] = {}
        self._outside: tuple[int, list[history.Event]] = (0, [])

    @classmethod
    def read(cls, path: str) -> RunFolder:
        try:
            found, damaged = ledger.read(path), False
        except ledger.DamagedLedger:
            found, damaged = None, True
        run = cls(path, layout.listing(path), found or _ledger_from_history(path))
        run.was_rebuilt = damaged or (found is None and files.exists(run.file(history.NAME)))
        run._square_with_files()
        return run

    @staticmethod
    def check_exists(path: str) -> None:
        if not files.is_folder(path):
            raise InputError(f"{path}: no such folder. Give the folder that training writes to.")

    @classmethod
    def read_existing(cls, path: str) -> RunFolder:
        cls.check_exists(path)
        return cls.read(path)

    @staticmethod
    def finished_at(path: str) -> int | None:
        """Returns the step at which the folder's trainer came to a planned end, if it has."""
        try:
            found = ledger.read(path)
        except (ledger.DamagedLedger, OSError):
            return None
        return found.finished_at if found else None

    def _square_with_files(self) -> None:
        book = self.ledger
        scored = {score.step for score in book.scores} | {e["step"] for e in self._outside_events()}
        recorded, book.checkpoints = book.checkpoints, {}
        for step, names in self.listing.items():
            if step in book.deleting or not layout.is_complete(names):
                continue
            settled = [name for name in names if not name.endswith(layout.SPARE_DATA)]
            size, record = layout.size(self.path, settled), recorded.get(step)
            if book.saving and book.saving.step == step:
                record = recorded[step] = dataclasses.replace(book.saving, bytes=size)
                book.saving = None
            may_be_slim = record is None or size != record.bytes
            record = record or Checkpoint(step, size, step - 1, inherited=True)
            if may_be_slim and layout.is_slim(self.prefix(step)):
                record = dataclasses.replace(record, bytes=size, is_slim=settled == names)
            if size > record.bytes or (step in scored and not self.is_as_recorded(record)):
                # Another program has written over it.
                record = dataclasses.replace(record, bytes=size, inherited=True, fingerprint="")
            if step in scored and not record.fingerprint:
                record = dataclasses.replace(record, fingerprint=self.fingerprint(step))
            book.checkpoints[step] = record
        book.scores = [self._tied(score) for score in book.scores]
        if book.torn and not book.checkpoints.keys() <= recorded.keys():
            book.inherit_all()  # More than the ledger's last line is missing.
            self.was_rebuilt = True

    def _tied(self, score: Score) -> Score:
        """Ties a score to its checkpoint where a cut or an earlier release left that undone."""
        checkpoint = self.checkpoints.get(score.step)
        if score.checkpoint or checkpoint is None:
            return score
        return dataclasses.replace(score, checkpoint=checkpoint.fingerprint)

    def file(self, name: str) -> str:
        return files.join(self.path, name)

    def name(self, step: int) -> str:
        """Returns a step's name, which is model.ckpt-STEP unless TF2's trainer saved it."""
        return layout.stem(self.listing[step][0]) if step in self.listing else layout.name(step)

    def prefix(self, step: int) -> str:
        return self.file(self.name(step))

    @property
    def checkpoints(self) -> dict[int, Checkpoint]:
        """The checkpoints that have all their files, in order of step."""
        return self.ledger.checkpoints

    def fingerprint(self, step: int) -> str:
        if step not in self._fingerprints:
            self._fingerprints[step] = layout.fingerprint(self.prefix(step))
        return self._fingerprints[step]

    def is_as_recorded(self, checkpoint: Checkpoint) -> bool:
        """Says whether the files still hold what we wrote, as far as that was recorded."""
        self._fingerprints.pop(checkpoint.step, None)
        return checkpoint.fingerprint in ("", self.fingerprint(checkpoint.step))

    def has_trainer(self) -> bool:
        return lock.has_trainer(self.path)

    def requested_step(self) -> int | None:
        """Returns the earlier step that the user has named in the `checkpoint` file, if any."""
        steps = [
            step for step, names in self.listing.items() if names != [f"{layout.name(step)}.meta"]
        ]
        state = state_file.read(self.path)
        return state_file.requested_step(self.path, state, steps, self.ledger.listed)

    def events(self) -> Iterator[history.Event]:
        return history.read(self.path)

    @functools.cached_property
    def config(self) -> Pipeline | None:
        """The folder's pipeline.config, unchecked, or None if it cannot be read."""
        try:
            return loader.parse(Source(self.file(layout.CONFIG)), Findings())
        except InputError:
            return None

    @property
    def editable_config(self) -> str:
        """The config whose edits count: the one that the trainer last watched, if it is there."""
        written = self.ledger.watched_config
        is_whole = files.is_remote(written) or os.path.isabs(written)
        path = written if is_whole else os.path.normpath(self.file(written))
        return path if written and files.exists(path) else self.file(layout.CONFIG)

    @property
    def labels(self) -> LabelMap | None:
        """The classes that the run was trained with, if it has recorded them."""
        text = self.ledger.label_map
        return label_map.from_text(text, f"the run in {self.path}") if text else None

    @property
    def stored_labels(self) -> LabelMap | None:
        """The classes that a run has recorded, or else those in an export's label map."""
        beside = self.file(layout.LABEL_MAP)
        return self.labels or (label_map.load(beside) if files.exists(beside) else None)

    @property
    def goal(self) -> Goal:
        """The metric that chooses the best: the folder's config's, or else the trainer's last."""
        written = self.config and Retention.of(self.config.message.train_config)
        if written and not written.best_is_default:
            return written.goal
        return (self.ledger.retention or Retention()).goal

    def _outside_events(self) -> list[history.Event]:
        """Reads scores.jsonl again only when it has changed, since the trainer asks often."""
        size = layout.size(self.path, [history.SCORES_NAME])
        if size != self._outside[0]:
            self._outside = (size, version_1.read_scores(self.path, self.checkpoints))
        return self._outside[1]

    def _outside_scores(self) -> Iterator[Score]:
        events = self._outside_events()
        standing = set(map(id, history.standing(events)))
        for event in (event for event in events if "metrics" in event):
            score = msgspec.convert(event, Score)
            if "replaces" in event:
                self.ledger.aliases.add(Measurement(**event["replaces"]), score.measurement)
            if id(event) in standing or (score.checkpoint and score.step in self.checkpoints):
                yield score  # Where the checkpoint is there, its content decides.

    def scores(self) -> list[Score]:
        """Returns the scores that stand: first those from `eval`, and then the trainer's own."""

        def is_of_these_weights(score: Score) -> bool:
            checkpoint = self.checkpoints.get(score.step)
            if checkpoint is None or not score.checkpoint:
                return True
            return score.checkpoint == (checkpoint.fingerprint or self.fingerprint(score.step))

        found = [*self._outside_scores(), *self.ledger.scores]
        return [self.ledger.aliases.applied(one) for one in found if is_of_these_weights(one)]

    @property
    def trainer_measurement(self) -> Measurement | None:
        measurement = self.ledger.measurement
        return measurement and self.ledger.aliases.get(measurement, measurement)

    @property
    def has_evaluated(self) -> bool:
        """Whether the trainer itself has given any score."""
        return any(score.main for score in self.ledger.scores)

    def score_sets(self, name: str | None = None) -> tuple[ScoreSet | None, list[ScoreSet]]:
        """Returns the set that chooses the best, which `name` can select, and then the others."""
        found = self.scores()
        own = self.trainer_measurement if self.has_evaluated else scores.most_used(found)
        sources = dict.fromkeys((one.folder, one.measurement) for one in reversed(found))
        sets: dict[str, ScoreSet] = {}
        for folder, measurement in sorted(sources, key=lambda source: source[1] != own):
            label = base = files.foreign_base_name(folder)
            while label in sets:  # An earlier measurement in the same folder.
                label = f"{base}.{sum(one.startswith(base) for one in sets)}"
            marked = [s for s in found if s.on_trained_images and s.measurement == measurement]
            trained, which = bool(marked), marked[-1].trained_images if marked else ""
            trained |= measurement == own and self.has_evaluated and self._evaluates_training_set()
            by_step = scores.by_step(found, measurement)
            sets[label] = ScoreSet(label, folder, measurement, by_step, trained, which)
        if name is None:
            main = next((one for one in sets.values() if one.measurement == own), None)
        else:
            main = self._named(name, sets)
        others = {one.measurement: one for one in reversed(sets.values())}
        return main, [
            one for one in others.values() if not main or one.measurement != main.measurement
        ]

    def _evaluates_training_set(self) -> bool:
        """Whether the config evaluates on its training set, which old scores do not record."""
        return self.config is not None and sources.evaluates_training_set(self.config.message)

    def _named(self, name: str, sets: dict[str, ScoreSet]) -> ScoreSet:
        as_folder = files.relative(name, self.path)
        by_folder = (one for one in sets.values() if one.folder in (name, as_folder))
        if found := sets.get(name) or next(by_folder, None) or sets.get(f"eval_{name}"):
            return found
        known = f"The names are: {', '.join(sets)}." if sets else "It has no scores at all."
        raise InputError(
            f'--scores: {self.path} has no scores named "{name}".{suggestion(name, sets)} {known}'
        )

    def best_step(self, score_set: ScoreSet | None) -> int | None:
        by_step = score_set.by_step if score_set else {}
        on_disk = {step: by_step[step] for step in self.checkpoints if step in by_step}
        return next(iter(self.goal.ranking(on_disk)), None)

    def best_threshold(self, step: int, score_set: ScoreSet | None) -> float | None:
        """Returns a checkpoint's score threshold with the best F1, by that set if it has one."""
        found = [one for one in self.scores() if one.step == step and one.threshold is not None]
        own = [one for one in found if score_set and one.measurement == score_set.measurement]
        return next((one.threshold for one in reversed(own or [o for o in found if o.main])), None)

    def best_steps(self, by_step: dict[int, Metrics]) -> list[int]:
        """Returns the checkpoints of ours that the trainer's rules keep for these scores."""
        plan = self.plan(by_step)
        return [step for step in plan.kept if plan.keeps(step, retention.KeepReason.BEST)]

    def plan(
        self, by_step: dict[int, Metrics] | None = None, *coming: Checkpoint
    ) -> retention.Plan:
        """Returns what the trainer's rules keep, by default under the trainer's measurement."""
        if by_step is None:
            found = self.scores()
            by_step = scores.by_step(found, self.trainer_measurement or scores.most_used(found))
        rules = self.ledger.retention or Retention()
        if self.ledger.evaluation_failed and rules.keeps_best:
            rules = dataclasses.replace(rules, spread=max(rules.spread, rules.spread_after_failure))
        checkpoints = self.checkpoints | {one.step: one for one in coming}
        standing = [one for step, one in checkpoints.items() if step not in self.ledger.deleting]
        return retention.plan(standing, by_step, rules)

    def add_outside_score(self, step: int, fields: Mapping[str, object]) -> None:
        """Records a score from `eval`, unless the run has since gone back before its step."""
        is_there = layout.fingerprint(self.prefix(step)) == fields["checkpoint"]
        if files.is_writable(self.path) and (
            is_there or step <= max(layout.complete(self.path), default=-1)
        ):
            history.append(self.path, history.SCORES_NAME, "eval", step, **fields)

    def void_scores_after(self, step: int | None) -> None:
        """Forgets the scores of the steps that a resume from `step` will train anew."""
        last = -1 if step is None else step
        self.ledger.scores = [score for score in self.ledger.scores if score.step <= last]
        self.ledger.reductions = {s: f for s, f in self.ledger.reductions.items() if s <= last}
        if (self.ledger.rate_raised_at or 0) > last:
            self.ledger.rate_raised_at = None
        self.ledger.measured_since = min(self.ledger.measured_since, max(last, 0))
        if any(event["step"] > last for event in history.standing(self._outside_events())):
            history.append(self.path, history.SCORES_NAME, "start", step or 0, resumed_from=step)

    def _config_flag(self) -> str:
        """Returns the flag that names the run's config, of which TF2's trainer keeps no copy."""
        path = self.file(layout.CONFIG)
        return f"--pipeline_config_path={path if files.exists(path) else 'YOUR_CONFIG'}"

    def export_command(self, step: int) -> str:
        return console.command(
            "export",
            self._config_flag(),
            f"--trained_checkpoint_prefix={self.prefix(step)}",
            f"--output_directory={self.file(f'export-{step}')}",
        )

    def scoring_command(self) -> str:
        return console.command(
            "eval",
            self._config_flag(),
            f"--checkpoint_dir={self.path}",
            f"--eval_dir={self.file('eval_all')}",
            "--eval_all_checkpoints",
        )


def _ledger_from_history(folder: str) -> Ledger:
    """Recovers the seed, the classes and the scores. Which files are ours to delete is lost."""
    book, events = Ledger(), version_1.read_history(folder)
    for event in events:
        book.seed = event.get("seed", book.seed)
        book.label_map = event.get("label_map", book.label_map)
        book.label_digests = event.get("label_digests", book.label_digests)
        book.models = msgspec.convert(
            event.get("models", book.models), dict[int, str], str_keys=True
        )
        book.evaluation_failed |= event["event"] == "eval_failed"
    standing = history.standing(events)
    saved = {e["step"]: e.get("checkpoint", "") for e in standing if e["event"] == "save"}
    for event in standing:
        if event["event"] == "eval" and "metrics" in event:
            tie = {"checkpoint": saved.get(event["step"], "")}
            book.scores.append(msgspec.convert(tie | event, Score))
        elif event["event"] == "reduce":
            book.reductions[event["step"]] = event.get("factor", 1)
    book.measurement = next((one.measurement for one in reversed(book.scores) if one.main), None)
    return book
