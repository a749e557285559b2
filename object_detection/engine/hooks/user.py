"""The hooks that users pass to `od.train`."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from object_detection.common.errors import InputError
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.signals import StopRequest
from object_detection.engine.state import StopReason, TrainerState

if TYPE_CHECKING:
    from object_detection.evaluation.structures import EvaluationResult


class StopTraining(Exception):
    """A hook's request that the run save its step and return."""


class Hook:
    """Base class of users' hooks. The methods run on the thread that called `train`."""

    def before_train(self, step: int) -> None:
        """Is called before the first step, with the step that the run starts or resumes from."""

    def after_step(self, step: int, losses: dict[str, float]) -> None:
        """Is called after each step, with the losses by their TensorBoard tags."""

    def after_evaluation(self, step: int, metrics: dict[str, float]) -> None:
        """Is called with the first evaluation reader's metrics, among them "mAP" and "loss"."""

    def after_save(self, step: int, prefix: str) -> None:
        """Is called once a checkpoint is whole. It is not deleted before this returns."""

    def after_train(self, step: int) -> None:
        """Is called once the last step is saved and scored, unless the run ends with an error."""


def checked(hooks: Sequence[Hook]) -> list[Hook]:
    """Returns the hooks as a list, and refuses anything else before a run starts."""
    if isinstance(hooks, Sequence) and all(isinstance(one, Hook) for one in hooks):
        return list(hooks)
    raise InputError(
        f"hooks cannot be {hooks!r}. Give a list of objects whose class derives from od.Hook, as "
        "in hooks=[MyHook()]."
    )


class UserHooks(TrainerHook):
    """Calls the user's hooks. Whatever they raise, the run saves before it ends."""

    def __init__(self, hooks: Sequence[Hook], request: StopRequest) -> None:
        self._hooks, self._request = hooks, request
        self._error: BaseException | None = None

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        yield
        for hook in () if self._error else self._hooks:
            with self._guarded(state):
                hook.after_train(state.step)
        if self._error:
            raise self._error

    @contextlib.contextmanager
    def _guarded(self, state: TrainerState) -> Iterator[None]:
        try:
            yield
        except StopTraining:
            state.stop(StopReason.HOOK)
        except (Exception, SystemExit) as error:
            self._error = self._error or error
            state.stop(StopReason.ERROR)
        except KeyboardInterrupt as interrupt:
            if self._request.signal:  # A second Ctrl-C stops at once.
                raise
            self._error = self._error or interrupt
            state.stop(StopReason.SIGNAL)

    def before_train(self, state: TrainerState) -> None:
        for hook in self._hooks:
            with self._guarded(state):
                hook.before_train(state.step)

    def after_step(self, state: TrainerState) -> None:
        for hook in self._hooks:
            with self._guarded(state):
                hook.after_step(state.step, dict(state.result.losses))

    def after_evaluation(self, state: TrainerState, result: EvaluationResult) -> None:
        metrics = {tag: math.nan if v is None else v for tag, v in result.score.metrics.items()}
        for hook in self._hooks if result.score.main else ():
            with self._guarded(state):
                hook.after_evaluation(result.score.step, dict(metrics))

    def after_save(self, state: TrainerState, step: int, prefix: str) -> None:
        for hook in self._hooks:
            with self._guarded(state):
                hook.after_save(step, prefix)
