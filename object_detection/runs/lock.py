"""The lock that keeps a second trainer out of a run folder."""

from __future__ import annotations

import contextlib

from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.storage import files, locks, outputs

NAME = "trainer.lock"


class FolderLock(contextlib.ExitStack):
    """A lock that keeps other trainers out, from `acquire` until it is closed."""

    def __init__(self, folder: str) -> None:
        super().__init__()
        self._folder = folder
        self._acquired = False

    def acquire_if_used(self) -> None:
        """Writes nothing, so a run can do this before it has been checked."""
        if files.exists(files.join(self._folder, NAME)):
            self.acquire()

    def acquire(self) -> None:
        if self._acquired:
            return
        outputs.make_folder(self._folder)
        self._acquired = True
        try:
            self.enter_context(locks.held(files.join(self._folder, NAME), wait_seconds=1))
        except TimeoutError:
            raise InputError(
                f"{self._folder}: another trainer is running in this folder. Stop it first, or "
                "give this run a folder of its own."
            ) from None
        except (OSError, NotImplementedError) as error:
            log.warning(
                f"{self._folder}: cannot lock this folder ({files.reason(error)}). Take care not "
                "to start a second trainer in it."
            )


def has_trainer(folder: str) -> bool:
    path = files.join(folder, NAME)
    try:
        if files.exists(path):
            with locks.held(path, wait_seconds=0):
                pass
    except TimeoutError:
        return True
    except (OSError, NotImplementedError):
        pass
    return False
