"""The events that a hook can act on."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from object_detection.engine.state import TrainerState

if TYPE_CHECKING:
    from object_detection.evaluation.structures import EvaluationResult


class TrainerHook:
    """One concern of a run. A subclass overrides the events that it needs."""

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        """Surrounds all other events, and sees any exception that ends the run."""
        yield

    def before_train(self, state: TrainerState) -> None:
        """Comes before the first step of this process."""

    def after_step(self, state: TrainerState) -> None:
        """Comes after each step, whose result is `state.result`."""

    def after_save(self, state: TrainerState, step: int, prefix: str) -> None:
        """Comes once a checkpoint is whole on disk, and before it could be deleted."""

    def during_evaluation(self, state: TrainerState, seconds: float) -> None:
        """Comes after each image of an evaluation that has run for `seconds`."""

    def after_evaluation(self, state: TrainerState, result: EvaluationResult) -> None:
        """Comes once for each evaluation set."""

    def after_edit(self, state: TrainerState) -> None:
        """Comes when an edit to the config has changed `state.rules`."""

    def after_train(self, state: TrainerState) -> None:
        """Comes after the last step, unless an exception ended the run."""


class HookList(TrainerHook):
    """Hooks that each event is passed to, in order."""

    def __init__(self, hooks: Sequence[TrainerHook]) -> None:
        self._hooks = hooks

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            for hook in self._hooks:
                stack.enter_context(hook.running(state))
            for hook in self._hooks:
                hook.before_train(state)
            yield
            for hook in self._hooks:
                hook.after_train(state)

    def after_step(self, state: TrainerState) -> None:
        for hook in self._hooks:
            hook.after_step(state)

    def after_save(self, state: TrainerState, step: int, prefix: str) -> None:
        for hook in self._hooks:
            hook.after_save(state, step, prefix)

    def during_evaluation(self, state: TrainerState, seconds: float) -> None:
        for hook in self._hooks:
            hook.during_evaluation(state, seconds)

    def after_evaluation(self, state: TrainerState, result: EvaluationResult) -> None:
        for hook in self._hooks:
            hook.after_evaluation(state, result)

    def after_edit(self, state: TrainerState) -> None:
        for hook in self._hooks:
            hook.after_edit(state)
