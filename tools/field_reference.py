"""Writes docs/fields.md from the comments in protos/: python -m tools.field_reference"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs" / "fields.md"
_FIRST = ("pipeline", "train", "eval", "input_reader", "optimizer", "preprocessor", "model")
_FIELD = re.compile(r"(optional |repeated )?([\w.]+) (\w+) = \d+(?: \[default = (.*)\])?;")
_INTRODUCTION = """# Every config field

Generated from `protos/` by `python -m tools.field_reference`. A field that is not here is refused.
"""


def _sections(text: str) -> Iterator[str]:
    comment: list[str] = []
    open_blocks: list[list[str]] = []
    finished: list[list[str]] = []
    for line in map(str.strip, text.splitlines()):
        if line.startswith("//"):
            comment.append(line[2:].strip())
            continue
        note, comment = " ".join(comment).replace("*", r"\*").replace("|", r"\|"), []
        if start := re.match(r"(message|enum) (\w+) \{", line):
            finished.append([f"## {start[2]}\n", *([f"{note}\n"] if note else [])])
            open_blocks += [] if line.endswith("}") else [finished[-1]]
        elif line.startswith("oneof"):
            open_blocks.append(open_blocks[-1])
        elif line == "}":
            open_blocks.pop()
        elif field := _FIELD.fullmatch(line):
            label, kind, name, default = field.groups()
            rows = open_blocks[-1]
            rows += (
                []
                if rows[-1].startswith("|")
                else ["| field | type | default | meaning |", "|---|---|---|---|"]
            )
            kind = f"[{kind}](#{kind.split('.')[-1].lower()})" if kind[0].isupper() else kind
            how = {"repeated ": ", repeated", None: ", one choice of the block"}.get(label, "")
            rows.append(f"| `{name}` | {kind}{how} | {default or ''} | {note} |")
        elif value := re.fullmatch(r"(\w+) = -?\d+;", line):
            open_blocks[-1].append(f"- `{value[1]}`: {note}" if note else f"- `{value[1]}`")
    return ("\n".join(lines).rstrip() + "\n" for lines in finished)


def page() -> str:
    paths = sorted(
        set((ROOT / "protos").glob("*.proto"))
        - {ROOT / "protos" / f"{name}.proto" for name in ("bundle", "onnx")},  # In no config.
        key=lambda p: ((*_FIRST, p.stem).index(p.stem), p.stem),
    )
    return "\n".join(
        [
            _INTRODUCTION,
            *(one for path in paths for one in _sections(path.read_text(encoding="utf-8"))),
        ]
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
