"""An SSD as the graph that TFLite converts, which ends in TFLite's detection op."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from object_detection import runtime
from object_detection.architectures import interface
from object_detection.architectures.ssd import Ssd
from object_detection.architectures.weights import Weights
from object_detection.boxes import geometry
from object_detection.exporting import inference_graph
from object_detection.exporting.job import ExportJob
from object_detection.exporting.options import PostProcessing
from object_detection.inputs import resizers
from object_detection.protos import ssd_pb2
from object_detection.runtime import tf

INPUT = "normalized_input_image_tensor"
OUTPUT = "TFLite_Detection_PostProcess"
RAW_OUTPUTS = ("raw_outputs/box_encodings", "raw_outputs/class_predictions", "anchors")


@dataclass(frozen=True)
class Normalization:
    """A model takes (pixel - mean) / std. Each has one value, or one for each channel."""

    mean: tuple[float, ...] = (127.5,)
    std: tuple[float, ...] = (127.5,)


def input_shape(config: ssd_pb2.Ssd) -> list[int | None]:
    return [1, *resizers.static_shape(config.image_resizer)]


def backbone_normalization(config: ssd_pb2.Ssd) -> Normalization:
    """Reads it off what the backbone makes of black and white."""
    normalize = interface.backbone(config.feature_extractor).normalize
    with runtime.eager():
        black, white = np.asarray(normalize(tf.constant([[0.0] * 3, [255.0] * 3])), float)
    std = 255 / (white - black)
    mean, std = (-black * std).round(3), std.round(3)
    count = 1 if len({*zip(mean, std, strict=True)}) == 1 else 3
    return Normalization(tuple(mean[:count].tolist()), tuple(std[:count].tolist()))


def input_normalization(config: ssd_pb2.Ssd, is_uint8: bool = False) -> Normalization:
    """It is the backbone's, unless the input cannot have a mean for each colour."""
    is_grey = input_shape(config)[3] == 1
    return Normalization() if is_uint8 or is_grey else backbone_normalization(config)


def network(job: ExportJob, normalization: Normalization, rounds: bool = True) -> tf.GraphDef:
    """Returns the graph from INPUT to RAW_OUTPUTS. `rounds` keeps any learnt 8-bit ranges in it."""
    config, rewriter = job.message.model.ssd, job.message.graph_rewriter if rounds else None
    shape, wanted = input_shape(config), backbone_normalization(config)
    with inference_graph.portable_graph() as graph:
        entry = tf.placeholder(tf.float32, shape, INPUT)
        if normalization != wanted:
            entry *= np.float32(np.divide(normalization.std, wanted.std))
            entry += np.float32(np.subtract(normalization.mean, wanted.mean) / wanted.std)
        images = interface.Images(tf.placeholder(tf.float32, shape), tf.constant([shape[1:3]]))
        builder = inference_graph.layer_builder(Weights(constants=job.values), rewriter)
        ssd = Ssd(config, builder, images, None).build()
        low, high = geometry.corners(ssd.anchors)
        with tf.Session(config=runtime.session_config(use_gpu=False)) as session:
            anchors = session.run(tf.concat([(low + high) / 2, high - low], axis=1))
        outputs = [
            tf.identity(ssd.box_encodings, RAW_OUTPUTS[0]),
            tf.identity(ssd.scores(), RAW_OUTPUTS[1]),
            tf.constant(anchors, name=RAW_OUTPUTS[2]),
        ]
    definition = inference_graph.pruned(graph, [*outputs, entry])
    for node in definition.node:
        node.input[:] = [
            entry.op.name if name == ssd.normalized.op.name else name for name in node.input
        ]
    return tf.graph_util.extract_sub_graph(definition, list(RAW_OUTPUTS))


def with_detection_op(
    definition: tf.GraphDef, config: ssd_pb2.Ssd, settings: PostProcessing
) -> tf.GraphDef:
    """Returns a copy of `network`'s graph that ends in OUTPUT, which TensorFlow cannot run."""
    result = tf.GraphDef()
    result.CopyFrom(definition)
    rule = config.post_processing.batch_non_max_suppression
    coder = config.box_coder.faster_rcnn_box_coder
    attributes = result.node.add(name=OUTPUT, op=OUTPUT, input=RAW_OUTPUTS).attr
    attributes["max_detections"].i = settings.max_detections
    attributes["max_classes_per_detection"].i = settings.max_classes_per_detection
    attributes["detections_per_class"].i = settings.detections_per_class
    attributes["use_regular_nms"].b = settings.use_regular_nms
    attributes["nms_score_threshold"].f = rule.score_threshold
    attributes["nms_iou_threshold"].f = rule.iou_threshold
    attributes["num_classes"].i = config.num_classes
    attributes["y_scale"].f, attributes["x_scale"].f = coder.y_scale, coder.x_scale
    attributes["h_scale"].f, attributes["w_scale"].f = coder.height_scale, coder.width_scale
    # These tell a converter that the op takes 8-bit inputs too, and always gives floats.
    attributes["_output_quantized"].b = True
    attributes["_support_output_type_float_in_quantized_op"].b = True
    attributes["_output_types"].list.type.extend([tf.float32.as_datatype_enum] * 4)
    return result
