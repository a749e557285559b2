"""Has both trainers take one step from the same checkpoint and export it, and lists differences."""

from __future__ import annotations

import contextlib
import re
import runpy
import shutil
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from object_detection.architectures import quantization
from object_detection.architectures.weights import restore
from object_detection.cli import main
from object_detection.common.arrays import Array
from object_detection.config import pipeline, scripts
from object_detection.config.pipeline import Message
from object_detection.engine import devices
from object_detection.engine.step_graph import StepGraph
from object_detection.inputs import resizers
from object_detection.runs.checkpoints import bundle
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system import runtime
from object_detection.system.runtime import tf
from tools import peer

DATA = Path(__file__).resolve().parents[3] / "shared" / "reference" / "second_set"
STEP = 12
"""The step starts here, so that schedules, momentum and moving averages all have a past."""
_SEEDED = runpy.run_path(str(DATA.parent / "seeded_checkpoint.py"))["seeded_value"]
_UNUSED_BLOCK = re.compile(r"FirstStageFeatureExtractor/resnet\w+/block4/")
_MULTICLASS = "detection_multiclass_scores"
_RANGES = {"min": -4.0, "max": 5.0, "local_step": 5000.0, quantization.STEP: STEP}


def _with_data(message: Message) -> Message:
    message, detector = pipeline.copy_of(message), pipeline.detector(message.model)
    size = 2 if detector.image_resizer.HasField("fixed_shape_resizer") else 1
    if message.model.faster_rcnn.HasField("hard_example_miner"):
        size = 1  # TF1 mines a batch's first image, and leaves the others out of the loss.
    train, reader = message.train_config, message.train_input_reader
    train.batch_size, train.num_steps = size, STEP + 1
    train.batch_queue_capacity, train.num_batch_queue_threads = 4, 1
    reader.tf_record_input_reader.input_path[:] = [str(DATA / f"{size}_images.record")]
    reader.label_map_path, reader.shuffle = str(DATA / "label_map.pbtxt"), False
    reader.num_readers, reader.load_instance_masks = 1, pipeline.predicts_masks(message.model)
    reader.mask_type = "PNG_MASKS"  # type: ignore[assignment]
    message.eval_input_reader.add().CopyFrom(reader)
    return message


def _for_tf1(message: Message, folder: Path) -> Path:
    """TF1's legacy trainer stretches boxes over an image's padding, so it gets them shrunk."""
    message, records = pipeline.copy_of(message), folder / "shrunk.record"
    paths = message.train_input_reader.tf_record_input_reader.input_path
    with runtime.eager(), tf.io.TFRecordWriter(str(records)) as writer:
        for data in tf.data.TFRecordDataset(paths[0]):
            example = tf.train.Example.FromString(data.numpy())
            features = example.features.feature
            image = tf.io.decode_image(features["image/encoded"].bytes_list.value[0], 3)
            padded, size = resizers.resize(
                image[None], pipeline.detector(message.model).image_resizer
            )
            factors = dict(zip("yx", size.numpy() / np.array(padded.shape[1:3]), strict=True))
            for key in ("ymin", "xmin", "ymax", "xmax"):
                corners = features[f"image/object/bbox/{key}"].float_list.value
                corners[:] = [one * factors[key[0]] for one in corners]
            writer.write(example.SerializeToString())
    paths[:] = [str(records)]
    (folder / "tf1.config").write_text(pipeline.to_text(message))
    return folder / "tf1.config"


def _first_values(message: Message) -> Values:
    graph = StepGraph(
        message.model, message.train_config, scripts.LEGACY, str, message.graph_rewriter
    ).build(devices.choose(1, True, None, False), message.train_config.batch_size)
    values = graph.completed({}, STEP, 0)
    for name, shape in graph.weights.shapes.items():
        if quantization.is_quantizers(name):
            leaf = name.removesuffix("/biased").rpartition("/")[2]
            values[name] = np.array(_RANGES[leaf], values[name].dtype)
        elif name != restore.DIALECT_MARK:
            values[name] = _SEEDED(name, shape)
    for name, shape in graph.slot_shapes.items():
        noise = np.random.default_rng(zlib.crc32(name.encode())).random(shape, np.float32)
        if name.endswith(restore.AVERAGE):
            values[name] = values[name.removesuffix(restore.AVERAGE)] + noise / 1000
        elif name.endswith(("/RMSProp", "/Adam_1", "_power")):
            values[name] = np.asarray(0.5 + noise / 3, np.float32)
        else:
            values[name] = (noise - 0.5) / 10**5
    return values


def _ours(command: str, *flags: str, log: Path) -> str:
    with log.open("w") as file, contextlib.redirect_stderr(file), contextlib.redirect_stdout(file):
        code = main.run(command, list(flags))
    if code:
        raise RuntimeError(log.read_text()[-2000:])
    return log.read_text()


def _step_differences(folder: Path, logs: list[str], before: Values) -> Iterator[str]:
    """The limits are those of the reference cases."""
    ours, theirs = (float(re.findall(r"global step \d+: loss = (\S+)", log)[0]) for log in logs)
    if not abs(ours - theirs) <= 0.001 * theirs + 0.0001:
        yield f"the loss is {ours}, and TF1's {theirs}"
    mine, peers = (bundle.read(f"{folder}/{who}/model.ckpt-{STEP + 1}") for who in ("ours", "tf1"))
    if extra := sorted(mine.keys() - peers.keys() - {restore.DIALECT_MARK}):
        yield f"TF1 lacks {len(extra)} variables, such as {extra[0]}"
    kinds: dict[str, list[tuple[float, float]]] = {}
    for name in mine.keys() & peers.keys():
        if _UNUSED_BLOCK.match(name):
            continue
        kind = re.search(r"moving_|Moving|RMSProp|Momentum|Adam|_quant|$", name)
        moves = (float(np.linalg.norm(one[name] - before[name])) for one in (mine, peers))
        kinds.setdefault(kind[0] if kind and kind[0] else "weight", []).append(
            (next(moves), next(moves))
        )
    # TF1 moves these once more at each start, at a moment that depends on its threads.
    kinds.pop("_quant", None)
    if "inplace_batchnorm_update: true" in (folder / "pipeline.config").read_text():
        kinds.pop("moving_", None)
    for label, pairs in kinds.items():
        our_moves, their_moves = np.array(pairs).T
        floor = max(np.median(their_moves) / 100, 1e-7)
        errors = abs(our_moves - their_moves) / np.maximum(their_moves, floor)
        median, tail = np.percentile(errors, [50, 90])
        if not (median <= 0.02 and tail <= 0.15):
            yield f"{label} moves differ by {median:.1%} at the median, {tail:.1%} at the 90th"


def outputs(export: Path, nudged: bool = False) -> dict[str, Array]:
    """In a `nudged` image, one value in a thousand is off by one grey level."""
    definition = tf.GraphDef.FromString((export / "frozen_inference_graph.pb").read_bytes())
    names = [node.name for node in definition.node if re.fullmatch(r"\w*detection\w+", node.name)]
    image = np.array(Image.open(DATA / "image.png").convert("RGB"))[None]
    image.flat[::1000] ^= nudged
    with tf.Graph().as_default(), tf.Session() as session:
        tf.import_graph_def(definition, name="")
        found = session.run({name: f"{name}:0" for name in names}, {"image_tensor:0": image})
    return {name: value[0] for name, value in found.items()}


def _export_differences(
    ours: dict[str, Array], theirs: dict[str, Array], nudged: dict[str, Array] | None
) -> Iterator[str]:
    """A graph that rounds to 8 bits turns the last digit of a sum into whole levels.

    For such a graph, only the raw outputs count, and we may be as far from TF1 as TF1 is from
    itself on the `nudged` image.
    """
    count, hits = min(10, int(theirs["num_detections"])), 0
    columns = [name for name in ours if name.startswith("detection_") and name in theirs]
    if (rows := theirs.get(_MULTICLASS)) is not None:
        own = np.isclose(rows, theirs["detection_scores"][:, None], 0, 1e-6)[:count]
        if not own.any(axis=1).all():  # With static shapes, TF1 gives the rows of other anchors.
            columns.remove(_MULTICLASS)
    for row in range(count):
        gaps = [
            abs(ours[name] - theirs[name][row]).reshape(len(ours[name]), -1) for name in columns
        ]
        hits += bool((np.hstack(gaps).max(axis=1) <= 0.002).any())
    scores = theirs["detection_scores"]
    all_tie = scores[0] == scores[-1]  # Then any of the candidates may be the best.
    if hits < 0.9 * count and not (nudged or all_tie):
        yield f"{hits} of TF1's {count} best detections are found"
    if abs(ours["num_detections"] - theirs["num_detections"]) > 0.05 * theirs["num_detections"]:
        yield f"we have {ours['num_detections']} detections, and TF1 {theirs['num_detections']}"
    for name in ("raw_detection_boxes", "raw_detection_scores"):
        same_shape = name in ours and ours[name].shape == theirs[name].shape
        if not same_shape:
            yield f"{name} has another shape"
        elif np.isclose(ours[name], theirs[name], 0.002, 0.002).mean() < 0.9:
            gap, noise = (abs(one[name] - theirs[name]).mean() for one in (ours, nudged or theirs))
            if not gap <= 1.25 * noise:  # Two draws of one noise are not quite equal.
                yield f"{name} differs by {gap:.2g}, where TF1's own noise is {noise:.2g}"


def prepare(drawn: Message, folder: Path, runs: Sequence[str]) -> tuple[Message, Values]:
    """Writes pipeline.config, and the same first checkpoint into start/ and each of `runs`."""
    message = _with_data(drawn)
    (folder / "pipeline.config").write_text(pipeline.to_text(message))
    values, prefix = _first_values(message), f"{folder}/start/model.ckpt-{STEP}"
    (folder / "start").mkdir()
    bundle.write(values, prefix, prefix + ".meta")
    (folder / "start/checkpoint").write_text(f'model_checkpoint_path: "model.ckpt-{STEP}"\n')
    for run in runs:
        shutil.copytree(folder / "start", folder / run)
    return message, values


def compare(python: str, drawn: Message, folder: Path) -> list[str]:
    """Raises peer.Failed if TF1 cannot train the config, and then says nothing of us."""
    message, before = prepare(drawn, folder, ["ours", "tf1"])
    config, rounds = (
        f"--pipeline_config_path={folder}/pipeline.config",
        drawn.HasField("graph_rewriter"),
    )
    prefix = f"{folder}/start/model.ckpt-{STEP}"
    try:
        their_config = f"--pipeline_config_path={_for_tf1(message, folder)}"
        their_log = peer.run(python, "legacy.train", their_config, "--train_dir=tf1", cwd=folder)
    except peer.Failed as error:
        if missing := re.search(r"Key (\S+) not found in checkpoint|Assign requires.*", str(error)):
            return [f"TF1 cannot resume our checkpoint: {missing[0]}"]
        raise
    if broken := bundle.not_finite(bundle.read(f"{folder}/tf1/model.ckpt-{STEP + 1}")):
        raise peer.Failed(f"FloatingPointError: {broken[0]} is not finite after the step.")
    our_log = _ours("train", config, f"--train_dir={folder}/ours", log=folder / "train.log")
    differences = list(_step_differences(folder, [our_log, their_log], before))
    flags = (config, f"--trained_checkpoint_prefix={prefix}")
    _ours("export", *flags, f"--output_directory={folder}/our_export", log=folder / "export.log")
    if message.model.faster_rcnn.number_of_stages == 1:  # TF1 cannot export proposals.
        return differences
    peer.run(python, "export_inference_graph", *flags, "--output_directory=tf1_export", cwd=folder)
    try:
        theirs = outputs(folder / "tf1_export")
    except tf.errors.InvalidArgumentError:  # TF1's graph fails if clipping leaves an anchor empty.
        return differences
    nudged = outputs(folder / "tf1_export", nudged=True) if rounds else None
    return [*differences, *_export_differences(outputs(folder / "our_export"), theirs, nudged)]
