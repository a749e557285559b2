"""Gives each annotation its image, and refuses where the image may be another's."""

from __future__ import annotations

import collections
import os
from dataclasses import dataclass, field

from object_detection.common.errors import Findings, InputError
from object_detection.labelled import own_split
from object_detection.labelled.dataset import Annotation
from object_detection.labelled.folder import ImageIndex, path_names, shared_start, stem
from object_detection.storage import files

MISSING = "Put it there, or name the right folder with --images."


@dataclass(slots=True)
class Pair:
    """An image and its labels."""

    path: str
    """The image's file, or the place of an image that its labels' file holds."""
    annotation: Annotation
    is_embedded: bool = False
    repeats: list[Annotation] = field(default_factory=list)
    """Other annotations of the image with the same boxes, as from a table of each split."""
    rivals: list[Annotation] = field(default_factory=list)
    """The image's annotations in other formats."""

    @property
    def has_labels(self) -> bool:
        """Whether a file labels it. In YOLO's layout, an image without one has no objects."""
        return self.is_embedded or self.annotation.source != self.path

    @property
    def name(self) -> str:
        return files.foreign_base_name(
            self.annotation.file_names[-1] if self.is_embedded else self.path
        )


@dataclass(slots=True)
class _Claim:
    """An annotation with the image that it most likely means."""

    annotation: Annotation
    path: str
    is_exact: bool
    """Whether the image lies just where the annotation says."""
    nearness: tuple[int, ...]
    rank: tuple[int, ...]
    """Decides between annotations that are equally near to one image."""


def _is_for_one_image(annotation: Annotation) -> bool:
    own = os.path.splitext(annotation.source)[0]
    return stem(own) == stem(annotation.file_names[0])


def _claim(annotation: Annotation, images: ImageIndex) -> _Claim | None:
    hints, home = own_split.words_for(annotation.split), path_names(annotation.source)[:-1]
    for choice, name in enumerate(annotation.file_names):
        found = images.nearest(name, annotation.source, hints)
        if len(found) > 1:  # Of 5.jpg and 5.png, the name inside the file may tell one.
            inner = files.foreign_base_name(annotation.file_names[-1])
            same = images.nearest(files.join(files.parent(found[0]), inner), annotation.source)
            is_twin = files.parent(found[0]) == files.parent(found[1]) and stem(inner) == stem(name)
            found = same if is_twin and len(same) == 1 else found
        if len(found) > 1:
            raise InputError(
                f"{annotation.place}: both {found[0]} and {found[1]} could be its image. Rename"
                " one, or name the right folder with --images."
            )
        if found:
            folders, wanted = path_names(found[0])[:-1], path_names(annotation.file_names[0])[:-1]
            shared = shared_start(folders, home)
            words = home[shared:] + own_split.words_for(
                own_split.named(files.base_name(annotation.source))
            )
            nearness = (
                shared_start(folders[::-1], wanted[::-1]),
                shared,
                len(set(folders[shared:]).intersection(words)),
            )
            rank = (-choice, bool(set(hints).intersection(folders[shared:])))
            is_exact = folders in (wanted, home + wanted)
            return _Claim(annotation, found[0], is_exact, nearness, rank)
    return None


def _misplaced(claims: list[_Claim], images: ImageIndex) -> list[_Claim]:
    """Returns the claims on a deleted photo's namesake, which lies apart from the other photos."""
    fellows, stems = collections.defaultdict(list), collections.defaultdict(set)
    for path in images.paths:
        stems[files.parent(path)].add(stem(path))
    for claim in claims:
        one = claim.annotation
        source = files.parent(one.source) if _is_for_one_image(one) else one.source
        fellows[source, tuple(path_names(one.file_names[0])[:-1])].append(claim)
    misplaced = []
    for group in fellows.values():
        best = max(group, key=lambda claim: claim.nearness)
        home = stems[files.parent(best.path)]
        far = [claim for claim in group if claim.nearness < best.nearness]
        folders = {files.parent(claim.path) for claim in far}
        alike = {one for one in folders if best.is_exact or not home.isdisjoint(stems[one])}
        misplaced += [claim for claim in far if files.parent(claim.path) in alike]
    return misplaced


def _content(annotation: Annotation) -> list[tuple[str, tuple[float, ...]]]:
    return sorted((box.name, box.corners) for box in annotation.boxes)


def _settled(path: str, claims: list[_Claim], findings: Findings) -> Pair | None:
    """Gives an image to the nearest annotation, and to none if equally near ones differ."""
    first, *others = sorted(claims, key=lambda claim: (claim.nearness, claim.rank), reverse=True)
    pair, is_tied = Pair(path, first.annotation), False
    for other in others:
        is_farther = (other.nearness, other.rank) != (first.nearness, first.rank)
        own_splits = {own_split.of_labels(claim.annotation) for claim in (first, other)} - {None}
        is_namesake = is_farther and len(own_splits) > 1 and _is_for_one_image(other.annotation)
        if _content(other.annotation) == _content(first.annotation) and not is_namesake:
            pair.repeats.append(other.annotation)
            continue
        is_tied |= not is_farther
        findings.error(
            other.annotation.place,
            f"the only image that fits its name, {path}, is also that of {first.annotation.place}."
            " Keep one, or put its own image back.",
        )
    return None if is_tied else pair


def pairs(annotations: list[Annotation], images: ImageIndex, findings: Findings) -> list[Pair]:
    claims, found = [], []

    def go_without(annotation: Annotation, cause: str) -> None:
        if annotation.embedded_image:
            found.append(Pair(annotation.place, annotation, is_embedded=True))
        else:
            name = files.foreign_base_name(annotation.file_names[-1])
            findings.error(annotation.place, f'its image "{name}" is not {cause}')

    for annotation in annotations:
        with findings.collecting():
            if claim := _claim(annotation, images):
                claims.append(claim)
            else:
                go_without(annotation, f"in {images.folder}. {MISSING}")
    misplaced, by_image = _misplaced(claims, images), collections.defaultdict(list)
    for claim in misplaced:
        go_without(
            claim.annotation,
            f"with those of the labels beside it, and {claim.path} may be another photo of that"
            " name. Put the image with the others, or remove these labels.",
        )
    gone = set(map(id, misplaced))
    for claim in claims:
        if id(claim) not in gone:
            by_image[claim.path].append(claim)
    return found + list(filter(None, (_settled(*one, findings) for one in by_image.items())))
