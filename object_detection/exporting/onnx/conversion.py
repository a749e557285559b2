"""Turns a TensorFlow graph into ONNX. tf2onnx does that, but for the ops that are defined here."""

from __future__ import annotations

import contextlib
import json
import logging
from collections.abc import Iterator, Sequence

import onnx
import onnx.inliner
import onnx.parser

from object_detection.common.version import __version__
from object_detection.exporting.inference_graph import InferenceGraph
from object_detection.exporting.metadata import Metadata
from object_detection.system import runtime

_DOMAIN = "object_detection"

# tf2onnx's own takes neither a box for each class nor scores below 0. Boxes are [B, N, Q, 4] and
# scores [B, N, C], where Q is 1 or C. Each of the Q sets of boxes becomes an image of its own.
_NON_MAX_SUPPRESSION = """
CombinedNonMaxSuppression (boxes, scores, per_class, total, iou, threshold)
        => (best_boxes, best_scores, best_classes, count) {
    zero = Constant <value_ints = [0]> ()
    one = Constant <value_ints = [1]> ()
    four = Constant <value_ints = [4]> ()
    rest = Constant <value_ints = [-1]> ()
    never = Constant <value_float = -1e30> ()
    n = Shape <start = 1, end = 2> (boxes)
    boxes_by_set = Transpose <perm = [0, 2, 1, 3]> (boxes)
    sets_shape = Concat <axis = 0> (rest, n, four)
    sets = Reshape (boxes_by_set, sets_shape)
    set_count = Shape <end = 1> (sets)
    scores_by_class = Transpose <perm = [0, 2, 1]> (scores)
    scores_shape = Concat <axis = 0> (set_count, rest, n)
    set_scores = Reshape (scores_by_class, scores_shape)
    limit = Cast <to = 7> (per_class)
    selected = NonMaxSuppression (sets, set_scores, limit, iou, threshold)

    selected_scores = GatherND (set_scores, selected)
    full_shape = Shape (set_scores)
    none = Expand (never, full_shape)
    kept = ScatterND (none, selected, selected_scores)
    rows_shape = Concat <axis = 0> (zero, rest)
    by_class_shape = Shape (scores_by_class)
    kept_by_class = Reshape (kept, by_class_shape)
    rows = Reshape (kept_by_class, rows_shape)
    total_int64 = Cast <to = 7> (total)
    k = Reshape (total_int64, one)
    pads = Concat <axis = 0> (zero, zero, zero, k)
    padded = Pad (rows, pads, never)
    best_scores, places = TopK <axis = 1> (padded, k)

    is_valid = Greater (best_scores, never)
    ones = Cast <to = 6> (is_valid)
    count = ReduceSum <keepdims = 0> (ones, one)
    classes = Div (places, n)
    best_classes = Cast <to = 1> (classes)
    box_rows_shape = Concat <axis = 0> (zero, rest, four)
    box_rows = Reshape (boxes_by_set, box_rows_shape)
    box_count = Shape <start = 1, end = 2> (box_rows)
    box_places = Mod (places, box_count)
    box_indices = Unsqueeze (box_places, rest)
    best_boxes = GatherND <batch_dims = 1> (box_rows, box_indices)
}"""

# tf2onnx's own loops over the boxes. As in all our models, they must come image by image, with the
# same number for each. Their crops are sampled as one tall image.
_CROP_AND_RESIZE = """
CropAndResize (features, boxes, unused_images, size) => (crops) {
    zero = Constant <value_float = 0.0> ()
    one = Constant <value_float = 1.0> ()
    two = Constant <value_float = 2.0> ()
    rest = Constant <value_ints = [-1]> ()
    pair = Constant <value_ints = [2]> ()
    scalar = Constant <value_ints = [0]> ()
    column = Constant <value_ints = [-1, 1, 1]> ()
    cells = Constant <value_ints = [1, 2]> ()
    sides = Cast <to = 7> (size)
    float_sides = Cast <to = 1> (size)
    height_1d, width_1d = Split (float_sides)
    height = Squeeze (height_1d, scalar)
    width = Squeeze (width_1d, scalar)
    rows = Range (zero, height, one)
    columns = Range (zero, width, one)
    tall_rows = Reshape (rows, column)
    wide_columns = Unsqueeze (columns, rest)
    is_y = Constant <value_floats = [0.0, 1.0]> ()
    is_x = Constant <value_floats = [1.0, 0.0]> ()
    ys = Mul (tall_rows, is_y)
    xs = Mul (wide_columns, is_x)
    steps = Add (ys, xs)

    swap = Constant <value_ints = [1, 0]> ()
    xy_sides = Gather (float_sides, swap)
    last = Sub (xy_sides, one)
    half = Constant <value_float = 0.5> ()
    is_single = Equal (last, zero)
    spread = Div (steps, last)
    fractions = Where (is_single, half, spread)

    xy_order = Constant <value_ints = [1, 0, 3, 2]> ()
    xy_boxes = Gather <axis = 1> (boxes, xy_order)
    doubled = Mul (xy_boxes, two)
    centred = Sub (doubled, one)
    corners = Unsqueeze (centred, cells)
    low, high = Split <axis = 3> (corners)
    extent = Sub (high, low)
    offsets = Mul (fractions, extent)
    points = Add (low, offsets)
    batch = Shape <end = 1> (features)
    unused_height, int_width = Split (sides)
    grid_shape = Concat <axis = 0> (batch, rest, int_width, pair)
    grid = Reshape (points, grid_shape)

    planes = Transpose <perm = [0, 3, 1, 2]> (features)
    sampled = GridSample <align_corners = 1> (planes, grid)
    tall = Transpose <perm = [0, 2, 3, 1]> (sampled)
    depth = Shape <start = 3> (features)
    crops_shape = Concat <axis = 0> (rest, sides, depth)
    crops = Reshape (tall, crops_shape)
}"""

# tf2onnx has none. Along each axis, a new pixel is the mean of the old ones, by their overlap.
_OVERLAPS = """
Overlaps (old, new) => (weights) {
    zero = Constant <value_float = 0.0> ()
    one = Constant <value_float = 1.0> ()
    last_axis = Constant <value_ints = [-1]> ()
    old_side = Squeeze (old)
    new_side = Squeeze (new)
    scale = Div (old_side, new_side)
    old_starts = Range (zero, old_side, one)
    old_low = Unsqueeze (old_starts, last_axis)
    old_high = Add (old_low, one)
    new_starts = Range (zero, new_side, one)
    new_low = Mul (new_starts, scale)
    new_high = Add (new_low, scale)
    low = Max (old_low, new_low)
    high = Min (old_high, new_high)
    length = Sub (high, low)
    overlap = Relu (length)
    weights = Div (overlap, scale)
}"""
_RESIZE_AREA = f"""
ResizeArea (images, size) => (resized) {{
    old_size = Shape <start = 1, end = 3> (images)
    old = Cast <to = 1> (old_size)
    new = Cast <to = 1> (size)
    old_height, old_width = Split (old)
    new_height, new_width = Split (new)
    down = {_DOMAIN}.Overlaps (old_height, new_height)
    across = {_DOMAIN}.Overlaps (old_width, new_width)
    planes = Transpose <perm = [0, 3, 1, 2]> (images)
    narrow = MatMul (planes, across)
    turned = Transpose <perm = [0, 1, 3, 2]> (narrow)
    small = MatMul (turned, down)
    resized = Transpose <perm = [0, 3, 2, 1]> (small)
}}"""
_FUNCTIONS = (_NON_MAX_SUPPRESSION, _CROP_AND_RESIZE, _OVERLAPS, _RESIZE_AREA)


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    logger = logging.getLogger("tf2onnx")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with runtime.new_graph():
            yield
    finally:
        logger.setLevel(level)


def _functions(opset: int) -> list[onnx.FunctionProto]:
    header = f'<domain: "{_DOMAIN}", opset_import: ["": {opset}, "{_DOMAIN}": 1]>'
    return [onnx.parser.parse_function(header + text) for text in _FUNCTIONS]


def convert(
    graph: InferenceGraph, opset: int, channels_first: Sequence[str] = ()
) -> onnx.ModelProto:
    """Returns a model of standard ops, whose input and outputs are named as the graph's nodes."""
    functions = _functions(opset)
    with _quiet():
        import tf2onnx

        model: onnx.ModelProto = tf2onnx.convert.from_graph_def(
            graph.definition,
            input_names=[graph.input.name],
            output_names=[one.name for one in graph.outputs],
            opset=opset,
            custom_ops={function.name: _DOMAIN for function in functions},
            inputs_as_nchw=list(channels_first),
            tensors_to_rename={one.name: one.op.name for one in (graph.input, *graph.outputs)},
        )[0]
    if ours := [node for node in model.graph.node if node.domain == _DOMAIN]:
        for node in ours:
            del node.attribute[:]
        model.functions.extend(functions)
        model.opset_import.add(domain=_DOMAIN, version=1)
        model = onnx.inliner.inline_local_functions(model)
    del model.opset_import[:]
    model.opset_import.add(domain="", version=opset)
    model.producer_name, model.producer_version = "object-detection-trainer", __version__
    onnx.checker.check_model(model)
    return model


def add_metadata(model: onnx.ModelProto, metadata: Metadata) -> None:
    """Stores each entry in the model's metadata_props, as JSON."""
    entries = metadata.as_dict().items()
    onnx.helper.set_model_props(
        model, {key: json.dumps(value, ensure_ascii=False) for key, value in entries}
    )
