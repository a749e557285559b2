"""Reads a text-format file into a message, remembering the line of every field."""

from __future__ import annotations

import io
import re
from typing import Any

from google.protobuf import text_format
from google.protobuf.descriptor import FieldDescriptor

from object_detection.common.errors import Findings, InputError, Place
from object_detection.config import outline
from object_detection.config.checks import unknown_fields
from object_detection.storage import files

MAX_BYTES = 4_000_000
PATH_FIELDS = (
    "input_path",
    "label_map_path",
    "fine_tune_checkpoint",
    "export_path",
    "visualization_export_dir",
)
# A doubled backslash, an escaped quote, or protobuf's own spelling of a non-ASCII character.
_MEANT_ESCAPES = re.compile(r"\\\\|\\['\"]|\\3[0-7]{2}(?:\\2[0-7]{2})+")
_EXPECTED = {
    FieldDescriptor.CPPTYPE_BOOL: "true or false",
    FieldDescriptor.CPPTYPE_STRING: "text in quotes",
    FieldDescriptor.CPPTYPE_FLOAT: "a number",
    FieldDescriptor.CPPTYPE_DOUBLE: "a number",
    FieldDescriptor.CPPTYPE_INT32: "a whole number, below 2147483648",
    FieldDescriptor.CPPTYPE_INT64: "a whole number, below 2^63",
    FieldDescriptor.CPPTYPE_UINT32: "a whole number from 0 to 4294967295",
}
LFS_POINTER = (
    "this is a Git LFS pointer, not the file itself. Run `git lfs pull` in the repository that it "
    "came from, or download the real file."
)


def is_lfs_pointer(start: bytes) -> bool:
    return start.startswith(b"version https://git-lfs")


def read_bytes(path: str, max_bytes: int = MAX_BYTES) -> bytes:
    """Reads a file, up to one byte past the limit on its size."""
    try:
        if files.is_folder(path):
            raise InputError(f"{path}: this is a folder. Name the file in it.")
        return files.read(path, min(files.size(path), max_bytes) + 1)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read: {files.reason(error)}. Check the path."
        ) from None


def read_text(path: str, max_bytes: int = MAX_BYTES) -> str:
    return as_text(path, read_bytes(path, max_bytes), max_bytes)


def as_text(path: str, data: bytes, max_bytes: int = MAX_BYTES) -> str:
    """Decodes a user's UTF-8 file, and gives it plain newlines."""
    if len(data) > max_bytes:
        raise InputError(
            f"{path}: larger than the limit of {max_bytes // 10**6} MB. Is it the right file?"
        )
    if is_lfs_pointer(data):
        raise InputError(f"{path}: {LFS_POINTER}")
    if data[:2] in (b"\xff\xfe", b"\xfe\xff") or b"\0" in data[:2]:
        raise InputError(
            f'{path}: saved as UTF-16 (Notepad\'s "Unicode", and PowerShell\'s ">"). '
            "Save it as UTF-8."
        )
    try:
        return io.StringIO(data.decode("utf-8-sig"), newline=None).read()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: this is not UTF-8 text. Save it as UTF-8.") from None


def is_repeated(message: Any, name: str) -> bool:
    # Descriptors have no one way to ask this on every protobuf that we allow.
    return hasattr(getattr(message, name), "append")


class Places:
    """Where each field was written. Keys look like train_config.keep_best[0].metric."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.written: dict[str, str] = {}
        self.twice: list[tuple[str, str]] = []
        """The key and the earlier place of each single value that was written again."""

    def __call__(self, key: str) -> str:
        """The field's file and line, or those of the nearest block around it."""
        near = key
        while near and near not in self.written and f"{near}[0]" not in self.written:
            near = near.rpartition(".")[0]
        return Place.of(self.written.get(near) or self.written.get(f"{near}[0]") or self._path, key)


def merge(
    path: str, text: str, message: Any, places: Places, findings: Findings, prefix: str = ""
) -> None:
    """Merges what can be understood into `message`, and reports the rest."""

    def fill(entries: list[outline.Entry], target: Any, prefix: str) -> None:
        for entry in entries:
            # A control in the wrong block stops every command, since it was meant to be used.
            is_stray = (
                entry.name not in target.DESCRIPTOR.fields_by_name
                and unknown_fields.is_control(entry.name)
            )
            place = Place.of(f"{path}:{entry.line}", "" if is_stray else prefix + entry.name)
            if len(findings.errors) > 100:
                return
            if problem := _misplaced(entry, target, message):
                findings.error(place, problem)
                continue
            if problem := _displaced(entry.name, target):
                findings.warn(place, problem)
            current = getattr(target, entry.name)
            repeated = is_repeated(target, entry.name)
            key = prefix + entry.name + (f"[{len(current)}]" if repeated else "")
            if entry.value is None:
                child = current.add() if repeated else current
                child.SetInParent()
                places.written.setdefault(key, place)
                fill(entry.children, child, key + ".")
                continue
            if key in places.written:
                places.twice.append((key, places.written[key]))
            places.written[key] = place
            if problem := _set(target, entry.name, entry.value):
                findings.error(place, problem)

    fill(outline.parse(path, text), message, prefix)


def _misplaced(entry: outline.Entry, target: Any, root: Any) -> str | None:
    field = target.DESCRIPTOR.fields_by_name.get(entry.name)
    if field is None:
        return unknown_fields.explain(entry.name, target.DESCRIPTOR, root.DESCRIPTOR)
    if field.message_type and entry.value is not None:
        return f"{entry.name} is a block. Write {entry.name} {{ ... }}."
    if not field.message_type and entry.value is None:
        return f'{entry.name} takes a value, not a block. Write "{entry.name}: value".'
    return None


def _displaced(name: str, target: Any) -> str | None:
    """Returns a warning if a field displaces an earlier choice in its block, as in TF1."""
    choice = target.DESCRIPTOR.fields_by_name[name].containing_oneof
    rival = choice and target.WhichOneof(choice.name)
    if not rival or rival == name:
        return None
    several = target.DESCRIPTOR.name == "PreprocessingStep"
    fix = "Give each its own data_augmentation_options block." if several else "Remove one."
    return f"{name} shares a block with {rival}, and only the last one counts. {fix}"


def _set(target: Any, name: str, value: str) -> str | None:
    if name in PATH_FIELDS and "\\" in _MEANT_ESCAPES.sub("", value):
        return (
            f"{name} has single backslashes, which start escapes such as \\t and \\n here. "
            + outline.BACKSLASH_FIX
        )
    try:
        text_format.Merge(f"{name}: {value}", target)
    except (text_format.ParseError, ValueError):
        field = target.DESCRIPTOR.fields_by_name[name]
        if field.enum_type:
            expected = "one of " + ", ".join(field.enum_type.values_by_name) + ", without quotes"
        else:
            expected = _EXPECTED[field.cpp_type]
        return f"{name} cannot be {value[:80]}. Write {expected}."
    return None
