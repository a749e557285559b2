"""Reads the XML that Pascal VOC and CVAT are written in."""

from __future__ import annotations

from xml.etree import ElementTree

from object_detection.common.errors import InputError
from object_detection.config import document


def read(path: str, max_bytes: int) -> ElementTree.Element:
    """Returns the root, with every tag in lower case and without its namespace."""
    data = document.read_bytes(path, max_bytes)
    if len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 10**6} MB. Split it up.")
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        document.as_text(path, data, max_bytes)  # It names the cause if that is the encoding.
        raise InputError(
            f"{path}: not well-formed XML ({error}). Correct it, or save it again from the"
            " labelling tool."
        ) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root
