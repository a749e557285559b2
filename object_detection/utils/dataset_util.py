"""Helpers for scripts that write records."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from object_detection.config import document

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

    import tensorflow as tf

_MAX_LIST_BYTES = 1_000_000_000


def _feature(**lists: dict[str, Any]) -> tf.train.Feature:
    import tensorflow as tf  # Only when it is needed, and as the calling script has set it up.

    return tf.train.Feature(**lists)


def int64_feature(value: int) -> tf.train.Feature:
    return int64_list_feature([value])


def int64_list_feature(value: Iterable[int]) -> tf.train.Feature:
    return _feature(int64_list={"value": value})


def bytes_feature(value: bytes) -> tf.train.Feature:
    return bytes_list_feature([value])


def bytes_list_feature(value: Iterable[bytes]) -> tf.train.Feature:
    return _feature(bytes_list={"value": value})


def float_feature(value: float) -> tf.train.Feature:
    return float_list_feature([value])


def float_list_feature(value: Iterable[float]) -> tf.train.Feature:
    return _feature(float_list={"value": value})


def read_examples_list(path: str | os.PathLike[str]) -> list[str]:
    """Returns the first word of each line, which is an image's name in Pascal VOC's ImageSets."""
    lines = document.read_text(os.fspath(path), _MAX_LIST_BYTES).splitlines()
    return [line.strip().partition(" ")[0] for line in lines if line.strip()]


def recursive_parse_xml_to_dict(xml: Element) -> dict[str, Any]:
    """Returns {tag: content}, from ElementTree or lxml.

    The content is an element's text or a dict of its children. The children called "object" make
    a list, and of any others that share a tag the last one counts.
    """
    if not len(xml):
        return {xml.tag: xml.text}
    content: dict[str, Any] = {}
    for child in xml:
        parsed = recursive_parse_xml_to_dict(child)
        if child.tag == "object":
            content.setdefault("object", []).append(parsed["object"])
        else:
            content |= parsed
    return {xml.tag: content}
