"""Carries out a trainer's saves and deletions so that a cut at any point loses nothing.

A save goes: record the intent, write under a temporary name, sync, rename with the index last,
sync the folder, record, and only then delete. resume.py adopts or clears what an intent left.
"""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Iterator

from object_detection.common import console
from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.policy import descriptions, retention, scores
from object_detection.policy.retention import Checkpoint, KeepReason
from object_detection.policy.rules import Goal, Retention, Rules, Stopping
from object_detection.policy.scores import Measurement, Score
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle_index, slimming, state_file
from object_detection.runs.history import History
from object_detection.runs.ledger import LedgerFile
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files

Write = Callable[[str, str], None]
"""Writer of a checkpoint's index and data under a prefix, and of its .meta content to a path."""


@dataclasses.dataclass(frozen=True)
class UnappliedEdit:
    """A config on disk that is not the one in force: new, rejected, half written or missing."""

    content: bytes | None
    has_same_retention: bool


def clear_unfinished_save(folder: str, step: int) -> None:
    """Removes what a save or a deletion of ours left behind without completing."""
    stems = (layout.temporary_name(step) + ".", f"{layout.name(step)}.{layout.SPARE_DATA}")
    temporary = [file for file in files.names(folder) if file.startswith(stems)]
    layout.delete(folder, [*layout.our_files(step), *temporary])


class CheckpointManager:
    """The only writer of a run's ledger. The saving thread and the training thread both call it."""

    def __init__(
        self,
        run: RunFolder,
        history: History,
        drop_media: Callable[[], bool],
        unapplied_edit: Callable[[], UnappliedEdit | None] = lambda: None,
    ) -> None:
        self.run = run
        self.folder = run.path
        self._ledger = run.ledger
        self._file = LedgerFile(run.path, run.ledger)
        self._history = history
        self._drop_media, self._unapplied_edit = drop_media, unapplied_edit
        self._edit: UnappliedEdit | None = None
        self._older_than_edit: set[int] = set()
        self._lock = threading.RLock()
        self._warned_of_budget = self._evaluates = False
        self._last_attempt: str | None = None

    @contextlib.contextmanager
    def _or_warn(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            log.warning(
                f"{self.folder}: could not {action}: {files.reason(error)}. Will try again."
            )

    def _record(self, **change: object) -> None:
        with self._lock, self._or_warn("update the ledger"):
            self._file.record(**change)

    def _write_state_file(self) -> None:
        names = list(
            map(self.run.name, sorted(self.run.checkpoints.keys() - self._ledger.deleting))
        )
        with self._or_warn("update the `checkpoint` file"):
            self._answer_edit()
            self._last_attempt = names[-1] if names else None
            state_file.write(self.folder, names)
            if names and self._ledger.listed != names[-1]:
                self._record(listed=names[-1])

    def _answer_edit(self) -> None:
        """Warns of an edit to the `checkpoint` file, and keeps the step that it names."""
        try:
            state = state_file.read(self.folder)
            if state is None or state.current in (self._ledger.listed, self._last_attempt):
                return
            if (step := layout.step_at(self.run.file(state.current))) is not None:
                self._record(inherited=step)
        except InputError:
            pass
        log.warning(
            f"The edit to {self.run.file(layout.STATE)} is undone, because the run cannot go back "
            "while it trains. Stop the trainer first, and then edit it again."
        )

    def note_rules(self, rules: Rules) -> None:
        """Notes the rules besides those for keeping. `set_rules` then writes them down."""
        with self._lock:
            self._ledger.plateau = rules.plateau
            self._ledger.description = descriptions.describe(rules)

    def set_rules(
        self, keep: Retention, measurement: Measurement | None, step: int, announce: bool = True
    ) -> None:
        """Takes up rules and a measurement, which apply only to checkpoints saved from now on."""
        with self._lock:
            ledger, old = self._ledger, self._ledger.retention
            by_step = scores.by_step(self.run.scores(), self.run.trainer_measurement)
            tighter = old and retention.tightens(old, keep, ledger.checkpoints.values(), by_step)
            if tighter:
                ledger.inherit_all()
            if measurement:
                self._set_measurement(measurement, keep, step, self.run.best_steps(by_step))
            ledger.retention, self._evaluates = keep, bool(measurement)
            with self._or_warn("update the ledger"):
                self._file.rewrite()
            self._write_state_file()
            missed = [one for one in keep.steps if one < step and not self._has_step(one)]
            inherited = [one.bytes for one in ledger.checkpoints.values() if one.inherited]
        if missed and (announce or not old or old.steps != keep.steps):
            log.warning(
                f"keep_steps has {console.listed(list(map(str, missed)))}, which the run has "
                "passed and has no checkpoint of. `status` lists the steps that it has."
            )
        if inherited and (announce or tighter):
            log.info(
                ("The rules now keep less than before. " if tighter else "")
                + f"{console.counted(len(inherited), 'inherited checkpoint')} "
                f"({console.size(sum(inherited))}) will be neither counted nor deleted. To apply "
                f"the rules to them too: {console.command('prune', self.folder, '--apply')}"
            )

    def _has_step(self, step: int) -> bool:
        return any(one.after < step <= one.step for one in self.run.checkpoints.values())

    def _follow_outside_measurement(self) -> None:
        """Takes the measurement of an `eval` beside a trainer that has never evaluated."""
        if self._evaluates or self.run.has_evaluated:
            return
        found, old = self.run.scores(), self.run.trainer_measurement
        if (new := scores.most_used(found)) and new != old:
            bests = self.run.best_steps(scores.by_step(found, old))
            self._set_measurement(new, self._ledger.retention or Retention(), 0, bests)
            self._file.rewrite()

    def _set_measurement(
        self, new: Measurement, rules: Retention, step: int, bests: list[int]
    ) -> None:
        ledger, old = self._ledger, self.run.trainer_measurement
        ledger.measurement = new
        goals = [goal for goal, _ in rules.best] or [Goal()]
        changed = (
            {what for goal in goals for what in old.differences(new, goal.metric)} if old else ()
        )
        if not changed:
            return
        ledger.measured_since = step
        for best in bests:
            ledger.inherit(best)
        if self.run.has_evaluated:
            kept = f" (step {console.listed(list(map(str, bests)))})" if bests else ""
            log.info(
                f"The evaluation now differs in its {console.listed(sorted(changed))}, so new "
                f"scores are not compared with earlier ones: earlier bests{kept} become inherited, "
                "which means that they are not deleted, and patience starts afresh."
            )

    def save(self, checkpoint: Checkpoint, write: Write, paused_seconds: float) -> None:
        """Raises OSError if it fails, with the earlier checkpoints as they were."""
        try:
            saved = self._write(checkpoint, write)
        except OSError as error:
            if not files.is_disk_full(error):
                raise
            saved = self._write_after_making_room(checkpoint, write, error)
        self._history.add(
            "save",
            saved.step,
            bytes=saved.bytes,
            paused_seconds=paused_seconds,
            checkpoint=saved.fingerprint,
        )
        log.info(f"Saved {self.run.prefix(saved.step)} ({console.size(saved.bytes)}).")
        self.sweep()

    def _write_after_making_room(
        self, checkpoint: Checkpoint, write: Write, error: OSError
    ) -> Checkpoint:
        if self._drop_media():
            log.warning("The disk is full. Dropped the run's images and histograms to make room.")
            with contextlib.suppress(OSError):
                return self._write(checkpoint, write)
        if not self._evict_early(checkpoint):
            raise error
        return self._write(checkpoint, write)

    def _write(self, checkpoint: Checkpoint, write: Write) -> Checkpoint:
        step = checkpoint.step
        self.run.listing.pop(step, None)  # From now on, the step has our name.
        temporary, final = self.run.file(layout.temporary_name(step)), self.run.prefix(step)
        moves = {
            f"{temporary}.{layout.DATA}": f"{final}.{layout.DATA}",
            f"{temporary}.graph": f"{final}.meta",
            f"{temporary}.index": f"{final}.index",
        }
        files.make_folder(self.folder)
        self._make_way(step)
        try:
            with self._lock:
                self._file.record(saving=checkpoint)
            write(temporary, f"{temporary}.graph")
            size = sum(map(files.size, moves))
            for path in moves:
                atomic.sync(path)
            for source, target in moves.items():
                atomic.rename(source, target)
            atomic.sync(self.folder)
            saved = dataclasses.replace(
                checkpoint, bytes=size, fingerprint=layout.fingerprint(final)
            )
        except OSError:
            with contextlib.suppress(OSError):
                clear_unfinished_save(self.folder, step)
                with self._lock:
                    self._file.record(saving=None)
            raise
        with self._lock:
            self._record(saved=saved)
            self._write_state_file()
        return saved

    def _make_way(self, step: int) -> None:
        """Sets aside files that have the new checkpoint's names and that we did not write."""
        if self._ledger.saving and self._ledger.saving.step == step:
            return
        if names := [one for one in layout.our_files(step) if files.exists(self.run.file(one))]:
            target = atomic.set_aside(self.folder, names)
            log.warning(
                f"Files of another {layout.name(step)} were in the way, and are in {target}."
            )

    def _evict_early(self, coming: Checkpoint) -> bool:
        """Deletes what the coming save would evict, but never the newest or a best."""
        with self._lock:
            self._forget_missing()
            if not self.run.checkpoints:
                return False
            newest, now = self.run.checkpoints[max(self.run.checkpoints)], self.run.plan()
            later = self.run.plan(None, dataclasses.replace(coming, bytes=newest.bytes))
            doomed = {
                step: f"the disk is full, and it would soon be {why}"
                for step, why in later.dropped.items()
                if step < newest.step and not now.keeps(step, KeepReason.BEST)
            }
            held = self._held_by_edit(disk_is_full=True)
            doomed = {step: why for step, why in doomed.items() if step not in held}
            self._delete(doomed)
        return bool(doomed)

    def _held_by_edit(self, disk_is_full: bool = False) -> set[int]:
        """Returns the steps that must stay as they are, since the config on disk may want them.

        Those from before the edit always do. Later ones go only by rules that it still has, or to
        make room for a save.
        """
        edit = self._unapplied_edit()
        if edit != self._edit:
            self._edit, self._older_than_edit = edit, set(self.run.checkpoints if edit else ())
        if edit and not (edit.has_same_retention or disk_is_full):
            return set(self.run.checkpoints)
        return self._older_than_edit

    def _forget_missing(self) -> None:
        """Drops from the ledger the checkpoints that a user or `prune` has deleted."""
        on_disk = layout.complete(self.folder)
        if missing := sorted(self.run.checkpoints.keys() - on_disk.keys() - self._ledger.deleting):
            self._record(gone=missing)
            self._write_state_file()

    def sweep(self) -> None:
        """Deletes the checkpoints of ours that no rule wants."""
        with self._lock, self._or_warn("delete old checkpoints"):
            self._forget_missing()
            self._follow_outside_measurement()
            self._slim()
            plan = self.run.plan()
            if plan.over_budget and not self._warned_of_budget:
                log.warning(
                    "The two newest checkpoints, the best and those of keep_steps alone exceed "
                    "max_checkpoint_disk_mb. They are kept all the same."
                )
            self._warned_of_budget = plan.over_budget
            held = self._held_by_edit()
            dropped = {step: why for step, why in plan.dropped.items() if step not in held}
            self._delete(dropped)
            if not dropped:
                self._file.flush()

    def _slim(self) -> None:
        """Applies keep_optimizer_state. It comes first, so that a budget sees the new sizes."""
        rules, checkpoints = self._ledger.retention or Retention(), self.run.checkpoints
        for step in retention.to_slim(checkpoints.values(), rules):
            if step in self._held_by_edit() | self._ledger.deleting:
                continue
            try:
                with self._or_warn(f"remove the optimizer's state from {layout.name(step)}"):
                    if not self.run.is_as_recorded(checkpoints[step]):
                        raise bundle_index.Damaged
                    size = slimming.slim(self.run.prefix(step))
                    self._record(slimmed=step, bytes=size)
                    self._history.add("slim", step, bytes=size)
                    log.info(
                        f"Removed the optimizer's state from {layout.name(step)} "
                        f"(keep_optimizer_state), which is now {console.size(size)}."
                    )
            except (bundle_index.Damaged, bundle_index.Unsupported):  # It is not what we wrote.
                self._record(inherited=step)

    def _delete(self, reasons: dict[int, str]) -> None:
        for step in reasons:
            if not self.run.is_as_recorded(self.run.checkpoints[step]):
                self._record(inherited=step)
        reasons = {s: why for s, why in reasons.items() if not self.run.checkpoints[s].inherited}
        if reasons:
            self._record(deleting=list(reasons))
            self._write_state_file()
        for step, why in reasons.items():
            self._history.add("delete", step, reason=why)
            log.info(f"Deleting {layout.name(step)}: {why}.")
        gone = []
        for step in sorted(self._ledger.deleting):
            # Windows refuses while another program reads it.
            with self._or_warn(f"delete {layout.name(step)}"):
                layout.delete(self.folder, layout.our_files(step))
                if files.exists(spare := f"{self.run.prefix(step)}.{layout.SPARE_DATA}"):
                    files.remove(spare)
                gone.append(step)
        if gone:
            self._record(gone=gone)

    def add_score(self, score: Score, seconds: float, stopping: Stopping | None) -> bool:
        """Records an evaluation of the weights in memory, and says whether they rank as a best."""
        with self._lock:
            if saved := self.run.checkpoints.get(score.step):
                with contextlib.suppress(OSError):
                    tie = saved.fingerprint or self.run.fingerprint(score.step)
                    score = dataclasses.replace(score, checkpoint=tie)
            self._record(scored=score, seconds=seconds, stopping=stopping)
            if score.main and (factor := self._ledger.reductions.get(score.step)):
                self._history.add("reduce", score.step, factor=factor)
                log.info(
                    f"The score has stopped improving, so the learning rate is now {factor:g} of "
                    "its schedule (reduce_on_plateau)."
                )
            try:
                self._forget_missing()
                plan = self.run.plan(None, Checkpoint(score.step, 0, score.step))
            except OSError:  # It cannot be ranked now, so it is saved to be safe.
                return True
            return plan.keeps(score.step, KeepReason.BEST)

    def has_score(self, step: int, metric: str) -> bool:
        """Says whether the trainer has scored this step under its present measurement."""
        with self._lock:
            own = (self._ledger.aliases.applied(one) for one in self._ledger.scores if one.main)
            return metric in scores.by_step(own, self._ledger.measurement).get(step, {})

    def add_failure(self, step: int, cause: str) -> None:
        """Records an evaluation that failed."""
        self._record(evaluation_failed=True)
        self._history.add("eval_failed", step, reason=cause)

    def stops_early(self, rule: Stopping | None) -> bool:
        with self._lock:
            return rule is not None and self._ledger.stops_early(rule)

    def outlook(self, rules: Rules) -> tuple[str, int | None]:
        """Returns the best score in words, and the step of an early stop if nothing improves."""
        with self._lock:
            goal, found = rules.retention.goal, self.run.scores()
            by_step = scores.by_step(found, self.run.trainer_measurement)
            stall = rules.stopping and self._ledger.stall(rules.stopping)
        best = "".join(
            f"best {goal.metric} {console.score(by_step[step][goal.metric])} at step {step}"
            for step in goal.ranking(by_step)[:1]
        )
        if not (stall and rules.stopping) or rules.plateau:
            return best, None
        return best, rules.stopping.last_step(stall, rules.evaluate)

    def finish(self, step: int) -> None:
        self._record(finished_at=step)
