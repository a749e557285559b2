"""An anchor-free detector of a few layers, which is added by rows of the catalog alone.

It shows what a new detector needs, and is quick to build for tests that do not care about the
network: call `install(monkeypatch)`, and configure a project with `model=MODEL`.
"""

from pathlib import Path

from object_detection.architectures import hyperparams
from object_detection.architectures.heads import ssd_heads
from object_detection.architectures.interface import HeadOutputs, Loss
from object_detection.architectures.losses import anchor_losses
from object_detection.boxes import geometry
from object_detection.boxes.matcher import Match
from object_detection.config import catalog
from object_detection.config.parts import Extractor, Head, Losses, Neck, Part, Preprocessing, Tuning
from object_detection.system.runtime import tf

CONFIG = Path(__file__).with_name("toy.config")
MODEL = CONFIG.read_text().strip().removeprefix("model {").removesuffix("}").strip()
TAGS = ("Losses/Loss/toy_boxes", "Losses/Loss/toy_objectness", "Losses/Loss/toy_classes")
_STYLE = hyperparams.ConvHyperparams(batch_norm=hyperparams.BatchNorm(decay=0.8))


def backbone(builder, config, x):
    builder = builder.with_hyperparams(_STYLE)
    x = builder.stage(1).conv(x, "stem", 8, 5, stride=4)
    return {16: builder.stage(2).conv(x, "body", 16, 5, stride=4)}


def neck(builder, config, maps):
    return {16: builder.with_hyperparams(_STYLE).conv(maps[16], "neck", 16, 3)}


def head(config, builder, maps, per_cell, columns):
    def output(layer, name, width):
        return ssd_heads.flattened([layer.linear().conv(maps[16], name, width, 3)], width)

    return HeadOutputs(
        output(builder, "boxes", 4),
        output(builder.per_class(), "classes", columns),
        tf.squeeze(output(builder, "objectness", 1), 2),
    )


def assign(config, predictions, truth):
    """Gives each object the cell whose anchor and predicted box overlap it most."""
    fits = geometry.iou(truth.boxes[:, :, None], predictions.anchors)
    fits += 0.1 * geometry.iou(truth.boxes[:, :, None], predictions.boxes[:, None])
    is_best = (fits >= tf.reduce_max(fits, axis=2, keepdims=True)) & truth.is_valid[:, :, None]
    positive = tf.reduce_any(is_best, axis=1)
    return Match(
        tf.argmax(tf.cast(is_best, tf.float32), 1, output_type=tf.int32), positive, ~positive
    )


def loss(config, predictions, truth, match):
    positive = tf.cast(match.positive, tf.float32)
    classes = anchor_losses.sigmoid(predictions.logits, match.gather(truth.classes))
    parts = (
        positive * 4 * tf.reduce_sum(abs(predictions.boxes - match.gather(truth.boxes)), axis=2),
        anchor_losses.sigmoid(predictions.objectness, positive),
        positive * tf.reduce_sum(classes, axis=2),
    )
    return [Loss(tf.reduce_sum(part), tf.reduce_sum(positive)) for part in parts]


def install(monkeypatch):
    extractor = Extractor(
        Part(f"{__name__}:backbone"),
        Neck(f"{__name__}:neck", maps=1),
        preprocessing=Preprocessing((100, 110, 120), (50, 60, 70), bgr=True),
        head="toy",
        stages=2,
        tuning=Tuning(0.004, is_light=True, mosaic=True),
        starting_config=str(CONFIG),
    )
    choices = {"anchors": ("cells",), "assigners": ("toy",), "losses": ("toy",)}
    for table, row in (
        (catalog.EXTRACTORS, extractor),
        (catalog.HEADS, Head(f"{__name__}:head", **choices, title="Toy", background=False)),
        (catalog.ASSIGNERS, Part(f"{__name__}:assign")),
        (catalog.LOSSES, Losses(f"{__name__}:loss", tags=TAGS)),
    ):
        monkeypatch.setitem(table, "toy", row)
