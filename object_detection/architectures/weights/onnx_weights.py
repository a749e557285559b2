"""YOLOX's weights from its makers' ONNX files, in which batch norm is folded into the kernels."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator

import numpy as np

from object_detection.architectures.interface import Images
from object_detection.architectures.layers import LEAST_EPSILON, LayerBuilder
from object_detection.architectures.one_stage import OneStageModel
from object_detection.architectures.variables import Loader, Weights
from object_detection.architectures.weights import onnx_file
from object_detection.architectures.weights.weight_sources import StoredWeights, coco_classes
from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.config import catalog
from object_detection.config.pipeline import copy_of, detector, oneof
from object_detection.inputs import resizers
from object_detection.inputs.batches import Batch
from object_detection.protos import model_pb2, ssd_pb2
from object_detection.runs.checkpoints.bundle import Values
from object_detection.system import runtime
from object_detection.system.runtime import tf

_TYPES = {
    row.backbone.options["width"]: name
    for name, row in catalog.EXTRACTORS.items()
    if name.startswith("yolox_")
}
"""Each size by its stem's channels."""
_OPERATIONS = frozenset(
    """Add Cast Concat Constant ConstantOfShape Conv Equal Exp Expand Flatten Gather Identity
    MaxPool Mul Range Reshape Resize ScatterND Shape Sigmoid Slice Split Squeeze Swish Transpose
    Unsqueeze Upsample Where""".split()
)
"""Those of the network, and of decoding its boxes. Any other would change the function."""
_CALIBRATION_PAIRS = 4


def _type_of(network: onnx_file.Network, where: str) -> str:
    stem = network.convolutions[0].kernel if network.convolutions else np.zeros(0)
    cause = ""
    if stem.shape[1:] != (12, 3, 3):
        cause = "it does not begin with YOLOX's stem"
    elif len(stem) not in _TYPES:
        cause = f"its stem has {len(stem)} channels, which no size from nano to l has"
    elif unknown := network.operations - _OPERATIONS:
        cause = f"it has {console.listed(sorted(unknown))} operations, which YOLOX's files lack"
    elif np.square(stem).sum() > len(stem):  # For pixels up to 255, it is 60 times less.
        cause = "its stem is scaled for normalized pixels, as in the makers' older storage release"
    if cause:
        raise InputError(
            f"{where} cannot be fine-tuned, because {cause}. The ONNX files that can are those of "
            "YOLOX's release 0.1.1rc0, such as zoo:yolox_nano, and its exports of the same network."
        )
    return _TYPES[len(stem)]


def model_name(path: str, place: str) -> str:
    """Returns the name of the starting config whose weights a file holds."""
    return _type_of(onnx_file.read(path, place), f"{place}: {path}")


def _our_layout(layer: str, convolution: onnx_file.Convolution) -> tuple[Array, Array]:
    kernel, bias = convolution.kernel, convolution.bias
    if layer.endswith("CSPDarknet/stem"):
        # The 12 channels are [column in the patch, row in the patch, blue to red].
        kernel = kernel.reshape(-1, 2, 2, 3, 3, 3)[:, :, :, ::-1].transpose(0, 3, 4, 2, 5, 1)
        kernel = kernel.reshape(-1, 3, 6, 6)
    elif layer.endswith("/box") and len(kernel) == len(bias) == 4:  # From (x, y, w, h).
        kernel, bias = kernel[[1, 0, 3, 2]], bias[[1, 0, 3, 2]]
    return np.ascontiguousarray(kernel.transpose(2, 3, 1, 0)), bias


def _sums(x: tf.Tensor) -> list[tf.Tensor]:
    """Returns each channel's sum and sum of squares, by a kernel far quicker than reduce_sum's."""
    return [tf.raw_ops.BiasAddGrad(out_backprop=one) for one in (x, x * x)]


class _Unfolder:
    """Builds the network, to name a file's convolutions and to measure their outputs."""

    def __init__(self, config: ssd_pb2.Ssd) -> None:
        norm = oneof(config.feature_extractor.conv_hyperparams)[1]
        self._epsilon, self._weights = max(norm.epsilon if norm else 0, LEAST_EPSILON), Weights()
        self._is_grey = (colours := resizers.static_shape(config.image_resizer)[2]) == 1
        with runtime.new_graph() as self._graph, tf.device("/cpu:0"):
            self._pixels = tf.placeholder(tf.float32, [None, None, None, colours])
            images = Images(tf.ensure_shape(self._pixels, [None] * 4), None)
            OneStageModel(config, LayerBuilder(self._weights)).predict(images)
        self._kernels = {
            name.rpartition("/")[0]: name for name in self._weights.by_name if "weights" in name
        }

    def _layers_in_wiring_order(self) -> list[str]:
        """Returns the layers' names in the order of a file's convolutions: stride by stride."""
        parts = ["CSPDarknet/", "/top_down_"]
        parts += [f"/{part}_{n}/" for n in (8, 16, 32) for part in ("bottom_up", "stride")]
        return [layer for part in parts for layer in self._kernels if part in layer]

    def values(self, convolutions: list[onnx_file.Convolution], where: str) -> Values:
        """Returns weights that give the file's function, with filters of unit length."""
        layers, shapes = self._layers_in_wiring_order(), self._weights.shapes
        values: Values = {}
        if len(layers) != len(convolutions):
            raise InputError(
                f"{where} is another network: it has {len(convolutions)} convolutions, and the "
                f"config's has {len(layers)}. Use the makers' own file."
            )
        for layer, convolution in zip(layers, convolutions, strict=True):
            name, shape = self._kernels[layer], shapes[self._kernels[layer]]
            is_depthwise = name.endswith("depthwise_weights")
            wanted = (*shape[:2], 1, shape[2]) if is_depthwise else shape
            found = convolution.kernel.ndim == 4 and _our_layout(layer, convolution)
            if found and self._is_grey and layer == layers[0]:  # Grey is three equal colours.
                found = found[0].sum(axis=2, keepdims=True), found[1]
            if not found or (found[0].shape, found[1].shape) != (wanted, wanted[3:]):
                raise InputError(
                    f"{where} is another network: where the config's has {name}, it has a kernel "
                    f"of shape {list(convolution.kernel.shape)}. Use the makers' own file."
                )
            kernel, bias = found
            if f"{layer}/biases" in shapes:
                values |= {name: kernel.reshape(shape), f"{layer}/biases": bias}
                continue
            length = np.sqrt(np.square(kernel).sum(axis=(0, 1, 2))).clip(1e-12)
            norm = {"gamma": length, "beta": bias, "moving_mean": np.zeros_like(bias)}
            norm["moving_variance"] = np.full_like(bias, 1 - self._epsilon)
            values[name] = (kernel / length).reshape(shape)
            values |= {f"{layer}/BatchNorm/{leaf}": value for leaf, value in norm.items()}
        return values

    def _moments(self, values: Values, batches: Iterator[Batch]) -> Iterator[tuple[Array, Array]]:
        """Yields the mean and the variance of each layer's output before its activation."""
        with self._graph.as_default(), tf.device("/cpu:0"):
            outputs = [op.outputs[0] for op in self._graph.get_operations() if op.type == "BiasAdd"]
            moments = [(_sums(x), tf.size(x)) for x in outputs]
            loader = Loader([weight.variable for weight in self._weights.by_name.values()])
        # Two images at a time need little memory, and oneDNN is slow on one on some CPUs.
        pairs = itertools.chain.from_iterable(
            np.array_split(batch.images, max(len(batch.images) // 2, 1)) for batch in batches
        )
        config = runtime.session_config(use_gpu=False)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        with tf.Session(graph=self._graph, config=config) as session:
            loader.load(session, values)
            found = [
                session.run(moments, {self._pixels: pair})
                for pair in itertools.islice(pairs, _CALIBRATION_PAIRS)
            ]
        for of_layer in zip(*found, strict=True):
            sums, sizes = zip(*of_layer, strict=True)
            totals = np.sum(sums, axis=0, dtype=np.float64)
            mean, square = totals * totals.shape[1] / np.sum(sizes)
            yield mean, np.maximum(square - mean**2, 0)

    def calibrated(self, stored: Values, values: Values, batches: Iterator[Batch]) -> Values:
        """Gives batch norm the statistics of the training images, and keeps the function."""
        values = dict(values)
        measured = self._moments(stored, batches)
        for layer, (mean, variance) in zip(self._kernels, measured, strict=True):
            scope, kernel = f"{layer}/BatchNorm/", self._kernels[layer]
            if scope + "gamma" in stored and np.array_equal(values[kernel], stored[kernel]):
                scale, shift = stored[scope + "gamma"].astype(float), stored[scope + "beta"]
                raw_variance = variance / scale**2
                norm = {"gamma": scale * np.sqrt(raw_variance + self._epsilon), "beta": mean}
                norm |= {"moving_mean": (mean - shift) / scale, "moving_variance": raw_variance}
                values |= {scope + leaf: one.astype(np.float32) for leaf, one in norm.items()}
        return values


def read(path: str, place: str, model: model_pb2.DetectionModel) -> StoredWeights:
    network, where = onnx_file.read(path, place), f"{place}: {path}"
    own, wanted = _type_of(network, where), detector(model).feature_extractor.type
    if own != wanted:
        raise InputError(
            f"{where} holds {own}, and the config's model is {wanted}. Use the weights of that "
            f"model, or start from `object-detection init LABELS --model {own}`."
        )
    config = copy_of(model.ssd)
    config.ClearField("box_predictor")  # The file has the type's own head, whatever is added.
    config.num_classes = len(network.convolutions[-1].kernel)
    unfolder = _Unfolder(config)
    values = unfolder.values(network.convolutions, where)
    names = list(coco_classes().values())  # A file does not name its classes.
    classes = dict(enumerate(names, 1)) if config.num_classes == len(names) else {}
    return StoredWeights(values, classes, functools.partial(unfolder.calibrated, values))
