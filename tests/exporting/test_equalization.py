"""Channel equalization, narrowed ranges and corrected biases, on networks of a few layers."""

import numpy as np
import pytest

from object_detection.architectures.hyperparams import swish
from object_detection.exporting import inference_graph
from object_detection.exporting.tflite import bias_correction, equalization, ranges
from object_detection.exporting.tflite.network import INPUT
from object_detection.system import runtime
from object_detection.system.runtime import tf

IMAGES = np.random.default_rng(0).uniform(-1, 1, (6, 1, 16, 16, 4)).astype(np.float32)
UNEVEN, EVEN = np.float32([100, 1, 0.5, 0]), np.float32([1, 2, 1, 2])


def convolve(x, kernel):
    op = tf.nn.depthwise_conv2d if kernel.shape[3] == 1 else tf.nn.conv2d
    return op(x, kernel.astype(np.float32), [1, 1, 1, 1], "VALID")


def network(sizes, first=4, second=4, shortcut=False, is_stem=False):
    """A kernel of depth 1 is depthwise. Every live channel counts alike in the result."""
    rng = np.random.default_rng(1)
    with inference_graph.portable_graph() as graph:
        x = tf.placeholder(tf.float32, IMAGES[0].shape, INPUT)
        for _ in range(0 if is_stem else 2):
            x = swish(tf.nn.bias_add(convolve(x, 2 * np.eye(4)[None, None]), np.zeros(4, "f")))
        kernel = rng.normal(0, 0.3, (3, 3, 4, first)) * (sizes[:, None] if first == 1 else sizes)
        x = swish(tf.nn.bias_add(convolve(x, kernel), sizes / 4))
        kernel = rng.normal(0, 0.3, (3, 3, 4, second)) / sizes.clip(0.5)[:, None]
        y = convolve(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), kernel)
        return inference_graph.pruned(graph, [tf.identity(x + y if shortcut else y, "result")])


def in_floats(definition, output="result"):
    with runtime.new_graph(), tf.Session(config=runtime.session_config(False)) as session:
        tf.import_graph_def(definition, name="")
        return session.run(f"{output}:0", {f"{INPUT}:0": IMAGES[0]})


def in_8_bits(definition):
    converter = tf.lite.TFLiteConverter(
        definition, None, None, [(INPUT, list(IMAGES[0].shape))], ["result"]
    )
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([one] for one in IMAGES)
    narrowed = ranges.narrowed(converter.convert(), ([one] for one in IMAGES))
    model = tf.lite.Interpreter(model_content=narrowed)
    model.allocate_tensors()
    model.set_tensor(model.get_input_details()[0]["index"], IMAGES[0])
    model.invoke()
    return model.get_tensor(model.get_output_details()[0]["index"])


@pytest.mark.parametrize(("first", "second"), [(4, 1), (4, 4), (1, 4)])
def test_small_channels_survive_8_bits_and_floats_keep_their_result(first, second):
    plain = network(UNEVEN, first, second)
    equalized = equalization.equalized(plain, ([one] for one in IMAGES))
    expected = in_floats(plain)
    assert in_floats(equalized) == pytest.approx(expected, abs=2e-3)
    before, after = (
        np.std(in_8_bits(one) - expected) / expected.std() for one in (plain, equalized)
    )
    assert after < 0.03
    assert before > 0.3


@pytest.mark.parametrize(("sizes", "shortcut"), [(EVEN, False), (UNEVEN, True)])
def test_an_even_layer_or_one_with_a_shortcut_stays(sizes, shortcut):
    plain = network(sizes, shortcut=shortcut)
    assert equalization.equalized(plain, ([one] for one in IMAGES)) is plain


def test_the_layer_before_the_outputs_is_equalized_for_each_of_them():
    with inference_graph.portable_graph() as graph:
        tf.import_graph_def(network(EVEN), name="")
        x = next(op for op in graph.get_operations() if op.type == "Pad").inputs[0]
        hidden = swish(tf.nn.bias_add(convolve(x, np.eye(4)[None, None]), EVEN))
        heads = (tf.nn.bias_add(convolve(hidden, np.full((1, 1, 4, 4), n)), EVEN) for n in (1, 2))
        result = tf.concat([tf.reshape(one, [-1, 4]) for one in heads], 0, "outputs")
        plain = inference_graph.pruned(graph, [result])
    equalized = equalization.equalized(plain, ([one] for one in IMAGES))
    assert sum(node.op == "Minimum" for node in equalized.node) == 1
    assert in_floats(equalized, "outputs") == pytest.approx(in_floats(plain, "outputs"), rel=1e-5)


def test_a_stem_gives_up_only_its_rarest_values():
    plain = network(UNEVEN, is_stem=True)
    equalized = equalization.equalized(plain, ([one] for one in IMAGES))
    expected = in_floats(plain)
    assert np.isclose(in_floats(equalized), expected, atol=2e-3).mean() > 0.8
    assert np.std(in_8_bits(equalized) - expected) / expected.std() < 0.05


def test_a_range_gives_up_a_rare_outlier_and_keeps_a_common_one():
    values, counts = np.array([-1.0, 0, 1, 100]), np.array([1e9, 1e9, 1e9, 1])
    assert ranges.best_range(values, counts) == (-1, 1)
    assert ranges.best_range(values, np.ones(4)) == (-1, 100)


def test_a_corrected_bias_undoes_the_shift_of_a_rounded_kernel():
    kernel = np.float32([127, 0.4, 0.4, 0.4]).reshape(1, 1, 4, 1)  # 8 bits round 0.4 to 0.
    with inference_graph.portable_graph() as graph:
        x = tf.nn.conv2d(tf.placeholder(tf.float32, IMAGES[0].shape, INPUT), kernel, 1, "VALID")
        plain = inference_graph.pruned(graph, [tf.identity(tf.nn.bias_add(x, [0.0]), "result")])
    corrected = bias_correction.corrected(plain, [[np.full_like(IMAGES[0], 10)]])
    assert in_floats(corrected) - in_floats(plain) == pytest.approx(3 * 0.4 * 10, abs=1e-3)
