"""Which record file each image goes to: by the set's own split, or by one that is drawn."""

from __future__ import annotations

import os
import random
import re
from collections.abc import Sequence

from object_detection import files
from object_detection.config import document
from object_detection.labelled import folder
from object_detection.labelled.dataset import Annotation, Split

TRAIN, TEST, HOLDOUT = "train", "test", "holdout"
_WORDS = {
    **dict.fromkeys(("train", "training", "trainval", "trainset"), Split.TRAIN),
    **dict.fromkeys(
        ("val", "valid", "validation", "validate", "eval", "evaluation"), Split.VALIDATION
    ),
    **dict.fromkeys(("test", "testing", "testset"), Split.TEST),
}


def named(name: str) -> Split | None:
    """Returns the part that a name such as val2017 or train_labels.csv stands for."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)
    found = {_WORDS[word.lower()] for word in words if word.lower() in _WORDS}
    return found.pop() if len(found) == 1 else None


def _below(path: str, top: str) -> list[str]:
    return re.split(r"[/\\]", path[len(top) :]) if path.startswith(top) else [files.base_name(path)]


def of_annotation(annotation: Annotation, image: str, top: str) -> Split | None:
    """Goes by the annotation, by its file's name unless that is the image's, and by folders."""
    *source_folders, source = _below(annotation.source, top)
    is_for_one_image = (
        os.path.splitext(annotation.source)[0] in annotation.file_names or annotation.in_shares
    )
    names = [] if is_for_one_image or annotation.source == image else [source]
    names += [*reversed(_below(image, top)[:-1]), *reversed(source_folders)]
    return annotation.split or next(filter(None, map(named, names)), None)


def is_list(path: str) -> bool:
    start, extension = os.path.splitext(files.base_name(path).lower())
    return extension == ".txt" and start in _WORDS


def _listed(paths: Sequence[str]) -> dict[str, Split]:
    """Reads Pascal VOC's ImageSets and Darknet's lists. trainval yields to train and val."""
    lists = [path for path in paths if is_list(path)]
    lists = [path for path in lists if files.base_name(files.parent(path)) == "Main"] or lists
    found: dict[str, Split] = {}
    for path in sorted(
        lists, key=lambda path: ("trainval" not in path, "train" in files.base_name(path))
    ):
        split = _WORDS[os.path.splitext(files.base_name(path).lower())[0]]
        found |= {folder.stem(line): split for line in document.read_text(path, 10**8).splitlines()}
    return found


def own_split(
    pairs: Sequence[tuple[str, Annotation]], top: str, paths: Sequence[str]
) -> list[Split | None]:
    """Returns the part of each image and annotation, as the set's authors have it."""
    inside = sorted(p for image, one in pairs for p in (image, one.source) if p.startswith(top))
    if inside:  # A folder that holds everything names no part.
        shared = inside[0][: folder.shared_start(inside[0], inside[-1])]
        top = max(top, re.sub(r"[^/\\]*$", "", shared), key=len)
    stems = [folder.stem(image) for image, _ in pairs]
    listed = _listed(paths) if len(set(stems)) == len(stems) else {}
    return [
        listed.get(stem) or of_annotation(annotation, image, top)
        for stem, (image, annotation) in zip(stems, pairs, strict=True)
    ]


def record_names(parts: Sequence[Split | None]) -> list[str] | None:
    """Returns each image's record file, or None if the parts are no split to train and test on."""
    if not {Split.TRAIN, None}.intersection(parts) or {Split.TRAIN, None}.issuperset(parts):
        return None
    names = {Split.VALIDATION: TEST, Split.TEST: HOLDOUT if Split.VALIDATION in parts else TEST}
    return [names.get(part, TRAIN) if part else TRAIN for part in parts]


def draw(groups: Sequence[int], test_fraction: float, seed: int) -> list[str]:
    """Splits at random. Images with the same number in `groups` stay together."""
    members: dict[int, list[int]] = {}
    for index, group in enumerate(groups):
        members.setdefault(group, []).append(index)
    shuffled = list(members.values())
    random.Random(seed).shuffle(shuffled)
    wanted, held = round(len(groups) * test_fraction), list[int]()
    if 0 < test_fraction < 1:
        wanted = min(max(wanted, 1), len(groups) - 1)
    for indices in shuffled:
        if abs(len(held) + len(indices) - wanted) < abs(len(held) - wanted):
            held += indices
    if wanted and not held:
        held = min(shuffled, key=len)
    is_held = set(held)
    return [TEST if index in is_held else TRAIN for index in range(len(groups))]
