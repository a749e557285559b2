"""What can be seen of training on a GPU without one."""

import dataclasses
import mmap
import re
import subprocess
from pathlib import Path

import pytest
from google.protobuf import text_format

from object_detection.config import scripts
from object_detection.config.pipeline import Message
from object_detection.engine import devices
from object_detection.engine.step_graph import StepGraph
from object_detection.system import gpu
from object_detection.system.runtime import tf, tf2
from tests import support

# Each pattern is matched against an op's type, the type of its first input, and its name.
ON_THE_HOST = {
    "CombinedNonMaxSuppression ": "TensorFlow has none for GPUs. It runs once a step.",
    "CropAndResize uint8 ": "The masks stay on the host as bytes, and only their crops travel.",
    r"\w+ int32 gradients/GatherV2": "TensorFlow's gradient offsets the sampled anchors' indices.",
}
# These read or change only a shape, or are where the batch and the constants come in.
NO_WORK = ("Shape", "ShapeN", "Size", "Reshape", "BroadcastGradientArgs", "Const", "Placeholder")
MODELS = {"ssd": support.SSD, "faster_rcnn": support.FASTER_RCNN}
STARTING = (
    "ssdlite_mobilenet_v3_large",
    "tf2_fpnlite",
    "tf2_efficientdet_d0",
    "mask_rcnn_inception_v2",
)


def has_true_kernel(op):
    """A kernel that keeps all its tensors in the host's memory only pretends."""
    from tensorflow.python.framework import kernels  # `runtime` must load TensorFlow first.

    arguments = {one.name for one in (*op.op_def.input_arg, *op.op_def.output_arg)}
    return any(
        kernel.device_type in ("GPU", "DEFAULT")
        and not arguments <= set(kernel.host_memory_arg)
        and all(
            op.get_attr(one.name).as_datatype_enum in one.allowed_values.list.type
            for one in kernel.constraint
        )
        for kernel in kernels.get_registered_kernels_for_op(op.type).kernel
    )


def is_small(tensor):
    """Shapes, axes, seeds and one index for each region are few, and belong on the host."""
    size = tensor.shape.num_elements()
    return tensor.dtype == tf.resource or (
        size is not None and size <= 1024 and not tensor.dtype.is_floating
    )


def on_the_host(message):
    layout = dataclasses.replace(devices.choose(1, True, None), use_gpu=True)
    step = StepGraph(message.model, message.train_config, scripts.MODEL_MAIN, str).build(layout, 2)
    with step.graph.as_default():
        waiting = {step.update(step.gradients), *step.batch_norm_updates}
    needed = set()
    while waiting:
        needed.add(op := waiting.pop())
        waiting |= {*(one.op for one in op.inputs), *op.control_inputs} - needed
    large = (op for op in needed if not all(map(is_small, (*op.inputs, *op.outputs))))
    work = (op for op in large if op.type not in NO_WORK and not has_true_kernel(op))
    return {f"{op.type} {op.inputs[0].dtype.name} {op.name}" for op in work}


@pytest.mark.skipif(not tf2.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
@pytest.mark.parametrize(
    "name",
    [*MODELS, "yolox_nano", *(pytest.param(one, marks=pytest.mark.exhaustive) for one in STARTING)],
)
def test_every_op_of_a_step_has_a_gpu_kernel(name, project, shallow_backbone):
    path = support.ROOT / f"configs/models/{name}.config"
    text = project.text(model=MODELS[name]) if name in MODELS else path.read_text()
    found = on_the_host(text_format.Parse(text, Message()))
    assert not sorted(one for one in found if not re.match("|".join(ON_THE_HOST), one))


@pytest.mark.skipif(not tf2.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
def test_an_int32_minimum_counts_as_on_the_host():
    with tf.Graph().as_default():
        ops = [tf.reduce_min(tf.zeros([9, 9], one), 1).op for one in (tf.int32, tf.float32)]
    assert list(map(has_true_kernel, ops)) == [False, True]


def test_staged_batches_give_the_same_run(project, shallow_backbone, monkeypatch):
    project.configure("num_steps: 5 seed: 1").edit("ssd {", "ssd { inplace_batchnorm_update: true")
    project.train()
    choose = devices.choose
    monkeypatch.setattr(devices, "choose", lambda *a: dataclasses.replace(choose(*a), stages=True))
    for steps in (2, 5):
        project.configure(f"num_steps: {steps} seed: 1").edit(
            "ssd {", "ssd { inplace_batchnorm_update: true"
        )
        project.train(run=project.folder / "staged")
    support.assert_same_weights(
        *(support.weights(project.folder / n, 5) for n in ("run", "staged"))
    )


FAILURES = [
    (tf.errors.ResourceExhaustedError, "OOM when allocating tensor", "Lower batch_size"),
    (tf.errors.InternalError, "Dst tensor is not initialized.", "Lower batch_size"),
    (tf.errors.InternalError, "No DNN support for stream", "and-cuda"),
    (tf.errors.InvalidArgumentError, "No DNN in stream executor.", "and-cuda"),
    (tf.errors.InternalError, "libdevice not found at ", "xla_gpu_cuda_data_dir"),
    (tf.errors.UnknownError, "JIT compilation failed.", "libdevice"),
]


@pytest.mark.exhaustive
@pytest.mark.skipif(not tf2.test.is_built_with_cuda(), reason="this TensorFlow has no GPU kernels")
@pytest.mark.parametrize("text", [text for _, text, _ in FAILURES])
def test_those_failures_are_in_tensorflows_own_words(text):
    found = []
    for path in Path(tf2.sysconfig.get_lib()).glob("libtensorflow_*"):
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            found.append(data.find(text.encode()))
    assert max(found) >= 0


@pytest.mark.parametrize(("error", "text", "advice"), FAILURES)
def test_a_gpus_failure_ends_a_run_with_its_cause(
    project, shallow_backbone, monkeypatch, error, text, advice
):
    choose, run = devices.choose, tf.Session.run
    monkeypatch.setattr(devices, "choose", lambda *a: dataclasses.replace(choose(*a), use_gpu=True))

    def failing(session, fetches, *rest):
        if isinstance(fetches, tuple):
            raise error(None, None, text)
        return run(session, fetches, *rest)

    monkeypatch.setattr(tf.Session, "run", failing)
    log = project.train(code=1).err
    assert "ERROR: Step 1 " in log and advice in log and project.steps() == [0]


@pytest.mark.parametrize(("visible", "warns"), [(None, True), ("3", True), ("-1", False)])
def test_a_gpu_that_tensorflow_does_not_see(monkeypatch, capsys, visible, warns):
    listing = subprocess.CompletedProcess([], 0, b"GPU 0: Tesla T4 (UUID: GPU-1b2c)\r\n")
    monkeypatch.setattr(gpu.shutil, "which", lambda name: name)
    monkeypatch.setattr(gpu.subprocess, "run", lambda *words, **options: listing)
    monkeypatch.setattr(tf2.config, "list_physical_devices", lambda kind: [])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    devices.choose(1, False, None)
    log = capsys.readouterr().err
    assert ("has a GPU (Tesla T4), but" in log and "and-cuda" in log) == warns
