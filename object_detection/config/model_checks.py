"""Checks that the parts of the model block fit together."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from typing import Any

from object_detection.config.catalog import BACKBONES, is_tf2, pyramid_of
from object_detection.config.pipeline import Pipeline, blocks, changed_fields, oneof
from object_detection.errors import Findings, suggestion
from object_detection.protos import faster_rcnn_pb2, hyperparams_pb2, ssd_pb2

Problems = Iterator[tuple[str, str]]
"""Each is a field's key, relative to the block under test, and what is wrong with the field."""
_RELU_6 = hyperparams_pb2.Hyperparams.RELU_6


def missing(block: Any, *keys: str) -> Problems:
    """Yields the keys that are not written. A block with a choice in it must make the choice."""
    for key in keys:
        *outer, name = key.split(".")
        owner = block
        for step in outer:
            owner = getattr(owner, step)
        kind = owner.DESCRIPTOR.fields_by_name[name].message_type
        is_choice = kind and kind.oneofs and kind.fields[0].containing_oneof
        if is_choice and not oneof(getattr(owner, name))[0]:
            options = ", ".join(field.name for field in kind.oneofs[0].fields)
            yield key, f"{name} is missing or empty. Write {name} {{ ... }} with one of: {options}."
        elif name not in {field.name for field, _ in changed_fields(owner)}:
            yield key, f"{name} is missing. Add it; the files in configs/ show how."


def _only(block: Any, name: str, *allowed: str) -> Problems:
    choice = oneof(getattr(block, name))[0]
    if choice and choice not in allowed:
        yield f"{name}.{choice}", f"{choice} does not fit this model. Use {' or '.join(allowed)}."


def _ssd(ssd: ssd_pb2.Ssd) -> Problems:
    yield from missing(ssd, "box_coder", "matcher", "similarity_calculator", "box_predictor")
    yield from missing(ssd, "anchor_generator", "feature_extractor.conv_hyperparams")
    yield from missing(ssd, "loss.localization_loss", "loss.classification_loss")
    yield from _only(ssd, "anchor_generator", "ssd_anchor_generator", "multiscale_anchor_generator")
    heads = ("convolutional_box_predictor", "weight_shared_convolutional_box_predictor")
    yield from _only(ssd, "box_predictor", *heads)
    extractor, (head_name, head) = ssd.feature_extractor, oneof(ssd.box_predictor)
    for name in BACKBONES[extractor.type].refuses:
        if getattr(extractor, name):
            yield f"feature_extractor.{name}", f"{extractor.type} cannot do {name}. Remove it."
    pyramid = pyramid_of(extractor.type)
    if pyramid == "bifpn":
        yield from missing(ssd, "feature_extractor.bifpn")
    if extractor.num_layers > 6 and not extractor.type.endswith("_ppn"):
        yield "feature_extractor.num_layers", "num_layers is out of range. Make it from 1 to 6."
    levels = extractor.bifpn if pyramid == "bifpn" else extractor.fpn
    maps = levels.max_level - levels.min_level + 1 if pyramid else extractor.num_layers
    yield from _ssd_anchors(ssd, maps)
    if head_name == heads[1]:
        key = f"box_predictor.{head_name}"
        if head.num_layers_before_predictor and not head.depth:
            yield key, "the towers have no channels. Write a depth, such as 256."
        if not (pyramid or extractor.type.endswith("_ppn")):
            yield key, f"a shared head needs an _fpn or _ppn feature extractor. Use {heads[0]}."
    has_background = ssd.add_background_class or not ssd.encode_background_as_zeros
    if not has_background and ssd.loss.classification_loss.HasField("weighted_softmax"):
        yield "add_background_class", "softmax needs a background class. Remove this field."


def _ssd_anchors(ssd: ssd_pb2.Ssd, maps: int) -> Problems:
    name, anchors = oneof(ssd.anchor_generator)
    key = f"anchor_generator.{name}"
    if name == "multiscale_anchor_generator":
        layers = anchors.max_level - anchors.min_level + 1
    elif name == "ssd_anchor_generator":
        layers = len(anchors.scales) or anchors.num_layers
        for kind in ("stride", "offset"):
            lengths = {len(getattr(anchors, f"{side}_{kind}")) for side in ("height", "width")}
            if lengths not in ({0}, {layers}):
                yield key, f"write height_{kind} and width_{kind} {layers} times each, or never."
        shared = ssd.box_predictor.HasField("weight_shared_convolutional_box_predictor")
        if shared and anchors.reduce_boxes_in_lowest_layer:
            yield key, "a shared head needs reduce_boxes_in_lowest_layer: false. Write that."
    else:
        return
    if layers != maps:
        yield key, f"anchors are for {layers} feature maps, but there are {maps}. Make them agree."


def _faster_rcnn(model: faster_rcnn_pb2.FasterRcnn) -> Problems:
    yield from missing(model, "first_stage_anchor_generator")
    yield from _only(model, "first_stage_anchor_generator", "grid_anchor_generator")
    heads = ("mask_rcnn_box_predictor", "rfcn_box_predictor")
    yield from _only(model, "second_stage_box_predictor", *heads)
    extractor = model.feature_extractor
    strides = BACKBONES[extractor.type].strides
    if extractor.first_stage_features_stride not in strides:
        yield (
            "feature_extractor.first_stage_features_stride",
            f"{extractor.type} has no such stride. Use {' or '.join(map(str, strides))}.",
        )
    if oneof(model.image_resizer)[1] and getattr(
        oneof(model.image_resizer)[1], "convert_to_grayscale", False
    ):
        yield "image_resizer", "convert_to_grayscale is for ssd. Use the rgb_to_gray augmentation."
    if model.number_of_stages == 1:
        return
    yield from missing(model, "second_stage_box_predictor")
    name, head = oneof(model.second_stage_box_predictor)
    key = f"second_stage_box_predictor.{name}"
    if name == "rfcn_box_predictor" and is_tf2(extractor.type):
        yield key, f"R-FCN is for TF1's types. Write {extractor.type.removesuffix('_keras')}."
    elif name == "rfcn_box_predictor":
        if head.crop_height % max(head.num_spatial_bins_height, 1) or head.crop_width % max(
            head.num_spatial_bins_width, 1
        ):
            yield key, "the crop does not divide into the bins. Make it a multiple of their number."
    else:
        yield from missing(model, "initial_crop_size", "maxpool_kernel_size", "maxpool_stride")
        if model.maxpool_kernel_size > model.initial_crop_size > 0:
            yield "maxpool_kernel_size", "the pool is larger than initial_crop_size. Lower it."
    masks = model.second_stage_box_predictor.mask_rcnn_box_predictor.predict_instance_masks
    if masks != (model.number_of_stages == 3):
        yield (
            f"{key}.predict_instance_masks" if masks else "number_of_stages",
            "masks need both number_of_stages: 3 and, in mask_rcnn_box_predictor, "
            "predict_instance_masks: true. Write both, or remove both.",
        )


def _ssd_slips(ssd: ssd_pb2.Ssd) -> Problems:
    """Yields what TF1 accepts, but does not act on as its writer probably expects."""
    extractor = ssd.feature_extractor
    changed = {field.name for field, _ in changed_fields(extractor)}
    for unused in changed & {"num_layers", "fpn", "bifpn"} - {
        pyramid_of(extractor.type) or "num_layers"
    }:
        yield f"feature_extractor.{unused}", f"{extractor.type} has no {unused}. Remove it."
    if not (ssd.add_background_class or ssd.encode_background_as_zeros):
        yield (
            "add_background_class",
            "as in the old trainers, the first class now learns to be the background. If it is a "
            "real class, write encode_background_as_zeros: true.",
        )
    if is_tf2(extractor.type):
        if "resnet" in extractor.type and extractor.fpn.additional_layer_depth != 256:
            yield (
                "feature_extractor.fpn.additional_layer_depth",
                "as in TF2, a ResNet's pyramid has 256 channels whatever this says. Remove it.",
            )
        return
    towers = ssd.box_predictor.weight_shared_convolutional_box_predictor
    if towers.num_layers_before_predictor and towers.conv_hyperparams.activation != _RELU_6:
        yield (
            "box_predictor.weight_shared_convolutional_box_predictor.conv_hyperparams.activation",
            "as in TF1, this head's towers use RELU_6 whatever activation says. Only a model that "
            "version 0.1 of this trainer started keeps the activation that it learnt with.",
        )
    norms = (key for key, one in blocks(ssd) if key.endswith(".batch_norm.") and one.train)
    if ssd.freeze_batchnorm and (key := next(norms, "")):
        yield (
            key + "train",
            "as in TF1, freeze_batchnorm leaves the layers that take conv_hyperparams training. "
            "To freeze them too, write train: false in each batch_norm.",
        )


def _faster_rcnn_slips(model: faster_rcnn_pb2.FasterRcnn) -> Problems:
    dense = model.second_stage_box_predictor.mask_rcnn_box_predictor.fc_hyperparams
    penalty = oneof(dense.regularizer)[1]
    if is_tf2(model.feature_extractor.type) and ((penalty and penalty.weight) or oneof(dense)[0]):
        yield (
            "second_stage_box_predictor.mask_rcnn_box_predictor.fc_hyperparams",
            "as in TF2, this model's last layers have no regularizer or batch norm. Remove them.",
        )
    if model.hard_example_miner.max_negatives_per_positive:
        yield (
            "hard_example_miner.max_negatives_per_positive",
            "as in TF1, this limit is for ssd, and has no effect here. Remove it.",
        )


def _quantization(detector: Any) -> Iterator[str]:
    advice = (
        "Remove graph_rewriter, train as usual, and quantize with `object-detection export "
        "--tflite=uint8`."
    )
    if not BACKBONES[detector.feature_extractor.type].quantizes:
        types = ", ".join(name for name, entry in BACKBONES.items() if entry.quantizes)
        yield f"quantization-aware training is only for {types}. {advice}"
    styles = (one for _, one in blocks(detector) if isinstance(one, hyperparams_pb2.Hyperparams))
    if any(one.activation == one.SWISH for one in styles):
        yield "quantization-aware training cannot round SWISH. Write RELU_6 in its place."


def check_type(pipeline: Pipeline, findings: Findings) -> None:
    family, detector = oneof(pipeline.message.model)
    if not family:
        return
    name = detector.feature_extractor.type
    ours = [known for known in BACKBONES if known.startswith(family)]
    if name in ours:
        return
    is_misspelt = difflib.get_close_matches(name, ours, cutoff=0.96)
    if (is_tf2(name) and not is_misspelt) or any(
        word in name for word in ("nas", "mobilenet_edgetpu", "embedded", "spaghetti")
    ):
        text = f"the model {name} is not supported."
    else:
        text = f'unknown {family} model "{name}".{suggestion(name, ours)}'
    findings.error(
        pipeline.place(f"model.{family}.feature_extractor.type"),
        f"{text} The models are: {', '.join(BACKBONES)}.",
    )


def check(pipeline: Pipeline, findings: Findings) -> None:
    for key, text in missing(pipeline.message, "model"):
        findings.error(pipeline.place(key), text)
    family, detector = oneof(pipeline.message.model)
    if not family or detector.feature_extractor.type not in BACKBONES:
        return
    if not detector.feature_extractor.type.startswith(family):
        return
    parts = _ssd(detector) if family == "ssd" else _faster_rcnn(detector)
    for key, text in (*missing(detector, "num_classes", "image_resizer"), *parts):
        findings.error(pipeline.place(f"model.{family}.{key}"), text)
    for key, text in _ssd_slips(detector) if family == "ssd" else _faster_rcnn_slips(detector):
        findings.warn(pipeline.place(f"model.{family}.{key}"), text)
    if pipeline.message.graph_rewriter.HasField("quantization"):
        for text in _quantization(detector):
            findings.error(pipeline.place("graph_rewriter"), text)
    kind = detector.feature_extractor.type
    grey = getattr(oneof(detector.image_resizer)[1], "convert_to_grayscale", False)
    if grey and family == "ssd" and kind.startswith(("ssd_resnet", "ssd_efficientnet")):
        findings.error(
            pipeline.place("model.ssd.image_resizer"),
            f"{kind} needs three channels. Remove convert_to_grayscale.",
        )
