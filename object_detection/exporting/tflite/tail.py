"""The float ops that follow TFLite's detection op, and mend its results.

The converter cannot see through that op, so they are converted apart and then joined on.
"""

from __future__ import annotations

from object_detection.boxes import geometry, nms
from object_detection.exporting import inference_graph
from object_detection.exporting.options import PostProcessing
from object_detection.exporting.tflite import blank_classes, flatbuffer
from object_detection.protos.post_processing_pb2 import BatchNonMaxSuppression
from object_detection.system import runtime
from object_detection.system.runtime import tf
from object_detection.system.runtime import tflite_schema as schema

_INPUTS = ("boxes_of_op", blank_classes.TENSOR.decode(), "scores_of_op")
_OUTPUTS = ("boxes", "classes", "scores")


def _converted(settings: PostProcessing, rule: BatchNonMaxSuppression) -> schema.ModelT:
    """Returns a model from the op's boxes, classes and scores to the file's."""
    count = settings.max_detections
    shapes = dict(zip(_INPUTS, ([1, count, 4], [1, count], [1, count]), strict=True))
    with inference_graph.portable_graph() as graph:
        boxes, classes, scores = (tf.placeholder(tf.float32, shapes[n], n) for n in _INPUTS)
        # The rows past the last detection hold 0, and keep it.
        classes = tf.nn.relu(classes - settings.blank_classes)
        if rule.one_class_per_object:
            clipped = geometry.clip(boxes, 1.0)
            scores, order = nms.demote_runners_up(clipped, scores, classes, rule.iou_threshold)
            order = tf.reshape(order, [count])
            boxes, classes = (tf.gather(one, order, axis=1) for one in (boxes, classes))
        outputs = list(map(tf.identity, (boxes, classes, scores), _OUTPUTS))
    converter = tf.lite.TFLiteConverter(
        graph.as_graph_def(), None, None, list(shapes.items()), [one.op.name for one in outputs]
    )
    with runtime.quiet():
        return flatbuffer.unpack(converter.convert())


def appended(content: bytes, settings: PostProcessing, rule: BatchNonMaxSuppression) -> bytes:
    """Returns the model with ops that take off the blank classes and demote the runners-up."""
    if not (settings.blank_classes or rule.one_class_per_object):
        return content
    model, tail = flatbuffer.unpack(content), _converted(settings, rule)
    graph, extra = model.subgraphs[0], tail.subgraphs[0]
    # The tail's inputs take the places of the op's results, and its outputs take their names.
    results = [int(one) for one in graph.operators[-1].outputs]
    names = [graph.tensors[one].name for one in results]
    places = dict(zip(extra.inputs, results, strict=False))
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
    graph.outputs = [*(places[one] for one in extra.outputs), results[3]]
    for output, name in zip(graph.outputs, names, strict=True):
        graph.tensors[output].name = name
    graph.operators += extra.operators
    model.buffers += tail.buffers
    model.operatorCodes += tail.operatorCodes
    return flatbuffer.pack(model)
