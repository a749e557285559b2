"""opencv.onnx: a one-stage detector without resizing and suppression, for OpenCV's dnn."""

from __future__ import annotations

import threading
from dataclasses import replace

import cv2
import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import numpy_helper

from object_detection.architectures.heads import yolox_mask_head
from object_detection.architectures.interface import MASK_OUTPUTS, Images
from object_detection.boxes import runners_up
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.evaluation.structures import Detections
from object_detection.exporting import formats, inference_graph, running
from object_detection.exporting.job import ExportJob
from object_detection.exporting.onnx import conversion
from object_detection.inputs import resizers
from object_detection.system.runtime import eager, tf

_OPSET = 10
"""From 11 on, Clip and Pad take their settings as inputs, which OpenCV 4.6 cannot read."""


def _graph(job: ExportJob) -> inference_graph.InferenceGraph:
    *size, channels = resizers.static_shape(job.message.model.ssd.image_resizer)
    with inference_graph.portable_graph() as graph:
        pixels = entry = tf.placeholder(tf.float32, [1, *size, 3], "image")
        if channels == 1:
            pixels = tf.nn.conv2d(
                entry, tf.image.rgb_to_grayscale(tf.eye(3))[None, None], 1, "VALID"
            )
        model = inference_graph.one_stage_model(job.message.model, job.values)
        predictions = model.predict(model.preprocess(Images(pixels, tf.constant([size]))))
        boxes, scores = predictions.boxes, model.scores(predictions)[:, :, model.background :]
        outputs = [tf.identity(boxes, "boxes"), tf.identity(scores, "scores")]
        outputs += [tf.identity(value, name) for name, value in predictions.for_masks.items()]
    return inference_graph.InferenceGraph(inference_graph.pruned(graph, outputs), entry, outputs)


def _for_opencv_4(model: onnx.ModelProto) -> None:
    """Rewrites the ops that OpenCV 4 gets wrong into equivalent ones that it gets right."""
    graph, inferred = model.graph, onnx.shape_inference.infer_shapes(model).graph.value_info
    shapes = {one.name: [n.dim_value for n in one.type.tensor_type.shape.dim] for one in inferred}
    constants = {one.name: one for one in graph.initializer}
    for node in (one for one in graph.node if one.input[1:] and one.input[1] in constants):
        value, shape = (
            numpy_helper.to_array(constants[node.input[1]]),
            shapes.get(node.input[0], []),
        )
        options = {one.name: one.ints for one in node.attribute}
        if node.op_type == "Mul" and len(shape) == 3 and value.size > 1:
            value = np.broadcast_to(value, shape)  # 4.6 broadcasts only along the channels.
        elif node.op_type == "Conv" and value.shape[1:] == (1, 3, 3) and "pads" in options:
            # Their code for a 3 x 3 depthwise kernel fails on a side of 1 (4.7 to 4.14), and with
            # a stride on a side under 10 (4.7). A border of zeros keeps them from using it.
            if min(shape[2:]) >= (2 if max(options["strides"]) == 1 else 10):
                continue
            value = np.pad(value, [(0, 0), (0, 0), (0, 1), (0, 1)])
            options["kernel_shape"][:] = [4, 4]
            options["pads"][2:] = [pad + 1 for pad in options["pads"][2:]]
        else:
            continue
        node.input[1] = f"{node.name}/restated"  # Other nodes may share the old one.
        graph.initializer.append(numpy_helper.from_array(value, node.input[1]))
    for name in constants.keys() - {name for node in graph.node for name in node.input}:
        graph.initializer.remove(constants[name])


def contents(job: ExportJob) -> dict[str, bytes]:
    graph = _graph(job)
    model = conversion.convert(graph, _OPSET, channels_first=[graph.input.name])
    _for_opencv_4(model)
    model.graph.name = formats.OPENCV.mark.decode()
    conversion.add_metadata(model, job.metadata)
    return {formats.OPENCV.file: model.SerializeToString()}


class Runner:
    """Runs opencv.onnx in OpenCV, and suppresses by the settings in the file's metadata."""

    def __init__(self, path: str, content: bytes) -> None:
        try:
            model = onnx.load_from_string(content)
            self._net = cv2.dnn.readNetFromONNX(np.frombuffer(content, np.uint8))
        except (DecodeError, ValueError, cv2.error) as error:
            raise InputError(
                f"{path}: damaged, or OpenCV {cv2.__version__} cannot load it "
                f"({str(error).strip()}). Export it again, or upgrade OpenCV."
            ) from None
        self.metadata = running.onnx_metadata({p.key: p.value for p in model.metadata_props}, path)
        self._size = [one.dim_value for one in model.graph.input[0].type.tensor_type.shape.dim[2:]]
        self._lock = threading.Lock()

    def _suppress(self, rectangles: Array, scores: Array) -> Array:
        """Returns the rows of one class that non-max suppression keeps."""
        rule, most = self.metadata, self.metadata.max_detections_per_class
        rows = np.flatnonzero(scores > rule.score_threshold)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        # OpenCV takes no scores below 0, so it gets ranks. It cannot stop once enough are kept, so
        # it gets more of the best candidates until there are enough.
        count = most
        while True:
            best = rows[: (count := 4 * count)]
            ranks = np.arange(len(best), 0, -1, dtype=np.float32).tolist()
            kept = cv2.dnn.NMSBoxes(rectangles[best].tolist(), ranks, 0, rule.iou_threshold)
            if len(kept) >= most or len(best) == len(rows):
                return np.take(best, np.array(kept[:most], int))

    def run(self, image: Array) -> Detections:
        rule = self.metadata
        pixels, factors = running.resized(image, [*self._size, 3], rule)
        with self._lock:
            self._net.setInput(np.ascontiguousarray(pixels.transpose(0, 3, 1, 2)))
            names = ["boxes", "scores", *MASK_OUTPUTS * rule.has_masks]
            boxes, scores, *for_masks = (np.array(one[0]) for one in self._net.forward(names))
        rectangles = np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)
        kept = [self._suppress(rectangles, column) for column in scores.T]
        rows, columns = np.concatenate(kept), np.repeat(range(len(kept)), list(map(len, kept)))
        boxes, scores = boxes[rows] * factors, scores[rows, columns]
        coefficients = for_masks[0][rows] if for_masks else None
        found = running.clipped(boxes, scores, columns + 1, coefficients, rule.max_total_detections)
        if rule.one_class_per_object:
            is_runner_up = runners_up.find(found.boxes, found.classes, rule.iou_threshold)
            capped = found.scores.clip(None, runners_up.MOST_SCORE)
            scores = np.where(is_runner_up, capped, found.scores)
            found = running.clipped(found.boxes, scores, found.classes, found.masks)
        return _with_masks(found, for_masks[1], factors) if for_masks else found


def _with_masks(found: Detections, prototypes: Array, factors: Array) -> Detections:
    """Returns detections that hold their coefficients in place of masks, with their masks."""
    assert found.masks is not None
    masks = np.zeros((0, yolox_mask_head.MASK_SIDE, yolox_mask_head.MASK_SIDE), np.float32)
    with eager():
        if len(found.scores):
            inputs = (prototypes, found.masks, found.boxes / factors)
            masks = np.asarray(yolox_mask_head.masks(*(tf.constant(x[None]) for x in inputs)))[0]
    return replace(found, masks=masks)
