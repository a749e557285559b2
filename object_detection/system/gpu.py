"""Turns what goes wrong with a GPU into a message with the cause and the fix."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator

from object_detection.common.errors import RunError
from object_detection.system.runtime import tf, tf2

_INSTALL = 'pip install "tensorflow[and-cuda]"'
_NO_CUDNN = re.compile(r"DNN library|No DNN |cuDNN|CUDNN_STATUS")
_NO_LIBDEVICE = re.compile(r"libdevice|JIT compilation failed")
_NO_MEMORY = re.compile(r"ALLOC_FAILED|OUT_OF_MEMORY|out of memory|Dst tensor is not initialized")


@contextlib.contextmanager
def explained(action: str, on_gpu: bool) -> Iterator[None]:
    """Raises RunError for a lack of memory, cuDNN or libdevice. `action` begins its sentence."""
    try:
        yield
    except tf.errors.OpError as error:
        if isinstance(error, tf.errors.ResourceExhaustedError) or _NO_MEMORY.search(error.message):
            memory = "the GPU's memory" if on_gpu else "memory"
            others = (
                "stop other programs that `nvidia-smi` lists" if on_gpu else "close other programs"
            )
            raise RunError(
                f"{action} ran out of {memory}. Lower batch_size or the image_resizer's size, "
                f"{others}, and run the same command again."
            ) from None
        if on_gpu and _NO_LIBDEVICE.search(error.message):
            raise RunError(
                f"{action} failed, because TensorFlow compiles some GPU kernels with XLA, which "
                f"cannot find CUDA's libdevice. Run `{_INSTALL}`, which brings it. With a CUDA of "
                "your own, set XLA_FLAGS=--xla_gpu_cuda_data_dir=FOLDER to the folder that holds "
                "nvvm/libdevice. To use the CPU meanwhile, set CUDA_VISIBLE_DEVICES=-1."
            ) from None
        if on_gpu and _NO_CUDNN.search(error.message):
            raise RunError(
                f"{action} failed, because cuDNN, the GPU's library of convolutions, is missing or "
                f"does not fit TensorFlow {tf2.__version__}. Run `{_INSTALL}`. If that is done, "
                "another program may hold the GPU's memory: see `nvidia-smi`. To use the CPU "
                "meanwhile, set CUDA_VISIBLE_DEVICES=-1."
            ) from None
        raise


def _installed() -> str | None:
    """Returns the name of the first GPU that NVIDIA's driver lists."""
    if not (program := shutil.which("nvidia-smi")):
        return None
    try:
        listing = subprocess.run([program, "-L"], capture_output=True, timeout=10).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r"^GPU \d+: (.*?)(?: \(UUID.*)?$", listing.decode(errors="replace"), re.M)
    return match[1].strip() if match else None


def why_unseen() -> str | None:
    """Says why TensorFlow sees no GPU, if the machine has one that the user has not hidden."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible in ("", "-1") or not (name := _installed()):
        return None
    if sys.platform == "win32":
        cause = f"on Windows it uses one only inside WSL2. Install there, with `{_INSTALL}`."
    elif not tf2.test.is_built_with_cuda():
        cause = f"this build of it is for CPUs. Uninstall that, and run `{_INSTALL}`."
    else:
        other = f", or CUDA_VISIBLE_DEVICES={visible} names no GPU" if visible else ""
        cause = (
            f"CUDA's libraries are probably missing{other}. Run `{_INSTALL}`. With "
            "TF_CPP_MIN_LOG_LEVEL=0 set, TensorFlow says what it could not load."
        )
    return f"This machine has a GPU ({name}), but TensorFlow cannot use it: {cause}"
