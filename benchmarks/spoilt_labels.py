"""Spoils 5% of a set's boxes, trains on it, and counts how many of them "Labels to check" finds.

python -m benchmarks.spoilt_labels spoil FOLDER --labels SET [--seed N]
python -m benchmarks.spoilt_labels train FOLDER [--weights FILE]

A third of the spoilt boxes get another class, a third are removed, and a third are moved until
they fit no object.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

import object_detection as od
from object_detection.common.arrays import Array
from object_detection.evaluation import pascal
from object_detection.labelled.formats import records

FRACTION = 0.05
WAYS = ("wrong class", "removed", "moved")
CORNERS = ("ymin", "xmin", "ymax", "xmax")


@dataclass
class Photo:
    """A photo and its labels. Boxes are normalized (ymin, xmin, ymax, xmax)."""

    path: str
    content: bytes
    size: tuple[int, int]
    boxes: Array
    names: list[str | None]
    """None for a box that was removed."""


def _photos(labels: Path) -> Iterator[Photo]:
    """Yields the training and test photos of a set in any format."""
    with tempfile.TemporaryDirectory() as temporary:
        od.make_records(labels, temporary)
        for split, folder in (("train", "train"), ("test", "valid")):
            for _, _, features in records.examples(f"{temporary}/{split}.record"):
                yield Photo(
                    f"{folder}/{Path(features['filename'][0].decode()).name}",
                    features["encoded"][0],
                    (features["height"][0], features["width"][0]),
                    np.array([list(features[f"object/bbox/{c}"]) for c in CORNERS]).T,
                    [name.decode() for name in features["object/class/text"]],
                )


def _moved(box: Array, others: Array, rng: np.random.Generator) -> Array:
    """Returns a box shifted by 0.5 to 1.5 times its size, to an IoU under 0.5 with all others."""
    for _ in range(1000):
        angle = rng.uniform(0, 2 * np.pi)
        shift = rng.uniform(0.5, 1.5) * (box[2:] - box[:2]) * [np.sin(angle), np.cos(angle)]
        moved = (box + np.tile(shift, 2)).clip(0, 1)
        is_visible = (moved[2:] - moved[:2] > (box[2:] - box[:2]) / 2).all()
        if is_visible and pascal.iou(moved[None], others).max() < 0.5:
            return np.asarray(moved)
    raise ValueError(f"There is no room to move the box {box}.")


def _write_voc(photo: Photo, folder: Path) -> None:
    path = folder / photo.path
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(photo.content)
    root = ElementTree.Element("annotation")
    for name, box in zip(photo.names, photo.boxes * np.tile(photo.size, 2), strict=True):
        if name:
            element = ElementTree.SubElement(root, "object")
            ElementTree.SubElement(element, "name").text = name
            corners = ElementTree.SubElement(element, "bndbox")
            for corner, value in zip(CORNERS, box, strict=True):
                ElementTree.SubElement(corners, corner).text = f"{value:.2f}"
    ElementTree.ElementTree(root).write(path.with_suffix(".xml"), encoding="utf-8")


def spoil(labels: Path, folder: Path, seed: int) -> None:
    """Writes the spoilt set to FOLDER/labels, and what was spoilt to FOLDER/spoilt.json."""
    photos, rng = list(_photos(labels)), np.random.default_rng(seed)
    places = [(photo, row) for photo in photos for row in range(len(photo.names))]
    classes = sorted({name for photo in photos for name in photo.names if name})
    spoilt: list[dict[str, Any]] = []
    for index in rng.choice(len(places), round(FRACTION * len(places)), replace=False):
        (photo, row), way = places[index], WAYS[len(spoilt) % len(WAYS)]
        name, box = photo.names[row], photo.boxes[row].tolist()
        if way == "wrong class":
            photo.names[row] = str(rng.choice([one for one in classes if one != name]))
        elif way == "removed":
            photo.names[row] = None
        else:
            photo.boxes[row] = _moved(photo.boxes[row], photo.boxes, rng)
        spoilt.append(
            {"photo": photo.path, "way": way, "class": name, "box": box}
            | {"new_class": photo.names[row], "new_box": photo.boxes[row].tolist()}
        )
    for photo in photos:
        _write_voc(photo, folder / "labels")
    (folder / "spoilt.json").write_text(json.dumps(spoilt, indent=1), encoding="utf-8")
    print(f"Spoilt {len(spoilt)} of {len(places)} boxes in {len(photos)} photos.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["spoil"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=Path, help="the set to spoil")
    parser.add_argument("--seed", type=int, default=0)
    flags = parser.parse_args()
    spoil(flags.labels, flags.folder, flags.seed)


if __name__ == "__main__":
    main()
