"""Records what TF2 computes for rarer depths, widths and pyramid levels of its models.

    python -m tools.tf2_cases TF2_PYTHON [NAME ...]

Each case is a starting config with some fields changed, seeded weights and two drawn pictures. The
results go to tests/architectures/tf2_cases.json, which a test compares us with.
"""

from __future__ import annotations

import argparse
import json
import math
import subprocess
import tempfile
import zlib
from pathlib import Path

import numpy as np
from google.protobuf import text_format
from PIL import Image

from object_detection.common.arrays import Array
from object_detection.config import pipeline
from object_detection.exporting import inference_graph, object_checkpoint
from object_detection.storage import photos, tfrecord
from object_detection.system.runtime import tf
from tools import peer

ROOT = Path(__file__).resolve().parents[1]
RECORDED = ROOT / "tests" / "architectures" / "tf2_cases.json"
_SIDE = 256
_SHARED_HEAD = "box_predictor { weight_shared_convolutional_box_predictor { %s } }"
_LEVELS = "anchor_generator { multiscale_anchor_generator { min_level: %d max_level: %d } }"
_WHOLE_SAMPLES = """first_stage_minibatch_size: 10000 first_stage_max_proposals: 8
    second_stage_batch_size: 8 second_stage_balance_fraction: 1"""
CASES = {
    "thin_fpnlite_levels_2_to_6": (
        "tf2_fpnlite",
        "feature_extractor { depth_multiplier: 0.35 fpn { min_level: 2 max_level: 6 } }"
        + _LEVELS % (2, 6)
        + _SHARED_HEAD % "depth: 24 num_layers_before_predictor: 1 share_prediction_tower: false",
    ),
    "wide_v2_fpn_with_padding": (
        "tf2_fpnlite",
        """feature_extractor { depth_multiplier: 1.4 use_depthwise: false use_explicit_padding: true
        fpn { min_level: 4 max_level: 5 } }"""
        + _LEVELS % (4, 5)
        + _SHARED_HEAD % "use_depthwise: false num_layers_before_predictor: 2",
    ),
    "thin_v1_fpn_depthwise": (
        "tf2_ssd_mobilenet_v1_fpn",
        "feature_extractor { depth_multiplier: 0.5 use_depthwise: true }"
        + _SHARED_HEAD % "depth: 32",
    ),
    "ssdlite_v1": (
        "tf2_ssd_mobilenet_v2",
        """feature_extractor { type: "ssd_mobilenet_v1_keras" depth_multiplier: 0.75
        use_depthwise: true } box_predictor { convolutional_box_predictor {
        kernel_size: 3 use_depthwise: true } }""",
    ),
    "ssdlite_v2_with_its_own_hyperparams": (
        "tf2_ssd_mobilenet_v2",
        """feature_extractor { depth_multiplier: 0.5 use_depthwise: true num_layers: 4
        override_base_feature_extractor_hyperparams: false }
        anchor_generator { ssd_anchor_generator { num_layers: 4 } }
        box_predictor { convolutional_box_predictor {
        num_layers_before_predictor: 1 min_depth: 16 max_depth: 32 } }""",
    ),
    "resnet101_fpn_frozen": (
        "tf2_ssd_resnet50_v1_fpn",
        'feature_extractor { type: "ssd_resnet101_v1_fpn_keras" } freeze_batchnorm: true '
        + _SHARED_HEAD % "depth: 32",
    ),
    "faster_rcnn_resnet101": (
        "tf2_faster_rcnn_resnet50",
        f'feature_extractor {{ type: "faster_rcnn_resnet101_keras" }} {_WHOLE_SAMPLES}',
    ),
    "efficientdet_b2_levels_3_to_6": (
        "tf2_efficientdet_d0",
        """feature_extractor { type: "ssd_efficientnet-b2_bifpn_keras"
        bifpn { max_level: 6 num_iterations: 2 num_filters: 40 combine_method: "sum" } }"""
        + _LEVELS % (3, 6),
    ),
    "efficientdet_b1_attention": (
        "tf2_efficientdet_d0",
        """feature_extractor { type: "ssd_efficientnet-b1_bifpn_keras"
        bifpn { num_iterations: 1 combine_method: "attention" } }""",
    ),
}
_TRAINING = """train_config { batch_size: 2 num_steps: 1
  fine_tune_checkpoint: "checkpoint/ckpt-0" fine_tune_checkpoint_type: "full"
  optimizer { momentum_optimizer { learning_rate { constant_learning_rate {} } } } }
train_input_reader { label_map_path: "labels.pbtxt" shuffle: false num_readers: 1
  tf_record_input_reader { input_path: "train.record" } }
eval_config {} eval_input_reader {}"""
# It runs in TF2's Python, and calls only what TF2's own tutorials call.
_DRIVER = """
import json, numpy as np, tensorflow as tf
from object_detection import inputs, model_lib
from object_detection.builders import model_builder
from object_detection.utils import config_util
configs = config_util.get_configs_from_pipeline_file("pipeline.config")
def restored(training):
    tf.keras.backend.set_learning_phase(training)
    model = model_builder.build(configs["model"], is_training=training)
    status = tf.train.Checkpoint(model=model).restore("checkpoint/ckpt-0").expect_partial()
    return model, status
model, status = restored(False)
image, size = model.preprocess(tf.constant(np.load("picture.npy")[None], tf.float32))
found = model.postprocess(model.predict(image, size), size)
status.assert_existing_objects_matched()
result = {n: found["detection_" + n][0, :10].numpy().tolist() for n in ("boxes", "scores")}
result["classes"] = (found["detection_classes"][0, :10].numpy() + 1).tolist()
model, status = restored(True)
features, labels = next(iter(inputs.train_input(
    configs["train_config"], configs["train_input_config"], configs["model"], model)))
model_lib.provide_groundtruth(model, model_lib.unstack_batch(labels))
size = features["true_image_shape"]
result["loss"] = float(sum(model.loss(model.predict(features["image"], size), size).values()))
result["regularization"] = float(sum(model.regularization_losses()))
print(json.dumps(result))
"""


def picture(seed: int = 0) -> Array:
    return np.random.default_rng(seed).integers(0, 256, (_SIDE, _SIDE, 3), np.uint8)


def _seeded(name: str, shape: tuple[int, ...], gain: float) -> Array:
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    if any(word in name for word in ("/gamma", "/moving_variance", "combine_weights")):
        return rng.uniform(0.6, 1.1, shape).astype(np.float32)
    fan_in = math.prod(shape[:2] if "depthwise" in name else shape[:-1])
    gain = 0.05 if shape[:3] == (7, 7, 3) else gain  # A ResNet's pixels are not scaled down.
    return rng.normal(0, gain / fan_in**0.5 if shape[1:] else 0.1, shape).astype(np.float32)


def _record_of(seed: int) -> bytes:
    example = tf.train.Example()
    feature = example.features.feature
    feature["image/encoded"].bytes_list.value.append(
        photos.encoded(Image.fromarray(picture(seed)), "PNG")
    )
    feature["image/object/class/label"].int64_list.value.extend([1, 2 + seed])
    corners = np.random.default_rng(seed).uniform(0.03, 0.4, (4, 2))
    corners[2:] += 0.5
    for key, values in zip(("ymin", "xmin", "ymax", "xmax"), corners, strict=True):
        feature[f"image/object/bbox/{key}"].float_list.value.extend(values)
    return tfrecord.frame(example.SerializeToString())


def prepare(name: str, folder: Path) -> None:
    """Writes a case's config, weights and data, with paths that hold from inside the folder."""
    start, changes = CASES[name]
    text = (ROOT / "configs" / "models" / f"{start}.config").read_text(encoding="utf-8")
    message = text_format.Parse(_TRAINING, pipeline.Message())
    message.model.CopyFrom(text_format.Parse(text, pipeline.Message()).model)
    detector = pipeline.detector(message.model)
    text_format.Merge(changes, detector)
    detector.image_resizer.fixed_shape_resizer.height = _SIDE
    detector.image_resizer.fixed_shape_resizer.width = _SIDE
    (folder / "pipeline.config").write_text(pipeline.to_text(message))
    (folder / "labels.pbtxt").write_text(
        "".join(f'item {{ id: {n} name: "{n}" }}' for n in (1, 2, 3))
    )
    (folder / "train.record").write_bytes(_record_of(0) + _record_of(1))
    np.save(folder / "picture.npy", picture())
    shapes = inference_graph.weight_shapes(message.model)
    gain = 0.8 if name == "faster_rcnn_resnet101" else 1.2  # More would leave it no detections.
    object_checkpoint.write(
        {key: _seeded(key, shape, gain) for key, shape in shapes.items()}, str(folder)
    )


def _record(python: str, name: str) -> object:
    with tempfile.TemporaryDirectory() as folder:
        prepare(name, Path(folder))
        command, variables = [python, "-c", _DRIVER], peer.environment()
        done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    if done.returncode:
        raise peer.Failed(f"TF2 fails on {name}:\n{done.stderr[-3000:]}")
    return json.loads(done.stdout.splitlines()[-1], parse_float=lambda x: float(f"{float(x):.6g}"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("names", nargs="*", default=list(CASES))
    flags = parser.parse_args()
    for case in flags.names:
        known = json.loads(RECORDED.read_text()) if RECORDED.exists() else {}
        known[case] = _record(flags.python, case)
        lines = (f"{json.dumps(key)}: {json.dumps(known[key])}" for key in CASES if key in known)
        RECORDED.write_text("{\n" + ",\n".join(lines) + "\n}\n")
