"""Command-line flags, in the forms that the old trainers' scripts took."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from object_detection.common.console import log
from object_detection.common.errors import InputError, suggestion
from object_detection.config import edits
from object_detection.config.checks.unknown_fields import OTHER_TRAINERS_NAMES
from object_detection.config.pipeline import Source
from object_detection.storage import files

_FIELDS = {name: name for name in (*edits.LIVE_TRAIN_FIELDS, "seed")} | OTHER_TRAINERS_NAMES
_IGNORED = {
    "num_eval_steps": "num_examples in eval_config",
    "max_checkpoints_to_keep": "max_to_keep in train_config",
}
"""Tutorials pass these flags, which the old scripts ignore. Each has a field for its job."""
_WITHOUT_EFFECT = ("logtostderr", "alsologtostderr")
_BOOLEANS = dict.fromkeys(("true", "t", "1", "yes"), True) | dict.fromkeys(
    ("false", "f", "0", "no"), False
)
_LINE_CONTINUATIONS = " \t\r\n\\^`"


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


def _boolean(text: str) -> bool:
    if text.lower() not in _BOOLEANS:
        raise argparse.ArgumentTypeError(f'it takes true or false, not "{text}"')
    return _BOOLEANS[text.lower()]


def _name(word: str) -> str:
    return word.lstrip("-").partition("=")[0].replace("-", "_")


class Parser(argparse.ArgumentParser):
    """A parser with absl's spellings. With `lenient`, an unknown flag is only a warning."""

    def __init__(self, name: str, description: str | None, lenient: bool = False) -> None:
        super().__init__(name, description=description, allow_abbrev=False)
        self._lenient = lenient
        self._switches: set[str] = set()
        self._names: set[str] = set()
        for accepted in _WITHOUT_EFFECT if lenient else ():
            self.switch(accepted, argparse.SUPPRESS)

    def flag(self, name: str, text: str, metavar: str | None = None, **options: Any) -> None:
        self._names.add(name)
        self.add_argument(f"--{name}", help=text, metavar=metavar, **options)

    def number(self, name: str, text: str, least: int, default: int | None = None) -> None:
        self.flag(name, text, "N", type=at_least(least), default=default)

    def switch(self, name: str, text: str, default: bool | None = False) -> None:
        """Adds a flag that takes --name, --noname, --name=false and --name false."""
        self._switches.add(name)
        self.flag(name, text, "BOOL", nargs="?", type=_boolean, const=True, default=default)
        self.add_argument(
            f"--no{name}", action="store_false", dest=name, default=default, help=argparse.SUPPRESS
        )

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See `{self.prog} --help`.")

    def _spelt_out(self, words: Sequence[str], switches_take_values: bool) -> list[str]:
        """Spells flags with two dashes and underscores, and keeps switches off the next word."""
        result = []
        for word, following in zip(words, [*words[1:], ""], strict=False):
            if word.startswith("-") and _name(word) in self._names:
                word = "--" + _name(word) + "".join(word.partition("=")[1:])
                takes_next = switches_take_values and following.lower() in _BOOLEANS
                if word[2:] in self._switches and not takes_next:
                    word += "=true"
            result.append(word)
        return result

    def _refuse_config_field(self, word: str) -> None:
        name, value = _name(word), word.partition("=")[2]
        if name == "eval_all_checkpoints":
            raise InputError(
                f"--{name} is a flag of legacy/eval.py, and a field of eval_config. Use it there."
            )
        if name not in _IGNORED and (field := _FIELDS.get(name)):
            is_block = field in ("keep_best", "early_stopping", "reduce_on_plateau")
            example = f"{field} {{ ... }}" if is_block else f"{field}: {value or 'VALUE'}"
            raise InputError(
                f"--{name} is not a flag, because the config decides this. Write {example} in its "
                "train_config block."
            )

    def _refuse_misleading(self, words: Sequence[str], unknown: Sequence[str]) -> None:
        """Refuses a stray word that may be a flag, or part of one's value."""
        flag = ""
        for word in words:
            if word.startswith("-") and not word[1:2].isdigit():
                flag = _name(word)
                if word in unknown:
                    self._refuse_config_field(word)
            elif word in unknown and word.strip(_LINE_CONTINUATIONS):
                if flag in self._names and flag not in _WITHOUT_EFFECT:
                    self.error(
                        f'--{flag} takes one value, and "{word}" follows it. Put quotes round a '
                        "value with spaces in it, and write no * in a path"
                    )
                if "=" in word or _name(word) in self._names:
                    self.error(f'"{word}" is no flag. Start a flag with two plain dashes')

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        try:
            flags, unknown = self.parse_known_args(spelt := self._spelt_out(words, True))
        except InputError:  # In `status --json 1`, the 1 is the run.
            flags, unknown = self.parse_known_args(spelt := self._spelt_out(words, False))
        if unknown:
            text = f"unknown argument {' '.join(unknown)}."
            fields = [_IGNORED[_name(word)] for word in unknown if _name(word) in _IGNORED]
            known = (f"--{name}" for name in self._names)
            text += "".join(f" The config decides this: write {field}." for field in fields)
            text += "" if fields else suggestion(unknown[0].partition("=")[0], known)
            if not self._lenient:
                raise InputError(f"{text} See `{self.prog} --help`.")
            self._refuse_misleading(spelt, unknown)
            log.warning(f"Ignoring the {text}")
        for name, value in vars(flags).items():  # A shell leaves the ~ in --flag=~/path alone.
            if isinstance(value, str):
                setattr(flags, name, files.as_text(value))
        return flags

    def require(self, flags: argparse.Namespace, *names: str) -> None:
        """Refuses missing flags. Call it after `read`, so that a misspelt flag is named first."""
        if absent := [f"--{name}" for name in names if not vars(flags)[name]]:
            self.error(f"{' and '.join(absent)} must be given")

    def scores_flag(self) -> None:
        self.flag("scores", "choose the best by the scores of this eval_dir", "NAME")

    def config_flags(self, blocks: dict[str, str]) -> None:
        """Adds the flags that name a config: one whole file, or a file for each of `blocks`."""
        self.flag("pipeline_config_path", "the whole config", "FILE")
        for block, name in blocks.items():
            self.flag(name, f"instead, a file with what is inside {block}", "FILE")

    def source(self, flags: argparse.Namespace, blocks: dict[str, str]) -> Source:
        paths = {block: vars(flags)[name] for block, name in blocks.items()}
        if flags.pipeline_config_path or not any(paths.values()):
            self.require(flags, "pipeline_config_path")
            for name in (name for name in blocks.values() if vars(flags)[name]):
                log.warning(f"Ignoring --{name}, because --pipeline_config_path is given.")
            return Source(flags.pipeline_config_path)
        self.require(flags, *blocks.values())
        return Source(blocks=paths)
