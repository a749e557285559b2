"""The hook that applies edits to the config while the run goes on."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator, Mapping

from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.config import edits
from object_detection.config.pipeline import Pipeline
from object_detection.engine.config_watcher import ConfigWatcher
from object_detection.engine.hooks.base import TrainerHook
from object_detection.engine.state import TrainerState
from object_detection.policy.rules import Rules
from object_detection.runs.history import History


class LiveEditHook(TrainerHook):
    """Takes up the edits that the watcher has found.

    `take_up` returns an edited config's rules, or raises InputError to reject it. `overrides` maps
    each field that a flag overrides to that flag.
    """

    def __init__(
        self,
        watcher: ConfigWatcher,
        take_up: Callable[[Pipeline], Rules],
        history: History,
        overrides: Mapping[str, str],
    ) -> None:
        self._watcher, self._take_up = watcher, take_up
        self._history, self._overrides = history, overrides

    @contextlib.contextmanager
    def running(self, state: TrainerState) -> Iterator[None]:
        self._watcher.write_copy()
        with self._watcher.watching():
            yield

    def after_step(self, state: TrainerState) -> None:
        edited = self._watcher.take()
        if edited is None:
            return
        try:
            state.cadence.rules = self._take_up(edited)
        except InputError as error:
            return self._watcher.reject(error)
        changes = edits.live_changes(self._watcher.current.message, edited.message)
        for name in self._overrides.keys() & changes.keys():
            del changes[name]
            log.warning(f"The edit to {name} has no effect: {self._overrides[name]} overrides it.")
        if changes:
            shown = (
                f"{n}: {json.dumps(old)} -> {json.dumps(new)}" for n, (old, new) in changes.items()
            )
            log.info(f"Applied the edit to {edited.source.watched}: {'; '.join(shown)}.")
            changed = {name: new for name, (_, new) in changes.items()}
            self._history.add("reload", state.step, changed=changed)
        self._watcher.current = edited
        self._watcher.write_copy()
        state.hooks.after_edit(state)
        self._watcher.in_force = edited
