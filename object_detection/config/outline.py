"""The nesting of a text-format file, with line numbers.

protobuf's parser stops at the first mistake and forgets where fields were. The outline lets us hand
it one value at a time, and so report every mistake with its line.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from object_detection.common.errors import InputError

MAX_DEPTH = 32
BACKSLASH_FIX = 'Write the path with forward slashes, as in "C:/data/train.record".'
_TOKEN = re.compile(
    r"""(?P<skip>[^\S\n]+|\#[^\n]*|[\ufeff\u200b])|(?P<newline>\n)
    |(?P<string>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    |(?P<word>[\w.+-]+)|(?P<mark>[{}<>\[\]:,;])|(?P<other>.)""",
    re.VERBOSE,
)
_CLOSERS = {"{": "}", "<": ">"}


@dataclass
class Entry:
    """A field as written: a block with children, or the text of one value."""

    name: str
    line: int
    value: str | None = None
    children: list[Entry] = field(default_factory=list)


class _Token(NamedTuple):
    kind: str
    text: str
    line: int


def _stray(character: str, rest_of_line: str) -> str:
    if character in "“”\u2018\u2019„«»":
        return (
            f"curly quotes ({character}), which word processors and web pages put in. "
            'Retype them as straight quotes (").'
        )
    if character in "\"'" and "\\" in rest_of_line:
        return f"a single backslash hides the closing quote. {BACKSLASH_FIX}"
    if character in "\"'":
        return "a quote is never closed. Close it on the same line with the same straight quote."
    if character == "=":
        return 'found "=". Write a colon, as in "num_steps: 100".'
    return f"unexpected character {character!r}. Put paths in quotes, and start comments with #."


class _Parser:
    def __init__(self, path: str, text: str) -> None:
        self._path = path
        self._lines = text.split("\n")
        self._tokens: list[_Token] = []
        line = 1
        for match in _TOKEN.finditer(text):
            if match.lastgroup == "newline":
                line += 1
            elif match.lastgroup == "other":
                raise self._error(line, _stray(match[0], self._lines[line - 1]))
            elif match.lastgroup != "skip":
                self._tokens.append(_Token(str(match.lastgroup), match[0], line))
        self._tokens.append(_Token("end", "the end of the file", line))
        self._tokens.reverse()
        self._misaligned: Entry | None = None

    def _error(self, line: int, text: str) -> InputError:
        return InputError(f"{self._path}:{line}: {text}")

    def _take(self, *texts: str) -> _Token | None:
        return self._tokens.pop() if self._tokens[-1].text in texts else None

    def _indent(self, line: int) -> int:
        text = self._lines[line - 1].expandtabs(4)
        return len(text) - len(text.lstrip())

    def block(self, owner: Entry, closer: str | None, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(owner.line, f"blocks nest more than {MAX_DEPTH} deep. Close some.")
        while self._tokens[-1].kind == "word":
            self._field(owner, depth)
            self._take(",", ";")
        token = self._tokens[-1]
        if token.text == closer:
            self._tokens.pop()
            if self._misaligned is None and self._indent(token.line) < self._indent(owner.line):
                self._misaligned = owner
        elif token.kind == "end" and closer:
            # The parser notices at the outermost block; indentation shows the likelier one.
            culprit = self._misaligned or owner
            raise self._error(
                culprit.line,
                f'unbalanced braces: a "{closer}" is missing, probably the one that closes '
                f'"{culprit.name}" from this line. Add it.',
            )
        elif token.text in _CLOSERS.values():
            raise self._error(
                token.line,
                f'unbalanced braces: this "{token.text}" closes nothing. Remove it, or an extra '
                'one above it, or add the missing "{".',
            )
        elif token.kind != "end":
            raise self._error(
                token.line,
                f'expected a field name but found {token.text}. Write "name: value" or '
                '"name { ... }".',
            )

    def _field(self, owner: Entry, depth: int) -> None:
        name = self._tokens.pop()
        if name.text.isdigit() and owner.children and owner.children[-1].line == name.line:
            raise self._error(
                name.line,
                f"the number for {owner.children[-1].name} has a comma or a space in it. "
                "Write numbers as 20000 or 0.004.",
            )
        colon = self._take(":")
        if not self._take("["):
            owner.children.append(self._value(name, bool(colon), depth))
            return
        while not self._take("]"):
            owner.children.append(self._value(name, True, depth))
            self._take(",")

    def _value(self, name: _Token, after_colon: bool, depth: int) -> Entry:
        entry = Entry(name.text, name.line)
        if opener := self._take(*_CLOSERS):
            self.block(entry, _CLOSERS[opener.text], depth + 1)
            return entry
        if not after_colon:
            raise self._error(name.line, f'"{name.text}" needs a ":" or a "{{" after it. Add one.')
        token = self._tokens.pop()
        next_field = token.line > name.line and token.kind == "word"
        if token.kind not in ("word", "string") or (
            next_field and self._tokens[-1].text in (":", "{")
        ):
            raise self._error(name.line, f'"{name.text}" has no value. Write one, or remove it.')
        entry.value = token.text
        while token.kind == self._tokens[-1].kind == "string":
            entry.value += " " + self._tokens.pop().text
        return entry


def parse(path: str, text: str) -> list[Entry]:
    root = Entry("", 1)
    _Parser(path, text).block(root, None, 0)
    return root.children
