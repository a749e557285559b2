"""Writes YOLOX with random weights as an ONNX file, laid out as its makers' files are."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

SIZES = {"nano": (16, 1), "tiny": (24, 1), "s": (32, 1), "m": (48, 2), "l": (64, 3)}


class _Writer:
    """A map is a pair of its name and its channels."""

    def __init__(self, depthwise):
        self.nodes, self.tensors, self.depthwise = [], [], depthwise
        self.rng = np.random.default_rng(0)

    def constant(self, value):
        self.tensors.append(numpy_helper.from_array(np.asarray(value), f"c{len(self.tensors)}"))
        return self.tensors[-1].name

    def op(self, kind, *inputs, **attributes):
        self.nodes.append(helper.make_node(kind, inputs, [str(len(self.nodes))], **attributes))
        return self.nodes[-1].output[0]

    def join(self, *maps):
        return self.op("Concat", *(name for name, _ in maps), axis=1), sum(n for _, n in maps)

    def linear(self, x, depth, side=1, stride=1, groups=1, gain=1.3):
        kernel = self.rng.standard_normal((depth, x[1] // groups, side, side), np.float32)
        kernel *= gain / np.sqrt(kernel[0].size)
        weights = map(self.constant, (kernel, self.rng.standard_normal(depth, np.float32) / 4))
        shape = {"strides": [stride] * 2, "pads": [side // 2] * 4, "group": groups}
        return self.op("Conv", x[0], *weights, **shape), depth

    def conv(self, x, depth, *options, **named):
        y = self.linear(x, depth, *options, **named)[0]
        return self.op("Mul", y, self.op("Sigmoid", y)), depth

    def wide(self, x, depth, stride=1):
        if self.depthwise:
            return self.conv(self.conv(x, x[1], 3, stride, x[1]), depth)
        return self.conv(x, depth, 3, stride)

    def csp(self, x, depth, units, adds=False):
        main, bypass = self.conv(x, depth // 2), self.conv(x, depth // 2)
        for _ in range(units):
            y = self.wide(self.conv(main, main[1], gain=0.7 if adds else 1.3), main[1])
            main = (self.op("Add", y[0], main[0]), y[1]) if adds else y
        return self.conv(self.join(main, bypass), depth)

    def level(self, x, depth, classes):
        x = self.conv(x, depth)
        for_classes, for_boxes = (self.wide(self.wide(x, depth), depth) for _ in range(2))
        logits = self.linear(for_classes, classes), self.linear(for_boxes, 1)
        scores, objectness = ((self.op("Sigmoid", name), n) for name, n in logits)
        joined = self.join(self.linear(for_boxes, 4), objectness, scores)[0]
        return self.op("Reshape", joined, self.constant([1, classes + 5, -1]))


def write(path, size="nano", classes=3, height=64, width=96):
    (stem, units), net, maps = SIZES[size], _Writer(size == "nano"), []
    patches = [
        (net.op("Slice", "images", *map(net.constant, (start, [9999] * 2, [2, 3], [2, 2]))), 3)
        for start in ([0, 0], [1, 0], [0, 1], [1, 1])
    ]
    x = net.conv(net.join(*patches), stem, 3, gain=0.015)
    for stage, repeats in enumerate((1, 3, 3, 1)):
        x = net.wide(x, 2 * x[1], 2)
        if stage == 3:
            half = net.conv(x, x[1] // 2)
            pools = [
                (net.op("MaxPool", half[0], kernel_shape=[n, n], pads=[n // 2] * 4), half[1])
                for n in (5, 9, 13)
            ]
            x = net.conv(net.join(half, *pools), x[1])
        x = net.csp(x, x[1], repeats * units, adds=stage < 3)
        maps.append(x)
    halved = []
    for below in maps[2], maps[1]:
        halved.append(net.conv(x, below[1]))
        twice = net.op("Resize", halved[-1][0], "", net.constant(np.float32([1, 1, 2, 2])))
        x = net.csp(net.join((twice, below[1]), below), below[1], units)
    levels = [x]
    for above in reversed(halved):
        levels.append(x := net.csp(net.join(net.wide(x, x[1], 2), above), 2 * x[1], units))
    rows = net.op("Concat", *(net.level(x, 4 * stem, classes) for x in levels), axis=2)
    ends = {"images": [1, 3, height, width], net.op("Transpose", rows, perm=[0, 2, 1]): None}
    first, last = (helper.make_tensor_value_info(name, 1, shape) for name, shape in ends.items())
    graph = helper.make_graph(net.nodes, "yolox", [first], [last], net.tensors)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), str(path))
    return str(path)
