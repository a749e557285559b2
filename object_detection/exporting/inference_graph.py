"""The graph from an image to its detections, with the weights as constants."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import cast

from object_detection.architectures import model, quantization
from object_detection.architectures.interface import Images
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.one_stage import OneStageModel
from object_detection.architectures.variables import Weights
from object_detection.architectures.weights import restore
from object_detection.boxes.nms import BatchedDetections
from object_detection.config import pipeline
from object_detection.inputs import resizers
from object_detection.protos import model_pb2
from object_detection.protos.graph_rewriter_pb2 import GraphRewriter
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system import runtime
from object_detection.system.runtime import tf

Shape = Sequence[int | None]
ANY_IMAGES = (None, None, None, 3)
_TF1_GRAPH_VERSION = 134
_PIXEL_TYPES = {"image_tensor": tf.uint8, "float_image_tensor": tf.float32}


@dataclass(frozen=True)
class InferenceGraph:
    """A graph's definition, with its input and output tensors."""

    definition: tf.GraphDef
    input: tf.Tensor
    outputs: list[tf.Tensor]


@contextlib.contextmanager
def portable_graph() -> Iterator[tf.Graph]:
    """Yields a new default graph with control flow v1, which TF1 and the converters can read."""
    was_on = tf.control_flow_v2_enabled()
    tf.disable_control_flow_v2()
    try:
        with runtime.new_graph() as graph:
            yield graph
    finally:
        if was_on:
            tf.enable_control_flow_v2()


def pruned(graph: tf.Graph, outputs: Sequence[tf.Tensor]) -> tf.GraphDef:
    """Returns the subgraph for the outputs, without default attributes, which TF1 may lack."""
    with runtime.new_graph():  # For its silence on the function's age.
        names = [one.op.name for one in outputs]
        definition = tf.graph_util.extract_sub_graph(graph.as_graph_def(), names)
    for node in definition.node:
        for attribute in graph.get_operation_by_name(node.name).op_def.attr:
            if (
                attribute.HasField("default_value")
                and node.attr.get(attribute.name) == attribute.default_value
            ):
                del node.attr[attribute.name]
    definition.versions.producer = _TF1_GRAPH_VERSION
    return definition


def _decoded(data: tf.Tensor, input_type: str) -> tf.Tensor:
    if input_type == "tf_example":
        (data,) = tf.raw_ops.ParseSingleExample(  # TF1 lacks the op that tf.io would use.
            serialized=data,
            dense_defaults=[tf.constant([], tf.string)],
            num_sparse=0,
            sparse_keys=[],
            dense_keys=["image/encoded"],
            sparse_types=[],
            dense_shapes=[[]],
        ).dense_values
    return tf.raw_ops.DecodeJpeg(contents=data, channels=3)  # It takes PNG too.


def input_spec(input_type: str, shape: Shape, name: str) -> tf.TensorSpec:
    if input_type in _PIXEL_TYPES:
        return tf.TensorSpec(shape, _PIXEL_TYPES[input_type], name)
    return tf.TensorSpec(shape[:1], tf.string, name)


def images_of(entry: tf.Tensor, input_type: str, shape: Shape) -> tf.Tensor:
    """Returns the model's input as pixels, which it decodes if they come encoded."""
    if input_type in _PIXEL_TYPES:
        return entry
    images = tf.map_fn(lambda one: _decoded(one, input_type), entry, fn_output_signature=tf.uint8)
    images.set_shape(shape)
    return images


def named_outputs(
    found: BatchedDetections, raw: bool, first_class: int = 1
) -> dict[str, tf.Tensor]:
    """Returns the detections under the old trainers' names."""
    outputs = {
        "detection_boxes": found.boxes,
        "detection_scores": found.scores,
        "detection_classes": tf.cast(found.classes + first_class, tf.float32),
        "num_detections": tf.reduce_sum(tf.cast(found.is_valid, tf.float32), axis=1),
        "detection_masks": found.masks,
    }
    if raw:
        outputs["raw_detection_boxes"] = found.raw_boxes
        outputs["raw_detection_scores"] = found.raw_scores
        outputs["detection_multiclass_scores"] = found.multiclass_scores
    return {name: value for name, value in outputs.items() if value is not None}


def _outputs(
    config: model_pb2.DetectionModel, builder: LayerBuilder, images: tf.Tensor, raw: bool = False
) -> list[tf.Tensor]:
    # TensorFlow could resize uint8 as it is, but converters to other formats cannot.
    images = tf.cast(images, tf.float32)
    resizer = pipeline.detector(config).image_resizer
    pixels, size = resizers.resize(images, resizer, builder.dialect)
    sizes = tf.tile(size[None], [tf.shape(pixels)[0], 1])
    network = model.create(config, builder)
    found = network.postprocess(network.predict(network.preprocess(Images(pixels, sizes))), sizes)
    outputs = named_outputs(found, raw)
    if raw and builder.dialect.tf2_signature:
        outputs["detection_anchor_indices"] = tf.cast(found.candidates, tf.float32)
    return [tf.identity(value, name) for name, value in outputs.items()]


def layer_builder(
    config: model_pb2.DetectionModel, weights: Weights, rewriter: GraphRewriter | None = None
) -> LayerBuilder:
    """Returns a builder for inference, with fake quantization if `rewriter` asks for it."""
    quantizer = quantization.quantizer(rewriter or GraphRewriter(), weights)
    dialect = restore.dialect(config, weights.constants or {})
    return LayerBuilder(weights, quantizer=quantizer, dialect=dialect)


def one_stage_model(
    config: model_pb2.DetectionModel, values: Values, rewriter: GraphRewriter | None = None
) -> OneStageModel:
    """Returns a model with constant weights, for formats that take every cell's predictions."""
    return cast(
        OneStageModel,
        model.create(config, layer_builder(config, Weights(constants=values), rewriter)),
    )


def weight_shapes(
    config: model_pb2.DetectionModel, rewriter: GraphRewriter | None = None
) -> dict[str, tuple[int, ...]]:
    with portable_graph():
        weights = Weights()
        _outputs(
            config, layer_builder(config, weights, rewriter), tf.placeholder(tf.uint8, ANY_IMAGES)
        )
    return weights.shapes


def build(
    config: model_pb2.DetectionModel,
    values: Values,
    input_type: str,
    shape: Shape,
    rewriter: GraphRewriter | None = None,
    raw: bool = True,
) -> InferenceGraph:
    """Builds the whole detector. `raw` adds outputs for the candidates before suppression."""
    with portable_graph() as graph:
        spec = input_spec(input_type, shape, input_type)
        entry = tf.placeholder(spec.dtype, spec.shape, spec.name)
        images = images_of(entry, input_type, shape)
        outputs = _outputs(
            config, layer_builder(config, Weights(constants=values), rewriter), images, raw
        )
    return InferenceGraph(pruned(graph, outputs), entry, outputs)
