"""A real run folder and real records, with a fake network whose detections are known."""

import dataclasses

import numpy as np
from PIL import Image

from object_detection.evaluation import evaluator
from object_detection.evaluation.structures import Detections
from tests import shallow_backbones, support

NAMES = {1: "</script><img src=x onerror=alert(1)>", 2: '=SUM(1,"2") 鮫 $x$'}
FILES = {3: "<!--<script>'\"&amp;.jpg", 4: "@ฉลาม.jpg"}
TEST, TRAINING = range(40), range(40, 50)
WRONG_CLASS, UNLABELLED, ON_NOTHING = 3, 4, 44
"""The photos with a mistake planted in their labels."""
_FIRST_WIDTH = 200


def name(number):
    return FILES.get(number, f"photo-{number}.jpg")


def _truth(number):
    """Returns six boxes of all sizes, each in a cell of its own, and their classes."""
    rng = np.random.default_rng(number)
    corners = np.array([[row / 2, column / 3] for row in range(2) for column in range(3)]) + 0.005
    sizes = np.array([[0.08, 0.08], [0.2, 0.2], [0.45, 0.3]])[rng.integers(0, 3, 6)]
    return np.hstack([corners, corners + sizes]), rng.integers(1, 3, 6)


def labels(number):
    boxes, classes = _truth(number)
    if number == WRONG_CLASS:
        classes[0] = 3 - classes[0]
    if number == UNLABELLED:
        return boxes[1:], classes[1:]
    if number == ON_NOTHING:
        return np.vstack([[0.955, 0.4, 0.995, 0.6], boxes]), np.append(1, classes)
    return boxes, classes


def detections(number, seed=0):
    """Finds the first object surely, and makes errors of every kind on the others."""
    (boxes, classes), rng = _truth(number), np.random.default_rng([number, seed, 1])
    rows = [(boxes[0], classes[0], 0.99)]
    for box, true in zip(boxes[1:], classes[1:], strict=True):
        loose = np.append(box[:2], (box[:2] + box[2:] * 1.5) / 2.5)
        rows += [(box, true, rng.uniform(0.2, 0.95))] * (rng.random() < 0.8)
        for guess in ((box, true), (box, 3 - true), (loose, true)):
            rows += [(*guess, rng.uniform(0.02, 0.6))] * (rng.random() < 0.3)
    rows.append(([0.46, 0.1, 0.5, 0.9], 1, rng.uniform(0.02, 0.6)))
    boxes, classes, scores = map(np.array, zip(*sorted(rows, key=lambda r: -r[2]), strict=True))
    masks = np.tile(np.tri(8), (len(rows), 1, 1))
    return Detections(boxes.astype(np.float32), scores.astype(np.float32), classes, masks)


def evaluated(numbers, seed=0):
    """Returns what an evaluation of these photos should give."""
    return [
        dataclasses.replace(
            support.evaluated_image(boxes.astype(np.float32), [], classes.tolist()),
            detections=detections(number, seed),
            name=name(number),
        )
        for number, (boxes, classes) in ((n, labels(n)) for n in numbers)
    ]


class FakeNetwork:
    """Knows a photo by its width, and errs differently for each seed in the config."""

    batch_size = 1

    def __init__(self, message, use_gpu):
        self._seed = message.train_config.seed

    def load(self, values, source, with_masks):
        pass

    def predict(self, images):
        return [detections(image.shape[1] - _FIRST_WIDTH, self._seed) for image in images]

    def run(self, examples, seeds):
        return [({}, found) for found in self.predict([one.image for one in examples])]

    def close(self):
        pass


def features(number):
    boxes, classes = labels(number)
    pixels = np.random.default_rng(number).integers(0, 255, (150, _FIRST_WIDTH + number, 3), "u1")
    corners = zip(("ymin", "xmin", "ymax", "xmax"), boxes.T.tolist(), strict=True)
    return {
        "encoded": [support.encoded(Image.fromarray(pixels))],
        "filename": [name(number)],
        "object/class/label": classes.tolist(),
        **{f"object/bbox/{key}": values for key, values in corners},
    }


def make(folder, patch):
    """Returns a project with two runs of one step, `run` and `other`, and installs the fake."""
    project = support.Project(folder)
    escaped = {number: text.replace('"', r"\"") for number, text in NAMES.items()}
    items = (f'item {{ id: {number} name: "{text}" }}' for number, text in escaped.items())
    project.labels.write_text("\n".join(items), encoding="utf-8")
    support.write_records(folder / "train.record", map(features, TRAINING))
    support.write_records(folder / "test.record", map(features, TEST))
    shallow_backbones.install(patch)
    patch.setattr(evaluator, "network_of", FakeNetwork)
    project.configure("num_steps: 1 seed: 1", batch=2).train(run=folder / "other")
    project.configure("num_steps: 1 seed: 0").train()
    return project
