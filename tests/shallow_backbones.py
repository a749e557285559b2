"""Stand-ins of a few layers for the backbones of the two models in support.py.

Most of a short test run is spent on building the backbone's graph. Tests of folders, signals and
commands do not care what it is, and ask for the `shallow_backbone` fixture.
"""

from object_detection.architectures.backbones import inception_v2, mobilenet_v1
from object_detection.architectures.interface import TwoStageBackbone
from object_detection.system.runtime import tf


def _features(builder, config, x):
    x = builder.conv(x, "Conv2d_0", config.min_depth, 5, stride=4)
    x = builder.conv(x, "Conv2d_1", 16, 5, stride=4)
    return {16: x, 32: builder.conv(x, "Conv2d_2", 16, 3, stride=2)}


def _two_stage(config):
    def first_stage(builder, x):
        builder = builder.with_hyperparams(mobilenet_v1.HYPERPARAMS)
        x = builder.conv(builder.conv(x, "Conv2d_0", 8, 5, stride=4), "Conv2d_1", 8, 5, stride=4)
        # As in Inception, several branches add their gradients up.
        return tf.concat([builder.conv(x, f"Branch_{n}", 4) for n in range(3)], axis=3)

    def second_stage(builder, x):
        return builder.with_hyperparams(mobilenet_v1.HYPERPARAMS).conv(x, "Conv2d_2", 8)

    return TwoStageBackbone(first_stage, second_stage)


def install(monkeypatch):
    monkeypatch.setattr(mobilenet_v1, "features", _features)
    monkeypatch.setattr(inception_v2, "two_stage", _two_stage)
