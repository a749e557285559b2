"""Blank classes, which keep TFLite's detection op from losing a real one.

When it suppresses within each class on N threads, that op skips class number N, counted from 0. So
a file gives it `COUNT` classes that never score before its own, and subtracts that afterwards.
"""

from __future__ import annotations

import copy

import numpy as np

from object_detection.exporting.tflite import flatbuffer
from object_detection.protos import ssd_pb2
from object_detection.system.runtime import tf
from object_detection.system.runtime import tflite_schema as schema

COUNT = 64
TENSOR = b"classes_after_blanks"
MOST_SAFE_CLASSES = 2
"""The most classes that need no blanks: one thread skips none, and two skip the third."""


def prepended(scores: tf.Tensor, config: ssd_pb2.Ssd) -> tf.Tensor:
    """Returns the scores [1, A, COUNT + num_classes], blanks first and without a background."""
    threshold = config.post_processing.batch_non_max_suppression.score_threshold
    real, blank = scores[:, :, -config.num_classes :], threshold - 1 if threshold < 0 else 0
    return tf.pad(real, [[0, 0], [0, 0], [COUNT, 0]], constant_values=blank)


def subtracted(content: bytes, max_detections: int) -> bytes:
    """Returns a converted model whose output of classes counts from 0 again."""
    model = flatbuffer.unpack(content)
    graph, op, code = model.subgraphs[0], schema.OperatorT(), schema.OperatorCodeT()
    detection = graph.operators[-1]
    output, first = detection.outputs[1], len(graph.tensors)
    graph.tensors[output].shape = [1, max_detections]
    shifted, count = copy.copy(graph.tensors[output]), copy.copy(graph.tensors[output])
    shifted.name = TENSOR
    count.name, count.shape = b"blank_classes", [1]
    count.buffer = flatbuffer.add_buffer(model, np.array([COUNT], "<f4").tobytes())
    detection.outputs = [first if one == output else one for one in detection.outputs]
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.SUB
    op.opcodeIndex, op.inputs, op.outputs = len(model.operatorCodes), [first, first + 1], [output]
    op.builtinOptionsType = schema.BuiltinOptions.SubOptions
    op.builtinOptions = schema.SubOptionsT()
    # The rows past the last detection hold 0, and keep it.
    op.builtinOptions.fusedActivationFunction = schema.ActivationFunctionType.RELU
    graph.tensors += [shifted, count]
    graph.operators.append(op)
    model.operatorCodes.append(code)
    return flatbuffer.pack(model)
