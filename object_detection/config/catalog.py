"""The one table from a feature extractor's type name to its backbone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Entry:
    """An entry says where a backbone is built, and what checks must know without TensorFlow."""

    builder: str
    """This is module.function in architectures/backbones."""
    options: Mapping[str, object] = field(default_factory=dict)
    """These are the builder's keyword arguments."""
    strides: tuple[int, ...] = (16,)
    """A faster_rcnn may have these values of first_stage_features_stride."""
    refuses: tuple[str, ...] = ()
    """This type cannot obey these fields of the feature extractor."""
    quantizes: bool = False
    """This says whether it has quantization-aware training."""


_RESNET_FPN_REFUSES = ("use_depthwise", "use_explicit_padding")

BACKBONES = {
    "ssd_mobilenet_v1": Entry("mobilenet_v1.ssd", quantizes=True),
    "ssd_mobilenet_v1_fpn": Entry("mobilenet_v1.fpn", quantizes=True),
    "ssd_mobilenet_v1_ppn": Entry("mobilenet_v1.ppn", refuses=("use_depthwise",), quantizes=True),
    "ssd_mobilenet_v2": Entry("mobilenet_v2.ssd", quantizes=True),
    "ssd_mobilenet_v2_fpn": Entry("mobilenet_v2.fpn", quantizes=True),
    "ssd_mobilenet_v3_small": Entry("mobilenet_v3.ssd", {"size": "small"}),
    "ssd_mobilenet_v3_large": Entry("mobilenet_v3.ssd", {"size": "large"}),
    **{
        f"ssd_mobiledet_{device}": Entry(
            "mobiledet.ssd", {"device": device}, quantizes=device != "cpu"
        )
        for device in ("cpu", "dsp", "edgetpu", "gpu")
    },
    "ssd_inception_v2": Entry("inception_v2.ssd"),
    "ssd_inception_v3": Entry("inception_v3.ssd"),
    "ssd_resnet50_v1_fpn": Entry("resnet.fpn", {"depth": 50}, refuses=_RESNET_FPN_REFUSES),
    "ssd_resnet101_v1_fpn": Entry("resnet.fpn", {"depth": 101}, refuses=_RESNET_FPN_REFUSES),
    "ssd_resnet152_v1_fpn": Entry("resnet.fpn", {"depth": 152}, refuses=_RESNET_FPN_REFUSES),
    "faster_rcnn_inception_v2": Entry("inception_v2.two_stage"),
    "faster_rcnn_resnet50": Entry("resnet.two_stage", {"depth": 50}, (8, 16)),
    "faster_rcnn_resnet101": Entry("resnet.two_stage", {"depth": 101}, (8, 16)),
    "faster_rcnn_resnet152": Entry("resnet.two_stage", {"depth": 152}, (8, 16)),
    "faster_rcnn_inception_resnet_v2": Entry("inception_resnet_v2.two_stage", strides=(8, 16)),
    "ssd_mobilenet_v1_keras": Entry("mobilenet_v1.ssd"),
    "ssd_mobilenet_v1_fpn_keras": Entry("mobilenet_v1.fpn"),
    "ssd_mobilenet_v2_keras": Entry("mobilenet_v2.ssd"),
    "ssd_mobilenet_v2_fpn_keras": Entry("mobilenet_v2.fpn"),
    **{
        f"ssd_resnet{n}_v1_fpn_keras": Entry(
            "resnet.fpn", {"depth": n}, refuses=_RESNET_FPN_REFUSES
        )
        for n in (50, 101, 152)
    },
    **{
        f"ssd_efficientnet-b{n}_bifpn_keras": Entry(
            "efficientnet.bifpn", {"size": n}, refuses=_RESNET_FPN_REFUSES
        )
        for n in range(8)
    },
    **{
        f"faster_rcnn_resnet{n}_keras": Entry("resnet.two_stage", {"depth": n})
        for n in (50, 101, 152)
    },
}


def is_tf2(extractor_type: str) -> bool:
    """Says whether a type is one of TF2's, which has its variable names and its small habits."""
    return extractor_type.endswith("_keras")


def pyramid_of(extractor_type: str) -> str:
    """Returns the block that sets a type's feature pyramid, which is fpn, bifpn or none."""
    return next((name for name in ("fpn", "bifpn") if f"_{name}" in extractor_type), "")
