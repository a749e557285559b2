"""frozen_inference_graph.pb, which TensorFlow 1 and 2 run."""

from __future__ import annotations

import re

from google.protobuf.message import DecodeError
from PIL import Image

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.evaluation.structures import Detections
from object_detection.exporting import formats, metadata, running
from object_detection.exporting.job import ExportJob
from object_detection.storage import photos
from object_detection.system import runtime
from object_detection.system.runtime import tf

_INPUTS = ("image_tensor", "float_image_tensor", "encoded_image_string_tensor", "tf_example")
_METADATA = "metadata"
"""The name of a string constant that no other node reads."""


def contents(job: ExportJob) -> dict[str, bytes]:
    definition = tf.GraphDef()
    definition.CopyFrom(job.graph.definition)
    attributes = definition.node.add(name=_METADATA, op="Const").attr
    attributes["dtype"].type = tf.string.as_datatype_enum
    attributes["value"].tensor.CopyFrom(tf.make_tensor_proto(job.metadata.as_json()))
    return {formats.FROZEN_GRAPH.file: definition.SerializeToString()}


class Runner:
    """A frozen graph, ours or TF1's, in a TensorFlow session."""

    def __init__(self, path: str, content: bytes) -> None:
        graph = tf.Graph()
        try:
            definition, entry, outputs = self._open(content)
            with graph.as_default():
                tf.import_graph_def(definition, name="")
            self._input = graph.get_tensor_by_name(entry)
            self._outputs = [
                graph.get_tensor_by_name(outputs[name]) for name in running.outputs_among(outputs)
            ]
        except (DecodeError, ValueError, LookupError, StopIteration, tf.errors.OpError):
            raise InputError(
                f"{path}: damaged, or not a detector's frozen graph. Export it again, or name a "
                "frozen_inference_graph.pb, a .tflite or an .onnx file."
            ) from None
        self._session = tf.Session(graph=graph, config=runtime.session_config())
        nodes = (
            *definition.node,
            *(n for one in definition.library.function for n in one.node_def),
        )
        self._takes_examples = any(re.match("Parse.*Example", node.op) for node in nodes)
        self._restore(path)
        self.metadata = metadata.parse(self._stored_metadata(path, definition), path)

    def _open(self, content: bytes) -> tuple[tf.GraphDef, str, dict[str, str]]:
        """Returns the graph, its input tensor's name, and its output tensors' names by output."""
        definition = tf.GraphDef.FromString(content)
        tensors = {node.name: f"{node.name}:0" for node in definition.node}
        return definition, tensors[next(name for name in _INPUTS if name in tensors)], tensors

    def _stored_metadata(self, path: str, definition: tf.GraphDef) -> bytes:
        constants = (node.attr["value"] for node in definition.node if node.name == _METADATA)
        return next((text for one in constants for text in one.tensor.string_val), b"{}")

    def _restore(self, path: str) -> None:
        """Loads the variables, of which a frozen graph has none."""

    def _feed(self, image: Array) -> object:
        if self._input.dtype != tf.string:
            _, height, width, _ = self._input.shape.as_list()
            return running.at_size(image, height, width)
        data = photos.encoded(Image.fromarray(image), "PNG")
        if not self._takes_examples:
            return data
        example = tf.train.Example()
        example.features.feature["image/encoded"].bytes_list.value.append(data)
        return example.SerializeToString()

    def run(self, image: Array) -> Detections:
        batch = [self._feed(image)] * (self._input.shape.as_list()[0] or 1)
        return running.first_detections(self._session.run(self._outputs, {self._input: batch}))
