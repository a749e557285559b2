"""Tells the user how to open pre-labels in each labelling tool."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Sequence

from object_detection.common.console import listed
from object_detection.labelled.prelabels.destinations import Destination
from object_detection.storage import files

CLASSES = ".tool_classes.txt"
"""The list to start a tool with. A visible one would come to name the YOLO labels near it."""
_MOST_COMMANDS = 5


def _line(*words: str) -> str:
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def _commands(lines: Sequence[str]) -> str:
    more = [f"and likewise in {len(lines) - _MOST_COMMANDS} more folders"]
    return "\n  ".join(["", *lines[:_MOST_COMMANDS], *more * (len(lines) > _MOST_COMMANDS)])


def _shown(path: str) -> str:
    """Returns a path as the user would type it here, which no tool takes for a flag."""
    text = files.relative(path, ".")
    return f"./{text}" if text.startswith("-") else text


def _file(destination: Destination) -> str:
    return next(iter(destination.targets.values()))


def labelimg(list_name: str, destinations: Sequence[Destination]) -> str:
    lines = [
        _line("labelImg", *map(_shown, (one.photos, files.join(one.labels, list_name), one.labels)))
        for one in destinations
    ]
    return (
        "To correct them, start labelImg with all three arguments. Without the second, it saves"
        f" its own stock list over classes.txt.{_commands(lines)}"
    )


def labelme(destinations: Sequence[Destination]) -> str:
    lines = [
        _line("labelme", _shown(one.photos), "--output", _shown(one.labels))
        + " "
        + _line("--labels", _shown(files.join(one.labels, CLASSES)))
        for one in destinations
    ]
    return f"To correct them in LabelMe:{_commands(lines)}"


def cvat(destinations: Sequence[Destination]) -> str:
    return "\n".join(
        f"To correct them in CVAT:\n  1. Create a task with the labels {listed(one.classes, 100)},"
        f" and the photos in {_shown(one.photos)} (as a zip, if it has subfolders).\n  2. Under"
        f' Actions, Upload annotations, choose "COCO 1.0" and {_shown(_file(one))}.\n  3. Export'
        f' the task as "COCO 1.0", and unpack that in {_shown(one.labels)}.'
        if files.exists(_file(one))
        else f"Label the photos in {_shown(one.photos)} from scratch."
        for one in destinations[:_MOST_COMMANDS]
    )


def interface_of(destination: Destination) -> str:
    """Returns the path of the labelling interface that goes with a file of Label Studio's tasks."""
    return _file(destination).removesuffix(".json") + "_interface.xml"


def label_studio(destinations: Sequence[Destination]) -> str:
    texts = []
    for one in destinations[:_MOST_COMMANDS]:
        settings = {
            "LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED": "true",
            "LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT": files.parent(one.photos),
        }
        start = " ".join([*(f"{k}={shlex.quote(v)}" for k, v in settings.items()), "label-studio"])
        if os.name == "nt":
            quoted = {key: value.replace("'", "''") for key, value in settings.items()}
            start = "".join(f"$env:{key}='{v}'; " for key, v in quoted.items()) + "label-studio"
        texts.append(
            f"To correct them, start Label Studio so that it may show these photos"
            f"{' (in PowerShell)' * (os.name == 'nt')}:\n  {start}\n"
            "  1. Create a project. Under Labeling Setup, Custom template, paste the content of"
            f" {_shown(interface_of(one))}.\n"
            "  2. Under Settings, Cloud Storage, add a source storage of the type Local files with"
            f" the path {one.photos}. Save it without syncing.\n"
            f"  3. Import {_shown(_file(one))}.\n"
            f"  4. Submit each task, export as JSON, and put that file in {_shown(one.labels)}."
        )
    return "\n".join(texts)
