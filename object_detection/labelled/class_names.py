"""A set's classes: one name for each, however it was typed, and their ids."""

from __future__ import annotations

import collections
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import replace

from object_detection.common.errors import Findings
from object_detection.config.label_map import LabelMap
from object_detection.labelled.dataset import clean
from object_detection.labelled.discovery import Discovery
from object_detection.protos.string_int_label_map_pb2 import StringIntLabelMap

_BACKGROUND = re.compile(r"(?i)_*background_*|__ignore__")
"""What tools list as a class, and never give to a box."""


def spelling_key(name: str) -> str:
    """Returns what a class's spellings have in common. A last lone letter keeps its case."""
    name = re.sub(r"(?<=\w\w)\.$", "", unicodedata.normalize("NFKC", name))
    lone = re.search(r"(?<![^\W\d_])[^\W\d_](?=[\W\d_]*$)|(?<=^[a-z])[A-Z]$", name)
    joined = re.sub(r"(?<=[^\W\d_])([ _]+|-(?=[^\W\d_]))(?=\w)", "", name.casefold())
    return joined + (f"\n{lone[0]}" if lone and lone[0].isupper() else "")


def _spellings(counts: collections.Counter[str], settled: Iterable[str]) -> dict[str, str]:
    """Returns each name's usual spelling: a label map's, or else the commonest."""
    known, usual = set(map(clean, settled)), dict[str, str]()
    for name in sorted(known) + sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        usual.setdefault(spelling_key(name), name)
    return {name: name if name in known else usual[spelling_key(name)] for name in counts}


def settle(
    found: Discovery, given: LabelMap | None, earlier: LabelMap | None, findings: Findings
) -> LabelMap:
    """Respells the boxes' names, and returns the label map.

    Args:
        found: The set, whose boxes are changed.
        given: The label map that the user named, which must hold every class.
        earlier: The label map of the starting weights, to which new classes are added.
        findings: Takes the warnings.
    """
    labelled, annotations = found.labelled, [pair.annotation for pair in found.pairs]
    places = {box.name: box.place for one in annotations for box in one.boxes}
    counts = collections.Counter(box.name for one in annotations for box in one.boxes)
    if not labelled.has_label_map:
        labelled.ids = {
            name: n
            for name, n in labelled.ids.items()
            if name in counts or not _BACKGROUND.fullmatch(name)
        }
    counts.update(dict.fromkeys(labelled.ids, 0))
    base = given or earlier
    settled = [*(base.ids if base else ()), *(labelled.ids if labelled.has_label_map else ())]
    spelling, alike = _spellings(counts, given.ids if given else settled), dict[str, str]()
    for name in sorted(places):
        if spelling[name] != name:
            findings.warn(places[name], f'"{name}" is taken for the class "{spelling[name]}".')
        elif (first := alike.setdefault(name.casefold(), name)) != name:
            findings.warn(
                places[name],
                f'"{name}" and "{first}" are two classes. If they are one, spell them alike.',
            )
    for one in annotations:
        one.boxes = [
            b if spelling[b.name] == b.name else replace(b, name=spelling[b.name])
            for b in one.boxes
        ]
    if given:
        return given
    message, ids = StringIntLabelMap(), dict[str, int]()
    for name, number in labelled.ids.items():
        ids.setdefault(spelling[name], number)
    names = [*ids, *sorted({spelling[name] for name in places} - ids.keys())]
    if earlier and (kept := set(map(clean, earlier.ids))).intersection(names):
        message.CopyFrom(earlier.message)
        names, ids = [name for name in names if name not in kept], {}
    last = max((item.id for item in message.item), default=0)
    for name in names:
        message.item.add(id=ids.get(name, last + 1), name=name)
        last = max(last, message.item[-1].id)
    return LabelMap.of(message)
