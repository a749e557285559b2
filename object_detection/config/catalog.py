"""The tables that a model is put together from: families, feature extractors and their parts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from object_detection.config.dialects import TF1, TF2, Dialect
from object_detection.config.parts import (
    Archive,
    Extractor,
    Family,
    Head,
    Losses,
    Neck,
    Part,
    Preprocessing,
    Tuning,
    WeightsFile,
)
from object_detection.protos.faster_rcnn_pb2 import FasterRcnn
from object_detection.protos.model_pb2 import DetectionModel
from object_detection.protos.post_processing_pb2 import PostProcessing
from object_detection.protos.ssd_pb2 import Ssd

SSD_LOSSES = ("Losses/Loss/localization_loss", "Losses/Loss/classification_loss")
PROPOSAL_LOSSES = ("Losses/Loss/RPNLoss/localization_loss", "Losses/Loss/RPNLoss/objectness_loss")
BOX_LOSSES = (
    "Losses/Loss/BoxClassifierLoss/localization_loss",
    "Losses/Loss/BoxClassifierLoss/classification_loss",
)
MASK_LOSS = "Losses/Loss/BoxClassifierLoss/mask_loss"

# The parts of a one-stage model, by their names in the config's oneofs.
ANCHORS = {
    "ssd_anchor_generator": Part("object_detection.boxes.anchors:ssd", requires=("box_coder",)),
    "multiscale_anchor_generator": Part(
        "object_detection.boxes.anchors:multiscale", requires=("box_coder",)
    ),
    "cells": Part("object_detection.boxes.anchors:cells", refuses=("box_coder",)),
}
ASSIGNERS = {
    "argmax_matcher": Part(
        ".losses.ssd_losses:assign", requires=("matcher", "similarity_calculator")
    ),
    "simota": Part(".losses.simota:assign"),
}
LOSSES = {
    "weighted_sum": Losses(
        ".losses.ssd_losses:weighted_sum",
        requires=("loss.localization_loss", "loss.classification_loss"),
        tags=SSD_LOSSES,
    ),
    "yolox_loss": Losses(
        ".losses.yolox_loss:losses",
        refuses=(
            *("loss.localization_loss", "loss.classification_loss", "loss.hard_example_miner"),
            *("normalize_loss_by_num_matches", "normalize_loc_loss_by_codesize"),
            "negative_class_weight",
        ),
        tags=(SSD_LOSSES[0], "Losses/Loss/objectness_loss", SSD_LOSSES[1]),
    ),
}
LOSSES["yolox_mask_loss"] = replace(
    LOSSES["yolox_loss"],
    path=".losses.mask_loss:yolox_losses",
    tags=(*LOSSES["yolox_loss"].tags, "Losses/Loss/mask_loss"),
)
_SSD_HEAD = Head(
    ".heads.ssd_heads:convolutional",
    requires=("anchor_generator", "feature_extractor.conv_hyperparams"),
    anchors=("ssd_anchor_generator", "multiscale_anchor_generator"),
    assigners=("argmax_matcher",),
    losses=("weighted_sum",),
)
_YOLOX_HEAD = Head(
    ".heads.yolox_head:predict",
    requires=("feature_extractor.conv_hyperparams",),
    anchors=("cells",),
    assigners=("simota",),
    losses=("yolox_loss",),
    title="YOLOX",
    score_converter="SIGMOID",
    background=False,
)
HEADS = {
    "yolox_head": _YOLOX_HEAD,
    "yolox_mask_head": replace(
        _YOLOX_HEAD,
        path=".heads.yolox_mask_head:predict",
        losses=("yolox_mask_loss",),
        title="YOLOX with masks",
        masks=Part(".heads.yolox_mask_head:masks"),
    ),
    "convolutional_box_predictor": _SSD_HEAD,
    "weight_shared_convolutional_box_predictor": replace(
        _SSD_HEAD, path=".heads.ssd_heads:weight_shared"
    ),
}

_RESNET_INPUT = Preprocessing((123.68, 116.779, 103.939), (1.0,))
_IMAGENET_INPUT = Preprocessing((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
_DEPTHWISE = ("feature_extractor.use_depthwise",)
_PLAIN_LAYERS_ONLY = (*_DEPTHWISE, "feature_extractor.use_explicit_padding")
_RESNET_DEPTHS = (50, 101, 152)


def _backbone(module: str, function: str = "features", **options: object) -> Part:
    return Part(f".backbones.{module}:{function}", options)


def _extra_layers(stem: str, **options: object) -> Neck:
    return Neck(".necks.ssd_necks:extra_layers", {"stem": stem, **options}, most_layers=6)


def _fpn(stem: str, offset: int, **options: object) -> Neck:
    options |= {"stem": stem, "offset": offset}
    return Neck(".necks.ssd_necks:fpn", options, maps="fpn", equal_depths=True)


def _tf1(backbone: Part, neck: Neck, scope: str, **facts: Any) -> Extractor:
    return Extractor(backbone, neck, scope, dialect=TF1, **facts)


def _as_tf2(row: Extractor, **changes: Any) -> Extractor:
    return replace(row, dialect=TF2, quantizes=False, **changes)


def _two_stage(backbone: Part, dialect: Dialect = TF1, **facts: Any) -> Extractor:
    return Extractor(backbone, family="faster_rcnn", dialect=dialect, **facts)


def _yolox(size: str, width: int, units: int, rate: float, coco_map: str) -> Extractor:
    """Returns one size of YOLOX."""
    unused = ("depth_multiplier", "min_depth", "num_layers", "use_depthwise")
    depthwise, (size_bytes, sha256) = size == "nano", _YOLOX_FILES[size]
    download = f"yolox_{size}", "YOLOX", coco_map, size_bytes, f"sha256:{sha256}", _YOLOX_HOST
    tuning = Tuning(rate, is_light=width < 32, frozen_stages=3, mosaic=True, dense_factor=2)
    return Extractor(
        _backbone("csp_darknet", width=width, units=units, depthwise=depthwise),
        Neck(".necks.pafpn:pafpn", {"units": units, "depthwise": depthwise}, maps=3),
        preprocessing=Preprocessing((0.0,), (1.0,)),
        head="yolox_head",
        mask_head="yolox_mask_head",
        stages=5,
        refuses=tuple(f"feature_extractor.{name}" for name in unused),
        tuning=replace(tuning, muon_factor=2.5, class_rate_factor=5) if depthwise else tuning,
        archive=Archive(*download, suffix=".onnx"),
        tuned_with={"activation": "SWISH", "scale": True, "center": True},
        weights_file=WeightsFile(
            ".onnx", Part(".weights.onnx_weights:read"), Part(".weights.onnx_weights:model_name")
        ),
    )


_YOLOX_HOST = "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0"
_YOLOX_FILES = {  # As several other projects state them.
    "nano": (3659407, "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d"),
    "tiny": (20219662, "427cc366d34e27ff7a03e2899b5e3671425c262ea2291f88bb942bc1cc70b0f7"),
    "s": (35858002, "c5c2d13e59ae883e6af3b45daea64af4833a4951c92d116ec270d9ddbe998063"),
    "m": (101259744, "21ff6cfdeb53b013bac2249599e55f00bff3cfdfdab37ed7a4620818c1d15b3f"),
    "l": (216746733, "7860ae79de6c89a3c1eb72ae9a2756c0ccfbe04b7791bb5880afabd97855a411"),
}
_LIGHT = Tuning(0.002, is_light=True)
_MOBILENET = {"stages": 5, "quantizes": True, "tuning": replace(_LIGHT, takes_config_style=True)}
EXTRACTORS = {
    "yolox_nano": _yolox("nano", 16, 1, 0.002, "25.8"),
    "yolox_tiny": _yolox("tiny", 24, 1, 0.001, "32.8"),
    "yolox_s": _yolox("s", 32, 1, 0.0005, "40.5"),
    "yolox_m": _yolox("m", 48, 2, 0.0005, "46.9"),
    "yolox_l": _yolox("l", 64, 3, 0.0005, "49.7"),
    "ssd_mobilenet_v1": _tf1(
        _backbone("mobilenet_v1"),
        _extra_layers("Conv2d_13_pointwise"),
        "MobilenetV1",
        **_MOBILENET,
    ),
    "ssd_mobilenet_v1_fpn": _tf1(
        _backbone("mobilenet_v1", narrow_if_depthwise=True),
        _fpn("Conv2d_", 8),
        "MobilenetV1",
        **_MOBILENET,
    ),
    "ssd_mobilenet_v1_ppn": _tf1(
        _backbone("mobilenet_v1"),
        Neck(".necks.ssd_necks:pooling_pyramid", equal_depths=True),
        "MobilenetV1",
        refuses=_DEPTHWISE,
        **_MOBILENET,
    ),
    "ssd_mobilenet_v2": _tf1(
        _backbone("mobilenet_v2", expanded=True),
        _extra_layers("layer_19"),
        "MobilenetV2",
        **_MOBILENET,
    ),
    "ssd_mobilenet_v2_fpn": _tf1(
        _backbone("mobilenet_v2", narrow_if_depthwise=True),
        _fpn("Conv2d_", 14),
        "MobilenetV2",
        **_MOBILENET,
    ),
    **{
        f"ssd_mobilenet_v3_{size}": _tf1(
            _backbone("mobilenet_v3", size=size),
            _extra_layers(stem),
            "MobilenetV3",
            stages=5,
            tuning=_LIGHT,
        )
        for size, stem in (("small", "layer_13"), ("large", "layer_17"))
    },
    **{
        f"ssd_mobiledet_{device.lower()}": _tf1(
            _backbone("mobiledet", device=device),
            _extra_layers("C5"),
            f"MobileDet{device}",
            quantizes=device != "CPU",
            tuning=_LIGHT,
        )
        for device in ("CPU", "DSP", "EdgeTPU", "GPU")
    },
    "ssd_inception_v2": _tf1(_backbone("inception_v2"), _extra_layers("InceptionV2/Mixed_5c"), ""),
    "ssd_inception_v3": _tf1(
        _backbone("inception_v3"),
        _extra_layers("InceptionV3/Mixed_7c", first_stride=8, depths=(512, 256, 128)),
        "",
    ),
    **{
        f"ssd_resnet{n}_v1_fpn": _tf1(
            _backbone("resnet", depth=n),
            _fpn("block", -1),
            f"resnet_v1_{n}",
            stages=5,
            preprocessing=_RESNET_INPUT,
            refuses=_PLAIN_LAYERS_ONLY,
            tuning=Tuning(follows_decay=False),
        )
        for n in _RESNET_DEPTHS
    },
    "faster_rcnn_inception_v2": _two_stage(_backbone("inception_v2", "two_stage")),
    **{
        f"faster_rcnn_resnet{n}": _two_stage(
            _backbone("resnet", "two_stage", depth=n), preprocessing=_RESNET_INPUT, strides=(8, 16)
        )
        for n in _RESNET_DEPTHS
    },
    "faster_rcnn_inception_resnet_v2": _two_stage(
        _backbone("inception_resnet_v2", "two_stage"), strides=(8, 16)
    ),
}
EXTRACTORS |= {
    "ssd_mobilenet_v1_keras": _as_tf2(EXTRACTORS["ssd_mobilenet_v1"]),
    "ssd_mobilenet_v1_fpn_keras": _as_tf2(EXTRACTORS["ssd_mobilenet_v1_fpn"]),
    "ssd_mobilenet_v2_keras": _as_tf2(EXTRACTORS["ssd_mobilenet_v2"]),
    "ssd_mobilenet_v2_fpn_keras": _as_tf2(
        EXTRACTORS["ssd_mobilenet_v2_fpn"], backbone=_backbone("mobilenet_v2")
    ),
    **{
        f"ssd_resnet{n}_v1_fpn_keras": _as_tf2(
            EXTRACTORS[f"ssd_resnet{n}_v1_fpn"],
            backbone=_backbone("resnet", "keras_features", depth=n),
            neck=_fpn("block", -1, depth=256),
            tuning=Tuning(),
        )
        for n in _RESNET_DEPTHS
    },
    **{
        f"ssd_efficientnet-b{n}_bifpn_keras": Extractor(
            _backbone("efficientnet", size=n),
            Neck(
                ".necks.ssd_necks:bifpn",
                requires=("feature_extractor.bifpn",),
                maps="bifpn",
                equal_depths=True,
            ),
            dialect=TF2,
            preprocessing=_IMAGENET_INPUT,
            refuses=_PLAIN_LAYERS_ONLY,
        )
        for n in range(8)
    },
    **{
        f"faster_rcnn_resnet{n}_keras": _two_stage(
            _backbone("resnet", "keras_two_stage", depth=n), TF2, preprocessing=_RESNET_INPUT
        )
        for n in _RESNET_DEPTHS
    },
}


class OneStageParts(NamedTuple):
    """The rows that an `ssd` block chooses."""

    anchors: Part
    head: Head
    assigner: Part
    losses: Losses


def chosen(block: Any, default: str = "") -> str:
    """Returns the name of the choice that a block makes."""
    return next(filter(None, (block.WhichOneof(o.name) for o in block.DESCRIPTOR.oneofs)), default)


def extractor(detector: Ssd | FasterRcnn) -> Extractor:
    return EXTRACTORS[detector.feature_extractor.type]


def weights_file(path: str) -> WeightsFile | None:
    """Returns the kind of published weights that a path's suffix stands for, if any."""
    kinds = filter(None, (row.weights_file for row in EXTRACTORS.values()))
    return next((one for one in kinds if path.lower().endswith(one.suffix)), None)


def head_name(ssd: Ssd) -> str:
    return chosen(ssd.box_predictor, extractor(ssd).head)


def one_stage_parts(ssd: Ssd) -> OneStageParts:
    head = HEADS[head_name(ssd)]
    return OneStageParts(
        ANCHORS[chosen(ssd.anchor_generator, head.anchors[0])],
        head,
        ASSIGNERS[chosen(ssd.matcher, head.assigners[0])],
        LOSSES[chosen(ssd.loss, head.losses[0])],
    )


def post_processing(ssd: Ssd) -> PostProcessing:
    """Returns a model's post_processing block, with its head's own score_converter if any."""
    block, own = PostProcessing(), HEADS[head_name(ssd)].score_converter
    block.CopyFrom(ssd.post_processing)
    block.score_converter = getattr(PostProcessing, own) if own else block.score_converter
    return block


def _head(ssd: Ssd) -> Head:
    """Returns SSD's head for a config whose own mistakes have yet to be reported."""
    is_known = ssd.feature_extractor.type in EXTRACTORS
    return HEADS.get(head_name(ssd) if is_known else "", _SSD_HEAD)


def _two_stage_title(model: FasterRcnn) -> str:
    if model.number_of_stages == 1:
        return "A region proposal network"
    if model.second_stage_box_predictor.HasField("rfcn_box_predictor"):
        return "R-FCN"
    return "Mask R-CNN" if model.number_of_stages == 3 else "Faster R-CNN"


def _limits(post_processing: str) -> dict[str, bool]:
    rule = f"{post_processing}.batch_non_max_suppression"
    return {f"{rule}.max_total_detections": False, f"{rule}.max_detections_per_class": True}


_CHECKS = "object_detection.config.checks.model_checks"
FAMILIES = {
    "ssd": Family(
        Part(".one_stage:OneStageModel"),
        Part(f"{_CHECKS}:one_stage_errors"),
        Part(f"{_CHECKS}:one_stage_warnings"),
        title=lambda ssd: _head(ssd).title,
        loss_tags=lambda ssd: LOSSES[chosen(ssd.loss, _head(ssd).losses[0])].tags,
        predicts_masks=lambda ssd: _head(ssd).masks is not None,
        anchor_field="anchor_generator",
        limits=lambda ssd: _limits("post_processing"),
        one_stage=True,
    ),
    "faster_rcnn": Family(
        Part(".faster_rcnn:FasterRcnn"),
        Part(f"{_CHECKS}:two_stage_errors"),
        Part(f"{_CHECKS}:two_stage_warnings"),
        title=_two_stage_title,
        loss_tags=lambda model: (*PROPOSAL_LOSSES, *BOX_LOSSES, MASK_LOSS)[
            : 2 * model.number_of_stages
        ],
        predicts_masks=lambda model: model.number_of_stages == 3,
        anchor_field="first_stage_anchor_generator",
        limits=lambda model: (
            {"first_stage_max_proposals": False}
            | (_limits("second_stage_post_processing") if model.number_of_stages > 1 else {})
        ),
        one_stage=False,
    ),
}


def family(model: DetectionModel) -> Family:
    return FAMILIES[chosen(model, "faster_rcnn")]
