"""Which devices compute, and which hold the variables."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from object_detection.common.console import counted, log
from object_detection.common.errors import InputError
from object_detection.engine.distributed.cluster import Cluster
from object_detection.storage import files
from object_detection.system import gpu, onednn, runtime
from object_detection.system.runtime import tf, tf2

_KEPT_IN_FLOAT32 = {
    # Losses and box arithmetic need more than two digits.
    "INFERLIST": "Sub,Mul,RealDiv,Sum,Mean,Square,Log,Softplus,SoftplusGrad,Softmax,LogSoftmax",
    # These are slower in bfloat16.
    "ALLOWLIST": ",".join(
        f"DepthwiseConv2dNative{end}" for end in ("", "BackpropInput", "BackpropFilter")
    ),
    "CLEARLIST": "Relu6,Relu6Grad",
}


@dataclass(frozen=True)
class DeviceLayout:
    """The device of each clone, and the devices that hold the variables."""

    clones: tuple[str, ...]
    variables: tuple[str, ...]
    host: str
    """This process's CPU."""
    use_gpu: bool
    bfloat16: bool
    description: str
    stages: bool = False
    """The next batch is copied to the device while a step runs."""

    def session_config(self, fuses: bool = True) -> tf.ConfigProto:
        config = runtime.session_config(self.use_gpu)
        if not self.use_gpu:
            config.device_count["CPU"] = len(self.clones)
            if not (fuses or self.bfloat16):
                config.graph_options.rewrite_options.disable_meta_optimizer = True
                config.graph_options.optimizer_options.opt_level = tf.OptimizerOptions.L0
        if self.bfloat16:
            for name, ops in _KEPT_IN_FLOAT32.items():
                os.environ.setdefault(f"TF_AUTO_MIXED_PRECISION_GRAPH_REWRITE_{name}_REMOVE", ops)
            config.graph_options.rewrite_options.auto_mixed_precision_onednn_bfloat16 = "ON"
        return config


def _cpu_has_bfloat16() -> bool:
    """Whether the CPU computes in bfloat16 itself, as far as Linux tells."""
    try:
        return re.search(rb"\b(avx512|amx)_bf16\b", files.read("/proc/cpuinfo", 2**16)) is not None
    except OSError:
        return False


def choose(
    clones: int, on_cpu: bool, cluster: Cluster | None, bfloat16: bool = False
) -> DeviceLayout:
    gpus = [] if on_cpu else tf2.config.list_physical_devices("GPU")
    if 0 < len(gpus) < clones:
        raise InputError(
            f"--num_clones is {clones}, but there {'is' if len(gpus) == 1 else 'are'} only "
            f"{counted(len(gpus), 'GPU')}. Lower it, or add --clone_on_cpu."
        )
    if gpus:
        details = (tf2.config.experimental.get_device_details(one) for one in gpus[:clones])
        names = [f"GPU {n} ({one.get('device_name', 'unknown')})" for n, one in enumerate(details)]
        description = " and ".join(names)
    else:
        why = "--clone_on_cpu" if on_cpu else "TensorFlow sees no GPU"
        description = f"the CPU ({counted(os.cpu_count() or 1, 'core')}; {why})"
        if not on_cpu and (cause := gpu.why_unseen()):
            log.warning(cause)
    task = cluster.device if cluster else ""
    devices = tuple(f"{task}/device:{'GPU' if gpus else 'CPU'}:{n}" for n in range(clones))
    host = f"{task}/device:CPU:0"
    variables = cluster.parameter_devices if cluster else (host if clones > 1 else devices[0],)
    if bfloat16 and (gpus or not _cpu_has_bfloat16()):
        log.warning(
            "use_bfloat16 needs Linux and a CPU that has bfloat16, and no GPU. Training in float32."
        )
        bfloat16 = False
    if bfloat16 and not onednn.uses_avx_512():
        log.warning(
            f"use_bfloat16 needs oneDNN's AVX-512 kernels, which {onednn.SWITCH} or "
            "ONEDNN_MAX_CPU_ISA turns off here. Training in float32."
        )
        bfloat16 = False
    if clones > 1:
        description += f", in {clones} clones"
    stages = bool(gpus) and not cluster
    return DeviceLayout(devices, variables, host, bool(gpus), bfloat16, description, stages)
