"""CSPDarknet, the backbone of YOLOX (Ge et al., 2021)."""

from __future__ import annotations

from dataclasses import dataclass

from object_detection.architectures.interface import FeatureMaps
from object_detection.architectures.layers import LayerBuilder, channels
from object_detection.protos.ssd_pb2 import SsdFeatureExtractor
from object_detection.system.runtime import tf


@dataclass(frozen=True)
class Blocks:
    """The blocks that YOLOX's backbone, neck and head share."""

    builder: LayerBuilder
    depthwise: bool

    def conv3x3(self, x: tf.Tensor, name: str, depth: int, stride: int = 1) -> tf.Tensor:
        """Pads by one on every side, also at stride 2."""
        builder = self.builder.replace(explicit_padding=True)
        if not self.depthwise:
            return builder.conv(x, name, depth, 3, stride=stride)
        return builder.conv(builder.depthwise(x, f"{name}_depthwise", 3, stride), name, depth)

    def csp(self, x: tf.Tensor, name: str, depth: int, units: int, residual: bool) -> tf.Tensor:
        """Builds a cross-stage partial block, where half of the channels bypass the units."""
        builder, half = self.builder, depth // 2
        main = builder.conv(x, f"{name}/main", half)
        for unit in range(units):
            y = builder.conv(main, f"{name}/unit_{unit}/conv1x1", half)
            y = self.conv3x3(y, f"{name}/unit_{unit}/conv3x3", half)
            main = main + y if residual else y
        bypass = builder.conv(x, f"{name}/bypass", half)
        return builder.conv(tf.concat([main, bypass], 3), f"{name}/merge", depth)


def _pyramid_pooling(builder: LayerBuilder, x: tf.Tensor) -> tf.Tensor:
    """Joins a map with its max pools of 5, 9 and 13, which are one, two and three pools of 5."""
    pools = [builder.conv(x, "spp/reduce", channels(x) // 2)]
    for _ in range(3):
        pools.append(tf.nn.max_pool2d(pools[-1], 5, 1, "SAME"))
    return builder.conv(tf.concat(pools, 3), "spp/merge", channels(x))


def features(
    builder: LayerBuilder,
    config: SsdFeatureExtractor,
    x: tf.Tensor,
    width: int,
    units: int,
    depthwise: bool,
) -> FeatureMaps:
    """Returns the maps of stride 8, 16 and 32. `width` is the stem's channels."""
    builder = builder.scoped("CSPDarknet")
    # The paper's 3 x 3 kernel on 2 x 2 patches is a 6 x 6 kernel on pixels, which any runtime has.
    x = builder.stage(1).conv(x, "stem", width, 6, stride=2)
    maps = {}
    for stage, repeats in enumerate((1, 3, 3, 1), 2):
        blocks = Blocks(builder.stage(stage).scoped(f"stage_{stage}"), depthwise)
        x = blocks.conv3x3(x, "down", 2 * channels(x), stride=2)
        if stage == 5:
            x = _pyramid_pooling(blocks.builder, x)
        x = maps[2**stage] = blocks.csp(x, "csp", channels(x), repeats * units, residual=stage < 5)
    return {stride: maps[stride] for stride in (8, 16, 32)}
