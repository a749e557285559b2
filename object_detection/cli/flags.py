"""Command-line flags, in the forms that TF1's scripts took."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from object_detection.config import edits
from object_detection.config.pipeline import Source
from object_detection.config.unknown_fields import OTHER_TRAINERS_NAMES
from object_detection.console import log
from object_detection.errors import InputError, suggestion

_FIELDS = {name: name for name in (*edits.LIVE, "seed")} | OTHER_TRAINERS_NAMES
_ACCEPTED = ("logtostderr", "alsologtostderr")
_TRUTHS = {
    "true": True,
    "t": True,
    "1": True,
    "yes": True,
    "false": False,
    "f": False,
    "0": False,
    "no": False,
}


def at_least(least: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not text.isdecimal() or int(text) < least:
            raise argparse.ArgumentTypeError(f'"{text}" is not a whole number from {least} up')
        return int(text)

    return whole_number


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return float(text)


class Parser(argparse.ArgumentParser):
    """With `lenient`, as in TF1's scripts, an unknown flag is only a warning."""

    def __init__(self, name: str, description: str | None, lenient: bool = False) -> None:
        super().__init__(name, description=description, allow_abbrev=False)
        self._lenient = lenient
        self._switches: set[str] = set()
        self._names: set[str] = set()
        for accepted in _ACCEPTED if lenient else ():
            self.switch(accepted, argparse.SUPPRESS)

    def flag(self, name: str, text: str, **options: Any) -> None:
        self._names.add(name)
        self.add_argument(f"--{name}", help=text, **options)

    def switch(self, name: str, text: str, default: bool | None = False) -> None:
        """Takes --name, --noname, --name=false and --name false."""
        self._switches.add(name)
        self.flag(name, text, action="store_true", default=default)
        self.add_argument(
            f"--no{name}", action="store_false", dest=name, default=default, help=argparse.SUPPRESS
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def _plain(self, words: Sequence[str]) -> list[str]:
        result, rest = [], list(words)
        while rest:
            word = rest.pop(0)
            name, equals, value = word.lstrip("-").partition("=")
            name = name.replace("-", "_")
            if word.startswith("-") and name in self._switches:
                if not equals:
                    value = rest.pop(0) if rest and rest[0].lower() in _TRUTHS else "true"
                if value.lower() not in _TRUTHS:
                    self.error(f'--{name} takes true or false, not "{value}"')
                word = f"--{'' if _TRUTHS[value.lower()] else 'no'}{name}"
            elif word.startswith("-") and name in self._names:
                word = f"--{name}{equals}{value}"
            elif word.startswith("-") and self._lenient and name in _FIELDS:
                field = _FIELDS[name]
                example = (
                    f"{field} {{ ... }}"
                    if field in ("keep_best", "early_stopping")
                    else f"{field}: {value or 'VALUE'}"
                )
                raise InputError(
                    f"--{name} is not a flag, because the config decides this. Write {example} in"
                    " its train_config block."
                )
            elif word.startswith("-") and self._lenient and name == "eval_all_checkpoints":
                raise InputError(
                    f"--{name} is a flag of legacy/eval.py, and a field of eval_config. Use it"
                    " there."
                )
            result.append(word)
        return result

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        flags, unknown = self.parse_known_args(self._plain(words))
        if unknown:
            text = f"unknown argument {' '.join(unknown)}."
            text += suggestion(unknown[0].partition("=")[0], (f"--{name}" for name in self._names))
            if not self._lenient:
                raise InputError(f"{text} See `{self.prog} --help`.")
            log.warning(f"Ignoring the {text}")
        return flags

    def require(self, flags: argparse.Namespace, *names: str) -> None:
        """After `read`, so that a misspelt flag is named first."""
        if absent := [f"--{name}" for name in names if not getattr(flags, name)]:
            self.error(f"{' and '.join(absent)} must be given")

    def config_flags(self, blocks: dict[str, str]) -> None:
        """`blocks` gives the flag for each block that may come from a file of its own."""
        self.flag("pipeline_config_path", "the whole config", metavar="FILE")
        for block, name in blocks.items():
            self.flag(name, f"instead, a file with what is inside {block}", metavar="FILE")

    def source(self, flags: argparse.Namespace, blocks: dict[str, str]) -> Source:
        paths = {block: getattr(flags, name) for block, name in blocks.items()}
        if flags.pipeline_config_path or not any(paths.values()):
            self.require(flags, "pipeline_config_path")
            for name in (name for name in blocks.values() if getattr(flags, name)):
                log.warning(f"Ignoring --{name}, because --pipeline_config_path is given.")
            return Source(flags.pipeline_config_path)
        self.require(flags, *blocks.values())
        return Source(blocks=paths)
