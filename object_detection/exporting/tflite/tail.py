"""The float ops that follow TFLite's detection op, and mend its results.

The converter cannot see through that op, so they are converted apart and then joined on.
"""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.architectures import one_stage
from object_detection.boxes import geometry, nms
from object_detection.config import catalog
from object_detection.exporting import inference_graph
from object_detection.exporting.options import PostProcessing
from object_detection.exporting.tflite import blank_classes, flatbuffer, network
from object_detection.protos import ssd_pb2
from object_detection.system import runtime
from object_detection.system.runtime import tf
from object_detection.system.runtime import tflite_schema as schema

_INPUTS = ("boxes_of_op", blank_classes.TENSOR.decode(), "scores_of_op", *network.FOR_MASKS)
_OUTPUTS = ("boxes", "classes", "scores", "detection_masks")


def _masks(
    config: ssd_pb2.Ssd, definition: tf.GraphDef, boxes: tf.Tensor, for_masks: Sequence[tf.Tensor]
) -> tf.Tensor:
    """Returns the masks of the op's boxes, each from the anchor that predicts the nearest box."""
    encodings, coefficients, prototypes = for_masks
    stored = next(node for node in definition.node if node.name == network.RAW_OUTPUTS[2])
    centres, sides = tf.split(tf.make_ndarray(stored.attr["value"].tensor), 2, 1)
    anchors = tf.concat([centres - sides / 2, centres + sides / 2], 1)
    candidates = geometry.decode(encodings, anchors, one_stage.box_coder_scales(config))
    distances = tf.reduce_sum(tf.abs(boxes[0][:, None] - candidates), 2)
    own = tf.gather(coefficients, tf.argmin(distances, 1, output_type=tf.int32), axis=1)
    part = catalog.one_stage_parts(config).head.masks
    assert part is not None
    return part.load()(prototypes, own, geometry.clip(boxes, 1.0))


def _converted(
    shapes: dict[str, list[int]], blanks: int, config: ssd_pb2.Ssd, definition: tf.GraphDef
) -> schema.ModelT:
    """Returns a model from the op's boxes, classes and scores to the file's, with any masks."""
    rule = config.post_processing.batch_non_max_suppression
    with inference_graph.portable_graph() as graph:
        boxes, classes, scores, *more = (tf.placeholder(tf.float32, shapes[n], n) for n in shapes)
        # The rows past the last detection hold 0, and keep it.
        classes = tf.nn.relu(classes - blanks)
        if rule.one_class_per_object:
            clipped = geometry.clip(boxes, 1.0)
            scores, order = nms.demote_runners_up(clipped, scores, classes, rule.iou_threshold)
            order = tf.reshape(order, [int(scores.shape[1])])
            boxes, classes = (tf.gather(one, order, axis=1) for one in (boxes, classes))
        masks = [_masks(config, definition, boxes, more)] if more else []
        outputs = list(map(tf.identity, (boxes, classes, scores, *masks), _OUTPUTS))
    converter = tf.lite.TFLiteConverter(
        graph.as_graph_def(), None, None, list(shapes.items()), [one.op.name for one in outputs]
    )
    with runtime.quiet():
        return flatbuffer.unpack(converter.convert())


def appended(
    content: bytes, settings: PostProcessing, config: ssd_pb2.Ssd, definition: tf.GraphDef
) -> bytes:
    """Returns the model with ops that take off blank classes, demote runners-up and make masks."""
    model, count = flatbuffer.unpack(content), settings.max_detections
    graph, rule = model.subgraphs[0], config.post_processing.batch_non_max_suppression
    *results, total = map(int, graph.outputs[:4])
    more = list(map(int, graph.outputs[4:]))
    if not (settings.blank_classes or rule.one_class_per_object or more):
        return content
    shapes = [[1, count, 4], [1, count], [1, count], *(list(graph.tensors[n].shape) for n in more)]
    tail = _converted(
        dict(zip(_INPUTS, shapes, strict=False)), settings.blank_classes, config, definition
    )
    extra, names = tail.subgraphs[0], [graph.tensors[one].name for one in results]
    # The tail's inputs take the places of the op's results, and its outputs take their names.
    places = dict(zip(extra.inputs, results + more, strict=True)) | {-1: -1}  # No tensor.
    for number, tensor in enumerate(extra.tensors):
        tensor.buffer += len(model.buffers)
        if number in places:
            graph.tensors[places[number]] = tensor
        else:
            places[number] = len(graph.tensors)
            graph.tensors.append(tensor)
    for op in extra.operators:
        op.opcodeIndex += len(model.operatorCodes)
        op.inputs, op.outputs = ([places[n] for n in one] for one in (op.inputs, op.outputs))
    outputs = [places[one] for one in extra.outputs]
    graph.outputs = [*outputs[:3], total, *outputs[3:]]
    for output, name in zip(outputs, names, strict=False):
        graph.tensors[output].name = name
    graph.operators += extra.operators
    model.buffers += tail.buffers
    model.operatorCodes += tail.operatorCodes
    return flatbuffer.pack(model)
