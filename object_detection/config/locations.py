"""Where the paths in a config lead, whichever folder a command is typed in.

A relative path starts at the working folder, as in TF1, or at the config's own folder. A run notes
where its files were and what they held, so that its copy of the config finds them again.
"""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass

import msgspec

from object_detection.common.console import log
from object_detection.common.errors import InputError
from object_detection.config.pipeline import Message, Pipeline, Source
from object_detection.storage import atomic, files, versioned_json

NAME = "data_paths.json"
VERSION = 1
_SAMPLE_BYTES, _SAMPLE_FILES = 2**18, 4


@dataclass(frozen=True)
class _Location:
    """A file, a pattern or a folder as a run last found it."""

    absolute: str
    relative: str | None
    """The path from the run's folder, which holds after the project is moved as a whole."""
    digest: str = ""

    def paths(self, run: str) -> list[str]:
        if self.relative is None or files.is_remote(run):
            return [self.absolute]
        return [os.path.normpath(files.join(run, self.relative)), self.absolute]


@dataclass(frozen=True)
class _Record:
    """The content of data_paths.json."""

    project: _Location
    """The folder at which relative paths started."""
    paths: dict[str, _Location]
    """Each path as the config has it."""
    config_is_copy: bool


def matches(pattern: str) -> list[str]:
    """Returns the files that a path, a pattern or TF1's NAME@SHARDS stands for."""
    found = files.glob(pattern)
    if not found and (shards := re.fullmatch(r"(.+)@(\d{1,5})", pattern)):
        return files.glob(f"{shards[1]}-?????-of-{int(shards[2]):05d}")
    return found


def _digest(pattern: str) -> str:
    """Tells one data set from another by its files' sizes and ends. Empty if there is no file."""
    paths = [path for path in matches(pattern) if not files.is_folder(path)]
    digest = hashlib.sha256(str([files.size(path) for path in paths]).encode())
    for path in paths[:_SAMPLE_FILES]:
        with files.opened(path) as file:
            digest.update(file.read(_SAMPLE_BYTES))
            file.seek(max(files.size(path) - _SAMPLE_BYTES, 0))
            digest.update(file.read())
    return digest.hexdigest()[:16] if paths else ""


def _written(message: Message) -> list[str]:
    """Returns the local records and label maps that a config names."""
    readers = (message.train_input_reader, *message.eval_input_reader)
    paths = (
        p for one in readers for p in (*one.tf_record_input_reader.input_path, one.label_map_path)
    )
    return [path for path in dict.fromkeys(paths) if path and not files.is_remote(path)]


def _is_relative(path: str) -> bool:
    return not (files.is_remote(path) or os.path.isabs(os.path.expanduser(path)))


def _under(folder: str, path: str) -> str:
    return files.join(folder, path) if folder and _is_relative(path) else os.path.expanduser(path)


def _read(run: str) -> _Record | None:
    """Returns a folder's record. Without one, the paths are looked for, as in an older run."""
    return versioned_json.read(
        files.join(run, NAME), VERSION, lambda c: msgspec.convert(c, _Record)
    )


def project_folder(pipeline: Pipeline) -> str:
    """Returns the folder at which the config's relative paths start, or "" for the working one.

    Raises:
        InputError: Two folders have all the files, with different content.
    """
    working, home = pipeline.source.working_folder, files.parent(pipeline.source.watched)
    paths = list(filter(_is_relative, _written(pipeline.message)))
    record = _read(home) if paths else None
    for folder in record.project.paths(home) if record else ():
        if all(matches(_under(folder, path)) for path in paths):
            return folder
    folders = [working, home]
    if paths and files.exists(files.join(home, "checkpoint")):  # A run is usually in its project.
        folders.append(files.parent(files.absolute(home)))
    found = {one: sum(bool(matches(_under(one, path))) for path in paths) for one in folders}
    first, *others = (one for one in folders if found[one] == max(found.values()))
    for other in (one for one in others if not files.same(first or ".", one)):
        for path in paths:
            both = [_under(first, path), _under(other, path)]
            if "" != _digest(both[0]) != _digest(both[1]) != "":
                raise InputError(
                    f'{pipeline.source.watched}: "{path}" could be {files.absolute(both[0])} or '
                    f"{files.absolute(both[1])}, which differ. Write the whole path in the config, "
                    f"or run the command in {files.absolute(other)}."
                )
    return first


def locate(pipeline: Pipeline, path: str, same_data: bool = False) -> str:
    """Returns where a record pattern or a label map of the config is now.

    Args:
        pipeline: The config, which may be the one in a run's folder.
        path: The path as the config has it.
        same_data: Whether to refuse a file whose content is not what the run last had.

    Raises:
        InputError: The path has two readings, or `same_data` does not hold.
    """
    if files.is_remote(path):
        return path
    home = files.parent(pipeline.source.watched)
    record = _read(home)
    if record is None or (known := record.paths.get(path)) is None:
        return _under(project_folder(pipeline), path)
    here = _under(pipeline.source.working_folder, path)
    order = [*known.paths(home), here] if _is_relative(path) else [here, *known.paths(home)]
    there = [one for one in order if matches(one)]
    if same_data or record.config_is_copy:
        if same := next((one for one in there if _digest(one) == known.digest), None):
            return same
        if same_data and there:
            raise InputError(
                f"{there[0]} is not the data that the run in {home} last had. Put that back, or "
                "name a config of your own with --pipeline_config_path to use this."
            )
    return there[0] if there else order[0]


def other_path(pipeline: Pipeline, path: str) -> str:
    """Returns where the starting weights are, or where an evaluation's file goes."""
    if not path or ":" in path[2:]:  # An address, or zoo:NAME.
        return path
    here = _under(pipeline.source.working_folder, path)
    in_project = _under(project_folder(pipeline), path)
    only_here = files.glob(here + "*") and not files.glob(in_project + "*")
    return here if only_here else in_project


def for_run(source: Source, run: str) -> Source:
    """Makes the config's own folder the working one, if the run has started its paths there."""
    record, home = _read(run), files.parent(source.watched)
    is_project = record and files.same(record.project.paths(run)[0], home)
    if is_project and not files.same(home, source.working_folder or "."):
        return Source(source.path, source.blocks, home)
    return source


def _location(path: str, run: str, digest: str = "") -> _Location:
    try:
        is_local = not (files.is_remote(run) or files.is_remote(path))
        relative = os.path.relpath(path, run).replace(os.sep, "/") if is_local else None
    except ValueError:  # On another of Windows' drives.
        relative = None
    return _Location(files.absolute(path), relative, digest)


def from_run(path: str, run: str) -> str:
    """Returns a path from a run's folder, so that it holds after a move, or else a whole path."""
    location = _location(path, run)
    return location.relative or location.absolute


def _write(folder: str, record: _Record) -> None:
    path = files.join(folder, NAME)
    if files.exists(path) and _read(folder) is None:
        log.warning(f"{path} is not ours, and is now in {atomic.set_aside(folder, [NAME])}.")
    versioned_json.write(path, VERSION, vars(record), indent=1)


def mark_project(folder: str, project: str) -> None:
    """Notes that the relative paths of the config in `folder` start at `project`."""
    _write(folder, _Record(_location(project, folder), {}, False))


def remember(pipeline: Pipeline, run: str) -> None:
    """Notes in a run's folder where the config's data is now, and what it holds."""
    found = {path: locate(pipeline, path) for path in _written(pipeline.message)}
    record = _Record(
        _location(project_folder(pipeline) or ".", run),
        {path: _location(now, run, _digest(now)) for path, now in found.items() if matches(now)},
        not files.same(files.parent(pipeline.source.watched), run),
    )
    _write(run, record)
