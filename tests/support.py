"""Runs the product as a user does, on data that the tests draw themselves."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw

from object_detection.cli import main
from object_detection.evaluation.structures import Detections, EvaluatedImage
from object_detection.inputs.example import Instances
from object_detection.runs.checkpoints import bundle
from object_detection.storage import tfrecord
from object_detection.system.runtime import tf

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(
    not (SHARED / "reference").is_dir(), reason="needs the reference data in ../shared"
)
posix_only = pytest.mark.skipif(os.name == "nt", reason="sends POSIX signals")
LABELS = 'item { id: 1 name: "square" }\nitem { id: 2 name: "disc" }\n'
HYPERPARAMS = """regularizer { l2_regularizer { weight: 0.00004 } }
      initializer { truncated_normal_initializer { stddev: 0.05 } }"""
# Two feature maps on a thin backbone: the quickest real model.
SSD = f"""ssd {{
  num_classes: 2
  image_resizer {{ fixed_shape_resizer {{ height: 64 width: 64 }} }}
  feature_extractor {{
    type: "ssd_mobilenet_v1" depth_multiplier: 0.125 min_depth: 8 num_layers: 2
    override_base_feature_extractor_hyperparams: true
    conv_hyperparams {{ activation: RELU_6 {HYPERPARAMS} batch_norm {{ scale: true decay: 0.8 }} }}
  }}
  box_coder {{ faster_rcnn_box_coder {{}} }}
  matcher {{ argmax_matcher {{ force_match_for_each_row: true }} }}
  similarity_calculator {{ iou_similarity {{}} }}
  anchor_generator {{ ssd_anchor_generator {{
    num_layers: 2 min_scale: 0.4 max_scale: 0.6 aspect_ratios: 1 reduce_boxes_in_lowest_layer: false
  }} }}
  box_predictor {{ convolutional_box_predictor {{
    kernel_size: 3 use_dropout: true conv_hyperparams {{ {HYPERPARAMS} }}
  }} }}
  loss {{
    classification_loss {{ weighted_sigmoid {{}} }} localization_loss {{ weighted_smooth_l1 {{}} }}
  }}
  post_processing {{
    batch_non_max_suppression {{ max_detections_per_class: 10 max_total_detections: 10 }}
    score_converter: SIGMOID
  }}
}}"""
SSD_WITH_MINER = SSD.replace(
    "loss {\n", "loss { hard_example_miner { iou_threshold: 0.99 max_negatives_per_positive: 3 }\n"
)
FASTER_RCNN = f"""faster_rcnn {{
  num_classes: 2
  image_resizer {{ keep_aspect_ratio_resizer {{ min_dimension: 64 max_dimension: 96 }} }}
  feature_extractor {{ type: "faster_rcnn_inception_v2" }}
  first_stage_anchor_generator {{
    grid_anchor_generator {{ scales: [0.1, 0.15] aspect_ratios: 1 }}
  }}
  first_stage_box_predictor_conv_hyperparams {{ {HYPERPARAMS} }}
  first_stage_box_predictor_depth: 16 first_stage_max_proposals: 8 first_stage_minibatch_size: 6
  initial_crop_size: 4 maxpool_kernel_size: 2 maxpool_stride: 2 second_stage_batch_size: 4
  second_stage_box_predictor {{ mask_rcnn_box_predictor {{
    use_dropout: true fc_hyperparams {{ op: FC {HYPERPARAMS} }}
  }} }}
  second_stage_post_processing {{
    batch_non_max_suppression {{ max_detections_per_class: 5 max_total_detections: 5 }}
    score_converter: SOFTMAX
  }}
}}"""
ADAM = "adam_optimizer { learning_rate { constant_learning_rate { learning_rate: 0.003 } } }"


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err


def cli(*words, code=0):
    """A command, in this process, which spares TensorFlow's import. Checks its exit code."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        result = Result(
            main.run(words[0], list(map(str, words[1:]))), out.getvalue(), err.getvalue()
        )
    assert code is None or result.code == code, result.text
    return result


def warnings(log):
    """The warnings of a process of its own, but for the one about the host's free disk space."""
    return [line for line in log.splitlines() if "WARNING" in line and " is free in " not in line]


def environment(**extra):
    return {
        k: v for k, v in os.environ.items() if k != "PYTHONPATH" and not k.startswith("TF")
    } | extra


def script(*words, code=0, cwd=ROOT):
    """Python with these arguments, in a process of its own."""
    done = subprocess.run(
        [sys.executable, *map(str, words)],
        cwd=cwd,
        env=environment(),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == code and "Traceback" not in done.stderr, done.stdout + done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


class Process:
    """A script in the background, with its output in a file."""

    def __init__(self, log, *words, **variables):
        self.log = log
        with open(log, "w") as file:
            self.popen = subprocess.Popen(
                [sys.executable, *map(str, words)],
                cwd=ROOT,
                env=environment(**variables),
                stdout=file,
                stderr=file,
            )

    @property
    def text(self):
        return self.log.read_text()

    def expect(self, pattern, after=0):
        """Waits for output, from the character `after` on."""
        wait_for(lambda: re.search(pattern, self.text[after:]) or self.popen.poll() is not None)
        found = re.search(pattern, self.text[after:])
        assert found, self.text[-3000:]
        return found

    def end(self, code=0):
        assert self.popen.wait(180) == code and "Traceback" not in self.text, self.text[-3000:]

    def kill(self):
        self.popen.kill()
        self.popen.wait()


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def encoded(image, kind="JPEG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def decoded(data):
    return Image.open(io.BytesIO(data))


def features(seed, size=(80, 64)):
    """A picture of one square or disc, as a record's features."""
    rng = np.random.default_rng(seed)
    image = Image.fromarray(rng.integers(0, 60, (size[1], size[0], 3), np.uint8))
    left, top, side = rng.uniform(0, 0.5), rng.uniform(0, 0.5), rng.uniform(0.35, 0.5)
    corners = np.array([left, top, left + side, top + side])
    pen, name = ImageDraw.Draw(image), ("square", "disc")[seed % 2]
    (pen.ellipse if seed % 2 else pen.rectangle)(
        (corners * np.tile(size, 2)).tolist(), ("red", "cyan")[seed % 2]
    )
    boxes = {
        f"object/bbox/{key}": [float(v)]
        for key, v in zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    }
    return {
        "encoded": [encoded(image)],
        "filename": [f"{seed}.jpg"],
        "object/class/text": [name],
        **boxes,
    }


def example_bytes(columns):
    example = tf.train.Example()
    for key, values in columns.items():
        feature = example.features.feature[f"image/{key}"]
        for value in values:
            if isinstance(value, str | bytes):
                feature.bytes_list.value.append(value.encode() if isinstance(value, str) else value)
            else:
                (
                    feature.float_list if isinstance(value, float) else feature.int64_list
                ).value.append(value)
    return example.SerializeToString()


def write_records(path, examples):
    Path(path).write_bytes(b"".join(tfrecord.frame(example_bytes(one)) for one in examples))


class Project:
    """A user's folder: records, a label map, a config and a run."""

    def __init__(self, folder, model=SSD):
        self.model = model
        self.folder, self.run, self.config = folder, folder / "run", folder / "pipeline.config"
        self.labels = folder / "labels.pbtxt"
        self.labels.write_text(LABELS)
        write_records(folder / "train.record", map(features, range(24)))
        write_records(folder / "test.record", map(features, range(100, 106)))

    def text(self, train="num_steps: 2", evaluation="", model=None, optimizer=ADAM, batch=4):
        train_reader, test_reader = (
            f'tf_record_input_reader {{ input_path: "{self.folder.as_posix()}/{name}.record" }}\n'
            f'  label_map_path: "{self.labels.as_posix()}"'
            for name in ("train", "test")
        )
        return (
            f"model {{ {model or self.model} }}\ntrain_config {{\n  batch_size: {batch}\n"
            f"  optimizer {{ {optimizer} }}\n  {train}\n}}\ntrain_input_reader {{\n "
            f" {train_reader}\n}}\neval_config {{ {evaluation} }}\neval_input_reader {{\n "
            f" {test_reader}\n}}\n"
        )

    def configure(self, *arguments, **options):
        self.config.write_text(self.text(*arguments, **options))
        return self

    def edit(self, old, new):
        text = self.config.read_text()
        assert old in text
        self.config.write_text(text.replace(old, new))
        return self

    def flags(self, run=None):
        return [f"--pipeline_config_path={self.config}", f"--train_dir={run or self.run}"]

    def train(self, *extra, run=None, code=0):
        return cli("train", *self.flags(run), *extra, code=code)

    def eval_flags(self):
        return [
            f"--pipeline_config_path={self.config}",
            f"--checkpoint_dir={self.run}",
            f"--eval_dir={self.folder / 'eval'}",
        ]

    def events(self, kind=None):
        return events(self.run, kind)

    def steps(self):
        return steps(self.run)

    def status(self):
        return json.loads(cli("status", self.run, "--json").out)


def events(folder, kind=None):
    lines = (Path(folder) / "history.jsonl").read_text().splitlines()
    return [event for event in map(json.loads, lines) if kind in (None, event["event"])]


def steps(folder):
    return sorted(int(path.stem.split("-")[1]) for path in Path(folder).glob("model.ckpt-*.index"))


def weights(folder, step):
    return bundle.read(f"{folder}/model.ckpt-{step}")


def assert_same_weights(first, second):
    assert first.keys() == second.keys()
    assert not [name for name in first if first[name].tobytes() != second[name].tobytes()]


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def run_frozen(export, feed, name="image_tensor"):
    definition = tf.GraphDef.FromString((Path(export) / "frozen_inference_graph.pb").read_bytes())
    outputs = [
        node.name
        for node in definition.node
        if re.fullmatch(r"(raw_)?detection_\w+|num_detections", node.name)
    ]
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(definition, name="")
        return session.run({output: f"{output}:0" for output in outputs}, {f"{name}:0": feed})


def evaluated_image(truth, found, classes=None, found_classes=None, **flags):
    marks = {
        name: np.array(flags.get(name, [0] * len(truth)), bool)
        for name in ("difficult", "crowd", "group")
    }
    objects = Instances(
        np.array(truth).reshape(-1, 4),
        np.array(classes or [1] * len(truth)),
        np.ones(len(truth)),
        areas=np.zeros(len(truth)),
        **marks,
    )
    detections = Detections(
        np.array(found).reshape(-1, 4),
        np.linspace(0.9, 0.5, len(found)),
        np.array(found_classes or [1] * len(found)),
    )
    return EvaluatedImage((100, 100), "", objects, detections, [], [])
