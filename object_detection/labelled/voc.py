"""Pascal VOC XML, one file for each image."""

from __future__ import annotations

import os
from xml.etree import ElementTree

from object_detection import files
from object_detection.config import document
from object_detection.errors import Findings, InputError
from object_detection.labelled import dataset
from object_detection.labelled.dataset import CORNERS, Annotation, Box, Labelled


def _root(path: str) -> ElementTree.Element:
    data = document.read_bytes(path)
    if len(data) > document.MAX_BYTES:
        raise InputError(
            f"{path}: larger than the limit of {document.MAX_BYTES // 10**6} MB. Is it one image's"
            " labels?"
        )
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        document.as_text(path, data)  # Names the cause if that is the encoding.
        raise InputError(
            f"{path}: not well-formed XML ({error}). Correct it, or save it again from the"
            " labelling tool."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag != "annotation":
        raise InputError(
            f"{path}: this is not Pascal VOC, which starts with <annotation>. Move it elsewhere."
        )
    return root


def _annotation(path: str) -> Annotation:
    root = _root(path)
    # labelImg pairs files by name, and <filename> goes stale when they are renamed.
    names = [os.path.splitext(path)[0], root.findtext("filename") or ""]
    size = dataset.claimed_size(root.findtext("size/width"), root.findtext("size/height"))
    found = Annotation(path, list(filter(None, names)), size)
    for count, element in enumerate(root.findall("object"), 1):
        place = f"{path}, object {count}"
        corners = tuple(dataset.number(element.findtext(f"bndbox/{c}"), c, place) for c in CORNERS)
        difficult = (element.findtext("difficult") or "").strip().lower() in ("1", "true")
        found.boxes.append(
            Box(place, dataset.class_name(element.findtext("name"), place), corners, difficult)
        )
    return found


def read(path: str, findings: Findings) -> Labelled:
    paths = [path]
    if files.is_folder(path):
        names = [name for name in sorted(files.walk(path)) if name.lower().endswith(".xml")]
        paths = [files.join(path, name) for name in names if not files.is_hidden(name)]
    found = Labelled([])
    for one in paths:
        try:
            found.annotations.append(_annotation(one))
        except InputError as error:
            findings.errors.append(str(error))
    return found
