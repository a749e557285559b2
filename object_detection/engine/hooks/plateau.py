"""The hook that applies reduce_on_plateau's factor to the learning rate."""

from __future__ import annotations

from typing import Protocol

from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.state import TrainerState
from object_detection.runs.ledger import Ledger


class HasRateFactor(Protocol):
    """A training step that scales its schedule's learning rate."""

    rate_factor: float


class PlateauHook(TrainerHook):
    """Passes the factor that the ledger's scores have led to on to the next step."""

    def __init__(self, ledger: Ledger, step: HasRateFactor) -> None:
        self._ledger, self._step = ledger, step

    def before_train(self, state: TrainerState) -> None:
        self.after_step(state)

    def after_step(self, state: TrainerState) -> None:
        self._step.rate_factor = self._ledger.rate_factor
