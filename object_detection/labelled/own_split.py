"""The split that a set's authors made, from the names of folders and files and from lists."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Collection, Mapping, Sequence

from object_detection.config import document
from object_detection.labelled.dataset import HOLDOUT, TEST, TRAIN, Annotation, Split
from object_detection.labelled.folder import SetFolder, shared_start, stem
from object_detection.storage import files

_WORDS = {
    word: split
    for split, words in {
        Split.TRAIN: "train training trainval trainset trainingset",
        Split.VALIDATION: "val valid validation validate eval evaluation dev devel valset devset",
        Split.TEST: "test testing testset tests",
        Split.HOLDOUT: "holdout heldout",
    }.items()
    for word in words.split()
}
_FILLERS = re.compile(
    r"(image|img|photo|picture|pic|label|annotation|ann|instance|set|dataset|file|list|record)s?"
    r"|data|split|autosplit|bbox|my|of|txt|csv|tsv|json|xml|tfrecords?"
)


@functools.lru_cache(4096)
def _words(name: str) -> tuple[Split | None, tuple[str, ...]]:
    """Returns the split that a name mentions, and its other words that say something."""
    name = re.sub(r"(?i)(h[oe]ld)[ _-]?out", "holdout", name)
    words = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]
    found = {_WORDS[word] for word in words if word in _WORDS}
    found = {Split.TEST} if {"test", "dev"} <= set(words) else found
    rest = tuple(word for word in words if word not in _WORDS and not _FILLERS.fullmatch(word))
    return found.pop() if len(found) == 1 else None, rest


def named(name: str) -> Split | None:
    """Returns the split that a name such as val2017 or train_labels.csv mentions."""
    return _words(name)[0]


def words_for(split: Split | None) -> list[str]:
    return [word for word, one in _WORDS.items() if one is split]


def is_list(path: str) -> bool:
    """Whether a file is named like a list of a split's images, such as train.txt."""
    split, rest = _words(files.base_name(path))
    return (
        path.lower().endswith(".txt")
        and bool(split)
        and not rest
        and not re.search(r"\d", files.base_name(path))
    )


def _own_name(annotation: Annotation) -> list[str]:
    """Returns the name of the labels' file, unless that is only the image's name."""
    own = {stem(annotation.source), stem(os.path.splitext(annotation.source)[0])}
    return [] if stem(annotation.file_names[0]) in own else [files.base_name(annotation.source)]


def of_labels(annotation: Annotation) -> Split | None:
    """Returns the split that an annotation, its file's name or the two folders above it mention."""
    names = _own_name(annotation) + re.split(r"[/\\]", annotation.source)[-2:-4:-1]
    return annotation.split or next(filter(None, map(named, names)), None)


def _listed(folder: SetFolder, named_lists: Mapping[str, Split]) -> dict[str, set[Split | None]]:
    """Reads Pascal VOC's ImageSets and the lists of Darknet and Ultralytics."""
    paths = [path for path in folder.paths if is_list(path) and not folder.named]
    paths = [path for path in paths if files.base_name(files.parent(path)) == "Main"] or paths
    lists = named_lists or {path: one for path in paths if (one := named(files.base_name(path)))}
    found: dict[str, set[Split | None]] = {}
    for path in sorted(lists, key=lambda path: "trainval" in files.base_name(path)):
        for line in filter(str.strip, document.read_text(path, 10**8).splitlines()):
            images = folder.images.nearest(line, path, words_for(lists[path]))
            # trainval is train and val together, so it yields to those.
            if len(images) == 1 and not (
                "trainval" in files.base_name(path) and images[0] in found
            ):
                found.setdefault(images[0], set()).add(lists[path])
    return found


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]", "", os.path.splitext(name)[0].casefold()).removesuffix("s")


def _meanings(folders: set[str], labels: set[str], classes: Collection[str]) -> dict[str, int]:
    """Returns how surely each name stands for a split. A class's folder "test tube" does not."""
    class_names, found = set(map(_letters, classes)), {}
    has_training = Split.TRAIN in map(named, folders | labels)
    for name in filter(named, folders | labels):
        is_plain, is_class = not _words(name)[1], _letters(name) in class_names
        if is_plain and (has_training or not is_class):
            found[name] = 1 if is_class else 3
        elif not is_class and (has_training or name in labels):
            found[name] = 2
    return found


def of_images(
    images: Sequence[tuple[str, Sequence[Annotation]]],
    folder: SetFolder,
    named_lists: Mapping[str, Split],
) -> list[set[Split]]:
    """Returns the splits that the set puts each image in, given its path and its annotations."""
    top = folder.top
    inside = [
        p for image, several in images for p in (image, several[0].source) if p.startswith(top)
    ]
    if inside:  # A folder that holds everything names no split.
        shared = min(inside)[: shared_start(min(inside), max(inside))]
        top = max(top, re.sub(r"[^/\\]*$", "", shared), key=len)

    def above(path: str) -> list[str]:
        return re.split(r"[/\\]", path[len(top) :])[-2::-1] if path.startswith(top) else []

    annotations = [one for _, several in images for one in several]
    paths = {one.source for one in annotations} | {image for image, _ in images}
    meanings = _meanings(
        {name for path in paths for name in above(path)},
        {name for one in annotations for name in _own_name(one)},
        {box.name for one in annotations for box in one.boxes},
    )

    def split_of(image: str, annotation: Annotation) -> Split | None:
        names = _own_name(annotation) + above(image) + above(annotation.source)
        names = [name for name in names if name in meanings]
        if names and names[0] in _own_name(annotation):
            names = names[:1]
        return annotation.split or named(max(names, key=meanings.__getitem__, default=""))

    listed = _listed(folder, named_lists)
    return [
        set(filter(None, listed.get(image) or (split_of(image, one) for one in several)))
        for image, several in images
    ]


def record_names(splits: Sequence[set[Split]]) -> list[str | None] | None:
    """Returns each image's record file, or None if the set lacks a side to train or test on.

    Where the set names its training images, one that is in no split gets None.
    """
    held = [min(one - {Split.TRAIN}, key=list(Split).index, default=None) for one in splits]
    if all(held) or not any(held):
        return None
    first = min(filter(None, held), key=list(Split).index)
    has_training = any(Split.TRAIN in one for one in splits)
    names = (TRAIN if split is None else TEST if split is first else HOLDOUT for split in held)
    return [
        name if one or not has_training else None for name, one in zip(names, splits, strict=True)
    ]
