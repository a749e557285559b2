"""Runs an export, ours or TF1's, on a picture."""

from __future__ import annotations

import numpy as np
from google.protobuf.message import DecodeError
from PIL import Image

from object_detection import files, runtime
from object_detection.errors import InputError
from object_detection.evaluation import pictures
from object_detection.evaluation.scene import Found
from object_detection.runtime import tf

_INPUTS = ("image_tensor", "encoded_image_string_tensor", "tf_example")
_OUTPUTS = ("detection_boxes", "detection_scores", "detection_classes", "detection_masks")


class Detector:
    def __init__(self, path: str) -> None:
        graph = tf.Graph()
        try:
            definition = tf.GraphDef.FromString(files.read(path))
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
        data = pictures.encoded(image, "PNG")
        if self._input.op.name != "tf_example":
            return data
        example = tf.train.Example()
        example.features.feature["image/encoded"].bytes_list.value.append(data)
        return example.SerializeToString()

    def find(self, image: Image.Image) -> Found:
        batch = [self._feed(image)] * (self._input.shape.as_list()[0] or 1)
        count, *outputs = self._session.run([self._count, *self._outputs], {self._input: batch})
        boxes, scores, classes, *masks = (one[0][: int(count[0])] for one in outputs)
        return Found(boxes, scores, classes.astype(int), *masks)
