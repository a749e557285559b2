"""The inference graph with its weights as constants, and the SavedModel around it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

import numpy as np
from google.protobuf.message import DecodeError
from PIL import Image

from object_detection import photos, runtime
from object_detection.architectures import model
from object_detection.architectures.interface import Images
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.weights import Weights
from object_detection.config import pipeline
from object_detection.errors import InputError
from object_detection.evaluation.structures import Detections
from object_detection.inputs import resizers
from object_detection.protos import model_pb2
from object_detection.runs.bundle import Values
from object_detection.runtime import saved_model_pb2, tf

Shape = Sequence[int | None]
ANY_IMAGES = (None, None, None, 3)
_TF1_GRAPH_VERSION = 134


@contextlib.contextmanager
def portable_graph() -> Iterator[tf.Graph]:
    """With the control flow that TF1 and other readers know."""
    was_on = tf.control_flow_v2_enabled()
    tf.disable_control_flow_v2()
    try:
        with runtime.new_graph() as graph:
            yield graph
    finally:
        if was_on:
            tf.enable_control_flow_v2()


def _decoded(data: tf.Tensor, input_type: str) -> tf.Tensor:
    if input_type == "tf_example":
        feature = {"image/encoded": tf.io.FixedLenFeature((), tf.string)}
        data = tf.io.parse_single_example(data, feature)["image/encoded"]
    return tf.raw_ops.DecodeJpeg(contents=data, channels=3)  # It takes PNG too.


def _build(
    config: model_pb2.DetectionModel, weights: Weights, input_type: str, shape: Shape
) -> dict[str, tf.Tensor]:
    """The input, under the key "inputs", and the outputs."""
    if input_type == "image_tensor":
        inputs = images = tf.placeholder(tf.uint8, shape, input_type)
    else:
        inputs = tf.placeholder(tf.string, shape[:1], input_type)
        images = tf.map_fn(
            lambda one: _decoded(one, input_type), inputs, fn_output_signature=tf.uint8
        )
        images.set_shape(shape)
    pixels, size = resizers.resize(images, pipeline.detector(config).image_resizer)
    sizes = tf.tile(size[None], [tf.shape(pixels)[0], 1])
    found = model.build(config, LayerBuilder(weights), Images(pixels, sizes)).detections()
    outputs = {
        "detection_boxes": found.boxes,
        "detection_scores": found.scores,
        "detection_classes": tf.cast(found.classes + 1, tf.float32),
        "num_detections": tf.reduce_sum(tf.cast(found.is_valid, tf.float32), axis=1),
        **({} if found.masks is None else {"detection_masks": found.masks}),
    }
    return {"inputs": inputs} | {name: tf.identity(value, name) for name, value in outputs.items()}


def weight_shapes(config: model_pb2.DetectionModel) -> dict[str, tuple[int, ...]]:
    with portable_graph():
        weights = Weights()
        _build(config, weights, "image_tensor", ANY_IMAGES)
    return weights.shapes


def pruned(graph: tf.Graph, outputs: Sequence[tf.Tensor]) -> tf.GraphDef:
    """Without the attributes that are at their default, which older readers may not know."""
    definition = tf.graph_util.extract_sub_graph(
        graph.as_graph_def(), [one.op.name for one in outputs]
    )
    for node in definition.node:
        for attribute in graph.get_operation_by_name(node.name).op_def.attr:
            if (
                attribute.HasField("default_value")
                and node.attr.get(attribute.name) == attribute.default_value
            ):
                del node.attr[attribute.name]
    definition.versions.producer = _TF1_GRAPH_VERSION
    return definition


def freeze(
    config: model_pb2.DetectionModel, values: Values, input_type: str, shape: Shape
) -> tuple[bytes, bytes]:
    """The content of frozen_inference_graph.pb and of saved_model.pb."""
    with portable_graph() as graph:
        outputs = _build(config, Weights(constants=values), input_type, shape)
        described = {name: tf.saved_model.build_tensor_info(one) for name, one in outputs.items()}
    signature = tf.saved_model.build_signature_def(
        {"inputs": described.pop("inputs")}, described, tf.saved_model.PREDICT_METHOD_NAME
    )
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta = saved.meta_graphs.add(graph_def=pruned(graph, list(outputs.values())))
    meta.meta_info_def.tags.append(tf.saved_model.SERVING)
    meta.signature_def["serving_default"].CopyFrom(signature)
    return meta.graph_def.SerializeToString(), saved.SerializeToString()


_INPUTS = ("image_tensor", "encoded_image_string_tensor", "tf_example")
_OUTPUTS = ("detection_boxes", "detection_scores", "detection_classes", "detection_masks")


class Runner:
    """It runs a frozen graph, ours or TF1's, on one picture at a time."""

    def __init__(self, path: str, content: bytes) -> None:
        graph = tf.Graph()
        try:
            definition = tf.GraphDef.FromString(content)
            with graph.as_default():
                tf.import_graph_def(definition, name="")
            names = {node.name for node in definition.node}
            self._input = graph.get_tensor_by_name(next(n for n in _INPUTS if n in names) + ":0")
            self._count = graph.get_tensor_by_name("num_detections:0")
        except (DecodeError, ValueError, KeyError, StopIteration, tf.errors.OpError):
            raise InputError(
                f"{path}: damaged, or not a detector's frozen graph. Export it again."
            ) from None
        self._outputs = [f"{name}:0" for name in _OUTPUTS if name in names]
        self._session = tf.Session(graph=graph, config=runtime.session_config())

    def _feed(self, image: Image.Image) -> object:
        if self._input.dtype == tf.uint8:
            _, height, width, _ = self._input.shape.as_list()
            return np.asarray(image.resize((width or image.width, height or image.height)))
        data = photos.encoded(image, "PNG")
        if self._input.op.name != "tf_example":
            return data
        example = tf.train.Example()
        example.features.feature["image/encoded"].bytes_list.value.append(data)
        return example.SerializeToString()

    def run(self, image: Image.Image) -> Detections:
        batch = [self._feed(image)] * (self._input.shape.as_list()[0] or 1)
        count, *outputs = self._session.run([self._count, *self._outputs], {self._input: batch})
        boxes, scores, classes, *masks = (one[0][: int(count[0])] for one in outputs)
        return Detections(boxes, scores, classes.astype(int), *masks)
