"""YOLOX's network and its ONNX weights, beside ONNX Runtime."""

import contextlib
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import onnxruntime
import pytest
from google.protobuf import text_format
from onnx import numpy_helper
from PIL import Image

from object_detection.architectures.interface import Images
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.one_stage import OneStageModel
from object_detection.architectures.variables import Weights
from object_detection.architectures.weights import onnx_weights, weight_sources
from object_detection.common.errors import InputError
from object_detection.config import loader
from object_detection.config.pipeline import Source
from object_detection.system import runtime
from object_detection.system.runtime import tf
from object_detection.zoo import catalog
from tests import support, yolox_onnx

PIXELS = np.random.default_rng(0).uniform(0, 255, (4, 64, 96, 3)).astype(np.float32)


def config(size="nano", classes=3):
    path = str(catalog.starting_configs()[f"yolox_{size}"])
    model = loader.load(Source(path), loader.Use.MODEL).message.model
    model.ssd.num_classes = classes
    return model


def outputs(model, values, pixels, training=False):
    """Returns what the makers' files give: tx, ty, tw, th, objectness and the classes."""
    with runtime.new_graph(), tf.Session(config=runtime.session_config(False)) as session:
        network = OneStageModel(model.ssd, LayerBuilder(Weights(constants=values), training))
        found = network.predict(network.preprocess(Images(tf.constant(pixels), None)))
        scores = tf.sigmoid(tf.concat([found.objectness[:, :, None], found.logits], 2))
        boxes, scores = session.run((found.box_encodings, scores))
    return np.concatenate([boxes[:, :, [1, 0, 3, 2]], scores], 2)


def in_onnx_runtime(path, pixels):
    feed = {"images": np.ascontiguousarray(pixels[..., ::-1].transpose(0, 3, 1, 2))}
    return onnxruntime.InferenceSession(path).run(None, feed)[0]


@pytest.fixture(scope="module")
def nano(tmp_path_factory):
    return yolox_onnx.write(tmp_path_factory.mktemp("yolox") / "nano.onnx")


@pytest.mark.parametrize(
    "size", ["nano", "tiny", *(pytest.param(one, marks=pytest.mark.exhaustive) for one in "sml")]
)
def test_outputs_equal_onnx_runtimes(tmp_path, size):
    path, model = yolox_onnx.write(tmp_path / "a.onnx", size), config(size)
    found = outputs(model, onnx_weights.read(path, "here", model).values, PIXELS[:1])
    np.testing.assert_allclose(found, in_onnx_runtime(path, PIXELS[:1]), atol=1e-4)
    # The check means something only if the outputs depend on the pixels.
    assert abs(found - in_onnx_runtime(path, PIXELS[:1, :, :, ::-1])).max() > 1e-3


@support.needs_shared
def test_the_coco_weights_equal_onnx_runtimes():
    path, model = str(support.SHARED / "weights/yolox_nano/yolox_nano.onnx"), config(classes=80)
    photo = Image.open(support.SHARED / "reference/image.png").convert("RGB").resize((416, 416))
    pixels = np.asarray(photo, np.float32)[None]
    found = outputs(model, onnx_weights.read(path, "here", model).values, pixels)
    np.testing.assert_allclose(found, in_onnx_runtime(path, pixels), atol=1e-3)


def test_batch_norm_is_put_back_without_changing_the_function(nano):
    model = config()
    stored = onnx_weights.read(nano, "here", model)
    values = stored.calibrate(stored.values, iter([SimpleNamespace(images=PIXELS)]))
    wanted = in_onnx_runtime(nano, PIXELS[:1])
    for training in (False, True):  # These images' own statistics are now the stored ones.
        np.testing.assert_allclose(outputs(model, values, PIXELS, training)[:1], wanted, atol=1e-3)


def _with_relu(graph):
    next(node for node in graph.node if node.op_type == "Sigmoid").op_type = "Relu"


def _stem(change):
    def edit(graph):
        tensor = next(one for one in graph.initializer if one.dims[1:] == [12, 3, 3])
        tensor.CopyFrom(numpy_helper.from_array(change(numpy_helper.to_array(tensor)), tensor.name))

    return edit


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (_with_relu, "Relu operations"),
        (_stem(lambda kernel: kernel[:, :3]), "does not begin with YOLOX's stem"),
        (_stem(lambda kernel: kernel * 500), "older storage release"),
        (_stem(lambda kernel: np.tile(kernel, (2, 1, 1, 1))), "holds yolox_s, and the config's"),
        (_stem(lambda kernel: np.tile(kernel, (5, 1, 1, 1))), "80 channels"),
        (_stem(lambda kernel: kernel.astype(np.int8)), "not plain floats"),
        (lambda graph: graph.initializer[-3].ClearField("raw_data"), "external data"),
        (lambda graph: graph.node[-2].input.pop(), "convolutions, and the config's has 113"),
        (lambda graph: graph.Clear(), "not an ONNX file"),
    ],
)
def test_another_network_is_refused_with_the_cause(nano, tmp_path, edit, cause):
    file = onnx.load(nano)
    edit(file.graph)
    onnx.save(file, tmp_path / "other.onnx")
    with pytest.raises(InputError, match=f"here: .*other.onnx.*{cause}"):
        onnx_weights.read(str(tmp_path / "other.onnx"), "here", config())


@pytest.mark.parametrize("fraction", [0, 0.001, 0.5, 0.999])
def test_a_file_that_is_cut_off_is_refused(nano, tmp_path, fraction):
    data = Path(nano).read_bytes()
    (tmp_path / "cut.onnx").write_bytes(data[: int(fraction * len(data))])
    with pytest.raises(InputError, match="cut off"):
        onnx_weights.read(str(tmp_path / "cut.onnx"), "here", config())


STYLE = "feature_extractor {{ conv_hyperparams {{ {} }} }}".format
SETTINGS = {
    STYLE("activation: RELU_6"): "activation: SWISH",
    STYLE("batch_norm { scale: false }"): "scale: true",
    STYLE("batch_norm { center: false }"): "center: true",
    "post_processing { score_converter: IDENTITY }": "learns its scores as SIGMOID",
    "post_processing { score_converter: SOFTMAX }": "learns its scores as SIGMOID",
    "feature_extractor { depth_multiplier: 0.5 }": "cannot do depth_multiplier",
    "feature_extractor { use_depthwise: true }": "cannot do use_depthwise",
    "box_coder { faster_rcnn_box_coder {} }": "cannot do box_coder",
    "matcher { argmax_matcher {} }": "does not fit",
    "box_predictor { convolutional_box_predictor {} }": "is missing",
    "negative_class_weight: 2": "cannot do negative_class_weight",
    "image_resizer { fixed_shape_resizer { convert_to_grayscale: true } }": None,
    STYLE("sync_batch_norm { scale: true epsilon: 0.1 } force_use_bias: true"): None,
    """add_background_class: false encode_background_as_zeros: true freeze_batchnorm: true
    inplace_batchnorm_update: true similarity_calculator { iou_similarity {} }
    feature_extractor { use_explicit_padding: true pad_to_multiple: 1 frozen_stages: 5
    override_base_feature_extractor_hyperparams: true }""": None,
}


@pytest.mark.parametrize(("setting", "cause"), SETTINGS.items())
def test_a_setting_keeps_the_pretrained_function_or_is_refused(nano, tmp_path, setting, cause):
    model = config()
    if "sync_" in setting:
        model.ssd.feature_extractor.conv_hyperparams.ClearField("batch_norm")
    text_format.Merge(setting, model.ssd)
    (path := tmp_path / "a.config").write_text(f"model {{ {model} }}")
    with pytest.raises(InputError, match=cause) if cause else contextlib.nullcontext():
        model = loader.load(Source(str(path)), loader.Use.MODEL).message.model
        values = weight_sources.read(nano, "here", model).values
    if not cause:
        grey = PIXELS[:1, :, :, :1].repeat(3, axis=3)
        found = outputs(model, values, grey[..., :1] if "gray" in setting else grey)
        np.testing.assert_allclose(found, in_onnx_runtime(nano, grey), atol=1e-4)


def test_scores_are_probabilities_without_a_score_converter():
    ssd = config().ssd
    ssd.post_processing.ClearField("score_converter")
    logits = SimpleNamespace(logits=tf.constant([[[9.0, -9]]]), objectness=tf.constant([[0.0]]))
    scores = OneStageModel(ssd, LayerBuilder(Weights())).scores(logits)
    np.testing.assert_allclose(scores, [[[0.5, 0]]], atol=1e-3)
