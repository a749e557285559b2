"""TensorFlow, imported quietly. Every module that needs it takes it from here."""

import contextlib
import gc
import os
import sys
import warnings
from collections.abc import Iterator

from object_detection.system import onednn

onednn.choose(only_batches=False)
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")


@contextlib.contextmanager
def quiet() -> Iterator[None]:
    """Hides warnings, and what TensorFlow's libraries print without regard to the log level."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.simplefilter("ignore")
        if os.environ["TF_CPP_MIN_LOG_LEVEL"] == "3" and sys.__stderr__:
            screen = stack.enter_context(os.fdopen(os.dup(2), "wb"))
            stack.callback(os.dup2, screen.fileno(), 2)
            os.dup2(stack.enter_context(open(os.devnull, "wb")).fileno(), 2)
        yield


@contextlib.contextmanager
def _without_keras() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        # TensorFlow loads Keras ahead of need if it can, and with it matplotlib and pandas:
        # seconds and memory spent on nothing that we use. tf.keras still loads on first use.
        if "keras" not in sys.modules:
            sys.modules["keras.src.optimizers"] = None  # type: ignore[assignment]
            stack.callback(sys.modules.pop, "keras.src.optimizers")
        yield


@contextlib.contextmanager
def _without_collecting() -> Iterator[None]:
    """Pauses the garbage collector, which would search all the new objects again and again."""
    with contextlib.ExitStack() as stack:
        if gc.isenabled():
            gc.disable()
            stack.callback(gc.enable)
        yield


with quiet(), _without_keras(), _without_collecting():
    import tensorflow as tf2
    import tensorflow.compat.v1 as tf
    from tensorflow.core.framework import variable_pb2
    from tensorflow.core.protobuf import saved_model_pb2, trackable_object_graph_pb2
    from tensorflow.lite.python import schema_py_generated as tflite_schema
    from tensorflow.python.eager import context as _context
    from tensorflow.python.util import deprecation as _deprecation


@contextlib.contextmanager
def eager() -> Iterator[None]:
    """Runs ops at once on the CPU, also in a program that has turned eager execution off."""
    with _context.eager_mode(), tf2.device("/cpu:0"):
        yield


@contextlib.contextmanager
def eager_anywhere() -> Iterator[None]:
    """Runs ops at once, and writes no device into the functions that are traced meanwhile."""
    with _context.eager_mode(), _deprecation.silence():
        yield


@contextlib.contextmanager
def new_graph() -> Iterator[tf.Graph]:
    """Builds in a graph of its own, without TensorFlow's warnings that graph mode is old."""
    with _deprecation.silence(), _without_collecting(), tf.Graph().as_default() as graph:
        yield graph


def session_config(use_gpu: bool = True) -> tf.ConfigProto:
    """Returns the settings for every session of ours."""
    config = tf.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    if not use_gpu:
        config.device_count["GPU"] = 0
        # On a CPU only the fusing pass pays. These cost seconds at start-up and gain nothing, and
        # the arithmetic one makes sums whose order varies from run to run.
        passes = config.graph_options.rewrite_options
        for name in ("arithmetic", "dependency", "loop", "function", "shape"):
            setattr(passes, f"{name}_optimization", passes.OFF)
        passes.constant_folding = passes.layout_optimizer = passes.implementation_selector = (
            passes.OFF
        )
        passes.memory_optimization, passes.meta_optimizer_iterations = passes.NO_MEM_OPT, passes.ONE
    return config


def has_gpu() -> bool:
    return bool(tf2.config.list_physical_devices("GPU"))


__all__ = [
    "eager",
    "eager_anywhere",
    "has_gpu",
    "new_graph",
    "quiet",
    "saved_model_pb2",
    "session_config",
    "tf",
    "tf2",
    "tflite_schema",
    "trackable_object_graph_pb2",
    "variable_pb2",
]
