"""A one-stage model as the graph that TFLite converts, which ends in TFLite's detection op."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from object_detection.architectures import interface, one_stage
from object_detection.boxes import geometry
from object_detection.common.arrays import Array
from object_detection.config import catalog
from object_detection.config.parts import Preprocessing
from object_detection.exporting import inference_graph
from object_detection.exporting.job import ExportJob
from object_detection.exporting.options import PostProcessing
from object_detection.exporting.tflite import blank_classes
from object_detection.inputs import resizers
from object_detection.protos import ssd_pb2
from object_detection.system import runtime
from object_detection.system.runtime import tf

INPUT = "normalized_input_image_tensor"
OUTPUT = "TFLite_Detection_PostProcess"
RAW_OUTPUTS = ("raw_outputs/box_encodings", "raw_outputs/class_predictions", "anchors")
FOR_MASKS = ("mask_box_encodings", *interface.MASK_OUTPUTS)
"""The outputs of a model with masks that pass the detection op by."""
CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
_LEAST_THRESHOLD = 1e-9
"""The detection op refuses an IoU threshold of 0, and keeps blank classes at a score one of 0."""


def input_shape(config: ssd_pb2.Ssd) -> list[int | None]:
    return [1, *resizers.static_shape(config.image_resizer)]


def input_normalization(config: ssd_pb2.Ssd) -> Preprocessing:
    """Returns the model's own mean and deviation, by which the old trainers' graphs are fed."""
    own = catalog.extractor(config).preprocessing
    mean, std = np.broadcast_arrays(own.mean, own.std)
    return Preprocessing(tuple(mean.tolist()), tuple(std.tolist()))


def _renormalized(x: tf.Tensor, given: Preprocessing, wanted: Preprocessing) -> tf.Tensor:
    """Returns an input that has one mean and deviation, as if it had been given the other."""
    ones = np.ones(int(x.shape[3]), np.float32)
    factor = np.float32(ones * given.std / wanted.std)
    shift = np.float32(ones * np.subtract(given.mean, wanted.mean) / wanted.std)
    if (factor == 1).all() and not shift.any():
        return x
    # In 8 bits, a product and then a sum would round the pixels to 170 levels between them.
    return tf.nn.bias_add(scaled(x, np.asarray(factor)), shift)


def scaled(x: tf.Tensor, factors: Array) -> tf.Tensor:
    """Multiplies each channel, as a convolution, since TFLite rounds those kernels by channel."""
    kernel = np.float32(factors).reshape(1, 1, -1, 1)
    return tf.raw_ops.DepthwiseConv2dNative(
        input=x, filter=kernel, strides=[1] * 4, padding="VALID"
    )


def build(
    job: ExportJob, normalization: Preprocessing, rounds: bool = True, blanks: bool = False
) -> tf.GraphDef:
    """Returns the graph from INPUT to RAW_OUTPUTS. `rounds` keeps any learnt 8-bit ranges in it."""
    config, rewriter = job.message.model.ssd, job.message.graph_rewriter if rounds else None
    shape, own = input_shape(config), catalog.extractor(config).preprocessing
    with inference_graph.portable_graph() as graph:
        entry = _renormalized(tf.placeholder(tf.float32, shape, INPUT), normalization, own)
        model = inference_graph.one_stage_model(job.message.model, job.values, rewriter)
        predictions = model.predict(interface.Images(entry, tf.constant([shape[1:3]])))
        low, high = geometry.corners(predictions.anchors)
        with tf.Session(config=runtime.session_config(use_gpu=False)) as session:
            anchors = session.run(tf.concat([(low + high) / 2, high - low], axis=1))
        scores = model.scores(predictions)
        scores = blank_classes.prepended(scores, config) if blanks else scores
        outputs = [
            tf.identity(predictions.box_encodings, RAW_OUTPUTS[0]),
            tf.identity(scores, RAW_OUTPUTS[1]),
            tf.constant(anchors, name=RAW_OUTPUTS[2]),
            *(tf.identity(value, name) for name, value in predictions.for_masks.items()),
        ]
        if predictions.for_masks:  # The op does not say which anchors it kept, but their boxes do.
            outputs.append(tf.reshape(predictions.box_encodings, [-1, 4], FOR_MASKS[0]))
    return inference_graph.pruned(graph, outputs)


def rewired(graph: tf.Graph, inputs: Mapping[tuple[str, int], tf.Tensor]) -> tf.GraphDef:
    """Returns the graph with other tensors as inputs, given by node's name and input's number."""
    definition = graph.as_graph_def()
    nodes = {node.name: node for node in definition.node}
    for (name, number), tensor in inputs.items():
        nodes[name].input[number] = tensor.op.name
    return definition


def with_detection_op(
    definition: tf.GraphDef, config: ssd_pb2.Ssd, settings: PostProcessing
) -> tf.GraphDef:
    """Returns a copy of `build`'s graph that ends in OUTPUT, which TensorFlow cannot run."""
    result = tf.GraphDef()
    result.CopyFrom(definition)
    rule = config.post_processing.batch_non_max_suppression
    attributes = result.node.add(name=OUTPUT, op=OUTPUT, input=RAW_OUTPUTS).attr
    attributes["max_detections"].i = settings.max_detections
    attributes["max_classes_per_detection"].i = settings.max_classes_per_detection
    attributes["detections_per_class"].i = settings.detections_per_class
    attributes["use_regular_nms"].b = settings.use_regular_nms
    attributes["nms_score_threshold"].f = rule.score_threshold or (
        _LEAST_THRESHOLD if settings.blank_classes else 0
    )
    attributes["nms_iou_threshold"].f = max(rule.iou_threshold, _LEAST_THRESHOLD)
    attributes["num_classes"].i = settings.blank_classes + config.num_classes
    for axis, scale in zip("yxhw", one_stage.box_coder_scales(config), strict=True):
        attributes[f"{axis}_scale"].f = scale
    # These tell a converter that the op takes 8-bit inputs too, and always gives floats.
    attributes["_output_quantized"].b = True
    attributes["_support_output_type_float_in_quantized_op"].b = True
    attributes["_output_types"].list.type.extend([tf.float32.as_datatype_enum] * 4)
    return result
