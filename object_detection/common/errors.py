"""The failures that reach the user as a message instead of a traceback."""

from __future__ import annotations

import contextlib
import difflib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from object_detection.common.console import log


class RunError(Exception):
    """A failure to finish the work, which ends a command with exit code 1."""

    exit_code = 1


class InputError(RunError):
    """A mistake in the user's input. Its text names the place, the cause and the fix."""

    exit_code = 2


class Place(str):
    """A file and line, with the key of the config's field that is written there."""

    key: str

    @classmethod
    def of(cls, text: str, key: str) -> Place:
        place = cls(text)
        place.key = key
        return place


@dataclass
class Findings:
    """Collects problems, so that the user sees them all at once."""

    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    """The key of the config's field that each error is about."""

    def error(self, place: str, text: str) -> None:
        self.errors.append(f"{place}: {text}")
        if isinstance(place, Place):
            self.keys[self.errors[-1]] = place.key

    def warn(self, place: str, text: str) -> None:
        self.warnings.append(f"{place}: {text}")

    @contextlib.contextmanager
    def collecting(self) -> Iterator[None]:
        """Turns an InputError that is raised inside it into one more error."""
        try:
            yield
        except InputError as error:
            self.errors += str(error).split("\n")

    def raise_errors(self) -> None:
        errors = list(dict.fromkeys(self.errors))
        if len(errors) > 1:
            errors = [f"{len(errors)} problems:", *(f"- {error}" for error in errors[:100])]
            if len(self.errors) > 100:
                errors.append("Only the first 100 are shown.")
        if errors:
            raise InputError("\n".join(errors))

    def report(self) -> None:
        """Logs the warnings and raises the errors."""
        for warning in dict.fromkeys(self.warnings):
            log.warning(warning)
        self.warnings.clear()
        self.raise_errors()


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Returns a sentence that offers the nearest choice, or nothing if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    nearest = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f' Did you mean "{by_lower[nearest[0]]}"?' if nearest else ""
