"""An SSD as a .tflite file that ends in the standard detection post-processing op."""

from __future__ import annotations

import logging
from collections.abc import Iterator

import numpy as np

from object_detection import console
from object_detection.architectures import interface
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.ssd import Ssd
from object_detection.architectures.weights import Weights
from object_detection.arrays import Array
from object_detection.boxes import geometry
from object_detection.exporting import frozen_graph
from object_detection.inputs import batches, resizers
from object_detection.inputs.dataset import RecordDataset
from object_detection.protos import ssd_pb2
from object_detection.runs.bundle import Values
from object_detection.runtime import tf

INPUT = "normalized_input_image_tensor"
OUTPUT = "TFLite_Detection_PostProcess"
CALIBRATION_IMAGES = 200


def _graph(config: ssd_pb2.Ssd, values: Values, shape: list[int | None]) -> tf.GraphDef:
    with frozen_graph.portable_graph() as graph:
        images = interface.Images(tf.placeholder(tf.float32, shape), tf.constant([shape[1:3]]))
        ssd = Ssd(config, LayerBuilder(Weights(constants=values)), images, None)
        low, high = geometry.corners(ssd.anchors)
        with tf.Session() as session:
            anchors = session.run(tf.concat([(low + high) / 2, high - low], axis=1))
        outputs = [
            tf.identity(ssd.box_encodings, "raw_outputs/box_encodings"),
            tf.identity(ssd.scores(), "raw_outputs/class_predictions"),
            tf.constant(anchors, name="anchors"),
        ]
        entry = tf.placeholder(tf.float32, shape, INPUT)
    definition = frozen_graph.pruned(graph, [*outputs, entry])
    for node in definition.node:
        node.input[:] = [INPUT if name == ssd.normalized.op.name else name for name in node.input]
    rule = config.post_processing.batch_non_max_suppression
    attributes = definition.node.add(
        name=OUTPUT, op=OUTPUT, input=[one.op.name for one in outputs]
    ).attr
    attributes["max_detections"].i = rule.max_total_detections
    attributes["max_classes_per_detection"].i = 1
    attributes["detections_per_class"].i = rule.max_detections_per_class
    attributes["use_regular_nms"].b = True
    attributes["nms_score_threshold"].f = rule.score_threshold
    attributes["nms_iou_threshold"].f = rule.iou_threshold
    attributes["num_classes"].i = config.num_classes
    for name, scale in zip("yxhw", ssd.box_coder_scales, strict=True):
        attributes[f"{name}_scale"].f = scale
    return tf.graph_util.extract_sub_graph(definition, [OUTPUT])


def _calibration(config: ssd_pb2.Ssd, reader: RecordDataset) -> Iterator[list[Array]]:
    normalize = interface.backbone(config.feature_extractor).normalize
    numbers = range(0, len(reader), -(-len(reader) // CALIBRATION_IMAGES))
    with console.progress("Calibrating", len(numbers)) as show:
        for done, number in enumerate(numbers, 1):
            image = batches.resize(
                reader.example(number), config.image_resizer, np.zeros(2)
            ).example.image
            yield [np.asarray(normalize(image[None]), np.float32)]
            show(done)


def convert(config: ssd_pb2.Ssd, values: Values, calibration: RecordDataset | None) -> bytes:
    """In int8 if there are images to calibrate on. Input and outputs are float either way."""
    shape = [1, *resizers.static_shape(config.image_resizer)]
    outputs = [OUTPUT, *(f"{OUTPUT}:{number}" for number in (1, 2, 3))]
    converter = tf.lite.TFLiteConverter(
        _graph(config, values, shape), None, None, [(INPUT, shape)], outputs
    )
    converter.allow_custom_ops = True
    if calibration:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: _calibration(config, calibration)
    logging.getLogger("absl").setLevel(logging.ERROR)
    return bytes(converter.convert())
