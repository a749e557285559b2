"""TensorFlow, imported quietly. Every module that needs it takes it from here."""

import logging
import os
import sys
import warnings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("GRPC_VERBOSITY", "NONE")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
warnings.filterwarnings("ignore", module=r"(tensorflow|tf_slim|google\.protobuf)\b")

# TensorFlow loads Keras ahead of need if it can, and with it matplotlib and pandas: seconds and
# memory spent on nothing that we use. tf.keras still loads on first use.
_KERAS = "keras.src.optimizers"
_hide_keras = "keras" not in sys.modules
if _hide_keras:
    sys.modules[_KERAS] = None  # type: ignore[assignment]
try:
    import tensorflow as tf2
    import tensorflow.compat.v1 as tf
finally:
    if _hide_keras:
        del sys.modules[_KERAS]

tf2.get_logger().setLevel(logging.ERROR)


def session_config(use_gpu: bool = True) -> tf.ConfigProto:
    """Settings for every session of ours."""
    config = tf.ConfigProto(allow_soft_placement=True)
    config.gpu_options.allow_growth = True
    if not use_gpu:
        config.device_count["GPU"] = 0
    return config


def has_gpu() -> bool:
    return bool(tf2.config.list_physical_devices("GPU"))


__all__ = ["has_gpu", "session_config", "tf", "tf2"]
