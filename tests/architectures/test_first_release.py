"""Models that the first release trained give its detections, where it differed from TF1.

tests/stored/detections_v1.json has what that release's exports found with these weights.
"""

import json
import shutil
import zlib

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.config import pipeline
from object_detection.exporting import inference_graph
from object_detection.runs import bundle
from tests import support

STORED = support.ROOT / "tests" / "stored"
PYRAMID = f"""feature_extractor {{ type: "%s" fpn {{ max_level: 5 }} }}
  anchor_generator {{ multiscale_anchor_generator {{ max_level: 5 aspect_ratios: 1 }} }}
  box_predictor {{ weight_shared_convolutional_box_predictor {{ depth: 8
    num_layers_before_predictor: 1
    conv_hyperparams {{ activation: %s {support.HYPERPARAMS} }} }} }}"""
KEEPS_ASPECT = (
    "image_resizer { keep_aspect_ratio_resizer { min_dimension: 60 max_dimension: 90 %s } }"
)
CHANGES = {
    "towers": [PYRAMID % ("ssd_mobilenet_v1_fpn", "SWISH")],
    "padding": [KEEPS_ASPECT % "pad_to_max_dimension: true"],
    "conditional": ["image_resizer { conditional_shape_resizer { size_threshold: 57 } }"],
    "anchors": [PYRAMID % ("ssd_mobilenet_v1_fpn", "RELU_6"), KEEPS_ASPECT % ""],
    "retinanet": [
        PYRAMID % ("ssd_resnet50_v1_fpn", "RELU_6"),
        "feature_extractor { conv_hyperparams { batch_norm { scale: false epsilon: 0.3 } } }",
    ],
    "mobilenet_v3": [
        """feature_extractor { type: "ssd_mobilenet_v3_small"
        conv_hyperparams { batch_norm { epsilon: 0.3 } } }"""
    ],
}
PICTURE = np.random.default_rng(0).integers(0, 256, (1, 70, 100, 3), np.uint8)


def write_model(name, folder):
    """Writes a config, and the weights that the first release had for it."""
    message = text_format.Parse(f"model {{ {support.SSD} }}", pipeline.Message())
    for change in CHANGES[name]:
        for block in ("anchor_generator", "box_predictor", "image_resizer"):
            if block in change:
                message.model.ssd.ClearField(block)
        if "fpn" in change:
            message.model.ssd.feature_extractor.ClearField("num_layers")
        text_format.Merge(change, message.model.ssd)
    (folder / "pipeline.config").write_text(pipeline.to_text(message))
    values = {}
    for key, shape in inference_graph.weight_shapes(message.model).items():
        rng = np.random.default_rng(zlib.crc32(key.encode()))
        if key == "trained_by_first_release" or (name == "retinanet" and key.endswith("gamma")):
            continue
        fan_in = np.prod(shape[:2] if "depthwise_" in key else shape[:-1])
        spread = (1.5 if "conv1/w" not in key else 0.3) / fan_in**0.5 if shape[1:] else 0.1
        is_scale = key.endswith(("gamma", "variance"))
        values[key] = rng.normal(is_scale, spread, shape).astype(np.float32)
    bundle.write(values, f"{folder}/model.ckpt-1", f"{folder}/model.ckpt-1.meta")
    return values


def detections(folder, export):
    flags = (f"--trained_checkpoint_prefix={folder}/model.ckpt-1", f"--output_directory={export}")
    support.cli("export", *flags, "--noself_check")
    found = support.run_frozen(export, PICTURE)
    return np.column_stack([found["detection_boxes"][0], found["detection_scores"][0]])[:3]


@pytest.mark.parametrize(
    "name",
    [
        "padding",
        *(pytest.param(n, marks=pytest.mark.exhaustive) for n in CHANGES if n != "padding"),
    ],
)
def test_its_detections_stay_and_a_newer_models_differ(name, tmp_path):
    then = json.loads((STORED / "detections_v1.json").read_text())[name]
    write_model(name, tmp_path)
    if name != "retinanet":
        assert abs(detections(tmp_path, tmp_path / "newer") - then).max() > 0.002
    shutil.copy(STORED / "run_v1/model.ckpt-2.meta", tmp_path / "model.ckpt-1.meta")
    np.testing.assert_allclose(detections(tmp_path, tmp_path / "export"), then, atol=1e-4)
    again = tmp_path / "export/model.ckpt"  # The choice travels with an export's checkpoint.
    flags = (f"--trained_checkpoint_prefix={again}", f"--output_directory={tmp_path}/again")
    support.cli("export", *flags, "--noself_check")
    scores = support.run_frozen(tmp_path / "again", PICTURE)["detection_scores"][0, :3]
    np.testing.assert_allclose(scores, np.array(then)[:, 4], atol=1e-4)
