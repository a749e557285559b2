"""SimOTA and YOLOX's loss, beside recorded batches and a plain loop over the rules."""

import json

import numpy as np
import pytest

from object_detection.architectures.interface import DensePredictions, GroundTruth
from object_detection.architectures.losses import simota, yolox_loss
from object_detection.boxes import geometry
from object_detection.protos.ssd_pb2 import Ssd
from object_detection.system import runtime
from object_detection.system.runtime import tf, tf2
from tests import support

HEIGHT, WIDTH, CLASSES = 96, 128, 3
CELLS = np.array(
    [(i, j, s) for s in (8, 16, 32) for j in range(HEIGHT // s) for i in range(WIDTH // s)], float
)
SCALE = np.array([HEIGHT, WIDTH] * 2, np.float32)


def ours(outputs, objects):
    """Takes raw (tx, ty, tw, th, objectness, classes), and (class, x, y, x, y) for each image."""
    rows = (len(objects), max(1, *map(len, objects)))
    boxes, classes = np.zeros((*rows, 4), np.float32), np.zeros((*rows, CLASSES), np.float32)
    for image, one in enumerate(objects):
        for row, (label, *corners) in enumerate(one):
            boxes[image, row] = np.array(corners)[[1, 0, 3, 2]] / SCALE
            classes[image, row, int(label)] = 1
    i, j, s = CELLS.T
    anchors = np.float32(np.stack([j - 0.5, i - 0.5, j + 0.5, i + 0.5], 1) * s[:, None] / SCALE)
    with runtime.eager(), tf2.GradientTape() as tape:
        raw = tf.constant(outputs, tf.float32)
        tape.watch(raw)
        encodings = tf.gather(raw, [1, 0, 3, 2], axis=2)
        predictions = DensePredictions(
            encodings,
            raw[:, :, 5:],
            raw[:, :, 4],
            boxes=geometry.decode(encodings, anchors, (1.0,) * 4),
            anchors=anchors,
            strides=np.float32(s),
            size=tf.constant([HEIGHT, WIDTH]),
            box_coder_scales=(1.0,) * 4,
        )
        truth = GroundTruth(*map(tf.constant, (boxes, classes, classes.sum(2))), None)
        match = simota.assign(Ssd(), predictions, truth)
        parts = yolox_loss.losses(Ssd(), predictions, truth, match)
        losses = [part.total / tf.maximum(part.count, 1) for part in parts]
        gradient = tf.convert_to_tensor(tape.gradient(sum(losses), raw))
    owners = np.asarray(match.objects)
    assigned = [[b, a, owners[b, a]] for b, a in np.argwhere(match.positive)]
    return assigned, list(map(float, losses)), float(np.linalg.norm(gradient))


def by_the_rules(outputs, objects):
    assigned, sums = [], np.zeros(3)
    for image, (raw, boxes) in enumerate(zip(outputs, objects, strict=True)):
        strides, chances = CELLS[:, 2:], 1 / (1 + np.exp(-raw[:, 4:]))
        centres, half = (CELLS[:, :2] + raw[:, :2]) * strides, np.exp(raw[:, 2:4]) * strides / 2
        middles = [(box[1:3] + box[3:]) / 2 for box in boxes]
        near = [(abs((CELLS[:, :2] + 0.5) * strides - m) < 1.5 * strides).all(1) for m in middles]
        cells, ious, costs, takers = np.flatnonzero(np.any(near, axis=0)), [], [], {}
        for row, box in enumerate(boxes):
            sides = np.minimum(centres + half, box[3:]) - np.maximum(centres - half, box[1:3])
            shared = sides.clip(0).prod(1)
            ious.append(shared / (4 * half.prod(1) + (box[3:] - box[1:3]).prod() - shared))
            scores = np.sqrt(chances[:, :1] * chances[:, 1:])
            entropy = -np.log(np.where(np.arange(CLASSES) == box[0], scores, 1 - scores)).sum(1)
            costs.append(entropy - 3 * np.log(ious[row] + 1e-8) + 1e6 * ~near[row])
            count = max(int(np.sort(ious[row][cells])[-10:].sum()), 1)
            for cell in cells[np.argsort(costs[row][cells])[:count]]:
                takers.setdefault(cell, []).append(row)
        for cell, rows in sorted(takers.items()):
            row = rows[0] if len(rows) == 1 else np.argmin([cost[cell] for cost in costs])
            target, p = np.eye(CLASSES)[int(boxes[row][0])] * ious[row][cell], chances[cell, 1:]
            sums[0] += 5 * (1 - ious[row][cell] ** 2)
            sums[2] -= (target * np.log(p) + (1 - target) * np.log(1 - p)).sum()
            assigned.append([image, cell, row])
        is_object = np.isin(np.arange(len(CELLS)), list(takers))
        sums[1] -= np.log(np.where(is_object, chances[:, 0], 1 - chances[:, 0])).sum()
    return assigned, sums / max(len(assigned), 1)


@pytest.mark.parametrize("counts", [(0,), (1, 0), (3, 12), (40, 2, 7)])
def test_a_batch_gives_what_a_loop_over_the_rules_gives(counts):
    rng = np.random.default_rng(sum(counts))
    outputs = rng.normal((0.5, 0.5, 1, 1, -1, 0, 0, 0), 0.5, (len(counts), len(CELLS), 8))
    objects = []
    for count in counts:
        low = rng.integers(0, (WIDTH - 40, HEIGHT - 40), (count, 2))
        high = low + rng.integers(4, 40, (count, 2))
        objects.append(np.column_stack([rng.integers(CLASSES, size=count), low, high]))
    assigned, losses = by_the_rules(outputs, objects)
    found = ours(outputs, objects)
    assert found[0] == assigned and found[1] == pytest.approx(losses, rel=1e-4)
    assert len(assigned) >= sum(counts) and found[2] > 0


@support.needs_shared
@pytest.mark.parametrize(
    "name", ["apart", "overlapping", "tiny_and_at_the_edge", "one_image_is_empty", "no_objects"]
)
def test_the_recorded_batches(name):
    case = json.loads((support.SHARED / "reference/yolox/loss.json").read_text())["cases"][name]
    assigned, losses, gradient_norm = ours(case["outputs"], case["boxes"])
    assert assigned == sorted(case["assigned"])
    wanted = [case["losses"][part] for part in ("box", "objectness", "classes")]
    assert [*losses, gradient_norm] == pytest.approx([*wanted, case["gradient_norm"]], rel=1e-4)
