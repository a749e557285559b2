"""Spoils 5% of a set's boxes, trains on it, and counts how many of them "Labels to check" finds.

python -m benchmarks.spoilt_labels spoil FOLDER --labels SET [--seed N]
python -m benchmarks.spoilt_labels train FOLDER [--weights FILE]
python -m benchmarks.spoilt_labels count FOLDER [--steps N ...] [--objectlab PYTHON]

A third of the spoilt boxes get another class, a third are removed, and a third are moved until
they fit no object. `count` gives the fraction of the N spoilt boxes that are among the first 2N
suspects. It keeps each checkpoint's detections in FOLDER, so that a second count is quick.
"""

from __future__ import annotations

import argparse
import collections
import json
import pickle
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

import object_detection as od
from object_detection.api import run
from object_detection.common.arrays import Array
from object_detection.common.errors import Findings
from object_detection.config import sources
from object_detection.evaluation import pascal, suspects
from object_detection.evaluation.matching import UNMATCHED
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.inputs.dataset import RecordDataset
from object_detection.labelled.formats import records
from object_detection.reports import label_check

FRACTION = 0.05
WAYS = ("wrong class", "removed", "moved")
CORNERS = ("ymin", "xmin", "ymax", "xmax")
Ranking = list[tuple[int, int, int]]
"""The image, label and detection of each suspect, surest first."""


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


def train(folder: Path, weights: str | None) -> None:
    od.init(folder / "labels", folder / "project", weights=weights)
    od.train(folder / "project/pipeline.config", folder / "project/run")


def detections(folder: Path, step: int) -> list[list[EvaluatedImage]]:
    """Returns a checkpoint's detections in the test photos and in the training photos."""
    cache, status = folder / f"detections-{step}.pickle", run.status(str(folder / "project/run"))
    if not cache.exists():
        assert status.run.config
        test = sources.evaluation_sets(status.run.config, Findings())[0]
        training = sources.training_set(status.run.config, Findings())
        assert training
        datasets = (RecordDataset(one, 1) for one in (test, training))
        found = [label_check.detect_all(status.run.prefix(step), one) for one in datasets]
        cache.write_bytes(pickle.dumps(found))
    return list(pickle.loads(cache.read_bytes()))


def found_by_way(
    spoilt: Sequence[dict[str, Any]], images: Sequence[EvaluatedImage], ranking: Ranking
) -> collections.Counter[str]:
    """Counts the spoilt boxes that one of the first 2N suspects points at.

    A suspect points at a spoilt label by being about that label, and at an object that has lost
    its box by being a detection with an IoU of at least 0.5.
    """
    labels, objects = collections.defaultdict(list), collections.defaultdict(list)
    for number, label, detection in ranking[: 2 * len(spoilt)]:
        image, name = images[number], Path(images[number].name).name
        if label != UNMATCHED:
            labels[name].append(image.groundtruth.boxes[label])
        else:
            objects[name].append(image.detections.boxes[detection])

    def overlap(box: list[float], others: list[Array]) -> float:
        return float(pascal.iou(np.array([box]), np.reshape(others, (-1, 4))).max(initial=0))

    found = collections.Counter[str]()
    for one in spoilt:
        name, way = Path(one["photo"]).name, one["way"]
        by_label = way != "removed" and overlap(one["new_box"], labels[name]) > 0.95
        by_object = way != "wrong class" and overlap(one["box"], objects[name]) >= 0.5
        found[way] += by_label or by_object
    return found


def _objectlab(python: str, images: Sequence[EvaluatedImage]) -> dict[str, Ranking]:
    """Returns ObjectLab's ranking for each of its thresholds."""
    photos, orders = [], []
    for image in images:
        order = np.argsort(image.detections.classes, kind="stable")
        orders.append(order[image.detections.scores[order] >= 0.25])  # It passes over lower ones.
        found, scale = image.detections.select(orders[-1]), np.tile(image.size, 2)
        boxes, guesses = (
            (b * scale)[:, [1, 0, 3, 2]] for b in (image.groundtruth.boxes, found.boxes)
        )
        photos.append(
            {"boxes": boxes.tolist(), "classes": (image.groundtruth.classes - 1).tolist()}
            | {"found": np.column_stack([guesses, found.scores]).tolist()}
            | {"detected": (found.classes - 1).tolist()}
        )
    command = [python, str(Path(__file__).with_name("objectlab.py"))]
    output = subprocess.check_output(command, input=json.dumps(photos), text=True)
    return {
        f"ObjectLab at {threshold or 'its default'}": [
            (n, label, UNMATCHED if row < 0 else orders[n][row]) for n, label, row in rows
        ]
        for threshold, rows in map(json.loads, output.splitlines())
    }


def count(folder: Path, steps: Sequence[int], objectlab: str | None) -> None:
    spoilt = json.loads((folder / "spoilt.json").read_text(encoding="utf-8"))
    totals = collections.Counter(one["way"] for one in spoilt)
    for step in steps or [run.status(str(folder / "project/run")).best_step or 0]:
        images = [image for split in detections(folder, step) for image in split]
        rankings = {"ours": [(s.image, s.label, s.detection) for s in suspects.find(images)]}
        rankings |= _objectlab(objectlab, images) if objectlab else {}
        for who, ranking in rankings.items():
            found = found_by_way(spoilt, images, ranking)
            parts = ", ".join(f"{way} {found[way]} of {totals[way]}" for way in WAYS)
            print(f"step {step}, {who}: {found.total() / len(spoilt):.2f} ({parts})", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["spoil", "train", "count"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--labels", type=Path, help="the set to spoil")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--weights", help="as for init")
    parser.add_argument("--steps", type=int, nargs="*", help="checkpoints to judge by")
    parser.add_argument("--objectlab", help="a Python that has cleanlab")
    flags = parser.parse_args()
    if flags.stage == "spoil":
        spoil(flags.labels, flags.folder, flags.seed)
    elif flags.stage == "train":
        train(flags.folder, flags.weights)
    else:
        count(flags.folder, flags.steps, flags.objectlab)


if __name__ == "__main__":
    main()
