"""Checks that the parts of the model block fit together."""

from __future__ import annotations

import difflib
import operator
from collections.abc import Iterator
from typing import Any

from object_detection.common.errors import Findings, suggestion
from object_detection.config import catalog
from object_detection.config.catalog import EXTRACTORS
from object_detection.config.pipeline import Pipeline, blocks, changed_fields, oneof
from object_detection.protos import faster_rcnn_pb2, hyperparams_pb2, ssd_pb2

Problems = Iterator[tuple[str, str]]
"""Pairs of a field's key, relative to the block under test, and what is wrong with the field."""
LEAST_TILE = 32
_SHARED_HEAD = "weight_shared_convolutional_box_predictor"
_RELU_6 = hyperparams_pb2.Hyperparams.RELU_6


def _owner(block: Any, key: str) -> tuple[Any, str]:
    outer, _, name = key.rpartition(".")
    return operator.attrgetter(outer)(block) if outer else block, name


def _is_written(block: Any, key: str) -> bool:
    owner, name = _owner(block, key)
    return name in {field.name for field, _ in changed_fields(owner)}


def missing(block: Any, *keys: str) -> Problems:
    """Yields the keys that are not written. A block with a choice in it must make the choice."""
    for key in keys:
        owner, name = _owner(block, key)
        kind = owner.DESCRIPTOR.fields_by_name[name].message_type
        is_choice = kind and kind.oneofs and kind.fields[0].containing_oneof
        if is_choice and not oneof(getattr(owner, name))[0]:
            options = ", ".join(field.name for field in kind.oneofs[0].fields)
            yield key, f"{name} is missing or empty. Write {name} {{ ... }} with one of: {options}."
        elif not _is_written(block, key):
            yield key, f"{name} is missing. Add it; the files in configs/ show how."


def _only(block: Any, name: str, *allowed: str) -> Problems:
    choices = getattr(block, name)
    if (choice := catalog.chosen(choices)) and choice not in allowed:
        others = " or ".join(one for one in allowed if hasattr(choices, one))
        fix = f"Use {others}." if others else f"Remove {name}."
        yield f"{name}.{choice}", f"{choice} does not fit this model. {fix}"


def _misfits(ssd: ssd_pb2.Ssd) -> Problems:
    """Yields the choices of parts that cannot be put together."""
    row = catalog.extractor(ssd)
    heads = [name for name, one in catalog.HEADS.items() if not one.masks or name == row.mask_head]
    if not row.head:
        yield from missing(ssd, "box_predictor")
    yield from _only(ssd, "box_predictor", *heads)
    if head := catalog.HEADS.get(catalog.head_name(ssd)):
        yield from _only(ssd, "anchor_generator", *head.anchors)
        yield from _only(ssd, "matcher", *head.assigners)
        yield from _only(ssd, "loss", *head.losses)


def one_stage_errors(ssd: ssd_pb2.Ssd) -> Problems:
    if misfits := list(_misfits(ssd)):
        yield from misfits
        return
    row, extractor, parts = (
        catalog.extractor(ssd),
        ssd.feature_extractor,
        catalog.one_stage_parts(ssd),
    )
    every, neck = [row.backbone, *filter(None, [row.neck]), *parts], row.neck
    yield from missing(ssd, *dict.fromkeys(key for part in every for key in part.requires))
    for key in dict.fromkeys((*row.refuses, *(key for part in every for key in part.refuses))):
        if _is_written(ssd, key):
            yield key, f"{extractor.type} cannot do {key.rpartition('.')[2]}. Remove it."
    if extractor.frozen_stages > row.stages:
        fix = f"Make it from 0 to {row.stages}" if row.stages else "Use freeze_variables"
        yield "feature_extractor.frozen_stages", f"{extractor.type} cannot freeze these. {fix}."
    if neck and neck.most_layers and extractor.num_layers > neck.most_layers:
        text = f"num_layers is out of range. Make it from 1 to {neck.most_layers}."
        yield "feature_extractor.num_layers", text
    if neck:
        maps: Any = getattr(extractor, neck.maps) if isinstance(neck.maps, str) else neck.maps
        count = maps if isinstance(maps, int) else maps.max_level - maps.min_level + 1
        yield from _ssd_anchors(ssd, count)
    if ssd.box_predictor.HasField(_SHARED_HEAD):
        key, head = f"box_predictor.{_SHARED_HEAD}", getattr(ssd.box_predictor, _SHARED_HEAD)
        if head.num_layers_before_predictor and not head.depth:
            yield key, "the towers have no channels. Write a depth, such as 256."
        if not (neck and neck.equal_depths):
            fix = "Use convolutional_box_predictor."
            yield key, f"a shared head needs an _fpn or _ppn feature extractor. {fix}"
    own, written = parts.head.score_converter, ssd.post_processing
    if written.HasField("score_converter") and catalog.post_processing(ssd) != written:
        text = f"{parts.head.title} learns its scores as {own}. Write that, or remove this field."
        yield "post_processing.score_converter", text
    has_background = ssd.add_background_class or not ssd.encode_background_as_zeros
    if not has_background and ssd.loss.classification_loss.HasField("weighted_softmax"):
        yield "add_background_class", "softmax needs a background class. Remove this field."
    if row.preprocessing.needs_colour and _is_grey(ssd):
        text = f"{extractor.type} needs three channels. Remove convert_to_grayscale."
        yield "image_resizer", text


def _tiling(pipeline: Pipeline) -> Problems:
    tiling, key = pipeline.detector.image_resizer.tiling, "image_resizer.tiling"
    if 0 < tiling.size < LEAST_TILE:
        yield f"{key}.size", f"a tile is too small. Make size {LEAST_TILE} or more, or 0 for none."
    elif 0 < tiling.size < 2 * tiling.overlap:
        yield f"{key}.overlap", f"overlap is over half a tile. Make it at most {tiling.size // 2}."


def _is_grey(detector: Any) -> bool:
    return getattr(oneof(detector.image_resizer)[1], "convert_to_grayscale", False)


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
        if ssd.box_predictor.HasField(_SHARED_HEAD) and anchors.reduce_boxes_in_lowest_layer:
            yield key, "a shared head needs reduce_boxes_in_lowest_layer: false. Write that."
    else:
        return
    if layers != maps:
        yield key, f"anchors are for {layers} feature maps, but there are {maps}. Make them agree."


def two_stage_errors(model: faster_rcnn_pb2.FasterRcnn) -> Problems:
    yield from missing(model, "first_stage_anchor_generator")
    yield from _only(model, "first_stage_anchor_generator", "grid_anchor_generator")
    heads = ("mask_rcnn_box_predictor", "rfcn_box_predictor")
    yield from _only(model, "second_stage_box_predictor", *heads)
    extractor = model.feature_extractor
    strides = catalog.extractor(model).strides
    if extractor.first_stage_features_stride not in strides:
        yield (
            "feature_extractor.first_stage_features_stride",
            f"{extractor.type} has no such stride. Use {' or '.join(map(str, strides))}.",
        )
    if _is_grey(model):
        yield "image_resizer", "convert_to_grayscale is for ssd. Use the rgb_to_gray augmentation."
    if model.number_of_stages == 1:
        return
    yield from missing(model, "second_stage_box_predictor")
    name, head = oneof(model.second_stage_box_predictor)
    key = f"second_stage_box_predictor.{name}"
    if name == "rfcn_box_predictor" and catalog.extractor(model).dialect.object_keys:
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


def one_stage_warnings(ssd: ssd_pb2.Ssd) -> Problems:
    """Yields what TF1 accepts, but does not act on as its writer probably expects."""
    row, extractor = catalog.extractor(ssd), ssd.feature_extractor
    for unused in {"num_layers", "fpn", "bifpn"} - {row.neck and row.neck.maps}:
        if _is_written(extractor, unused):
            yield f"feature_extractor.{unused}", f"{extractor.type} has no {unused}. Remove it."
    head = catalog.HEADS.get(catalog.head_name(ssd))
    if (
        head
        and head.background
        and not (ssd.add_background_class or ssd.encode_background_as_zeros)
    ):
        yield (
            "add_background_class",
            "as in the old trainers, the first class now learns to be the background. If it is a "
            "real class, write encode_background_as_zeros: true.",
        )
    depth = row.neck and row.neck.maps == "fpn" and row.neck.options.get("depth")
    if depth and extractor.fpn.additional_layer_depth != depth:
        yield (
            "feature_extractor.fpn.additional_layer_depth",
            f"as in TF2, a ResNet's pyramid has {depth} channels whatever this says. Remove it.",
        )
    towers = ssd.box_predictor.weight_shared_convolutional_box_predictor
    is_other = towers.num_layers_before_predictor and towers.conv_hyperparams.activation != _RELU_6
    if row.dialect.relu6_towers and is_other:
        yield (
            "box_predictor.weight_shared_convolutional_box_predictor.conv_hyperparams.activation",
            "as in TF1, this head's towers use RELU_6 whatever activation says.",
        )
    norms = (key for key, one in blocks(ssd) if key.endswith(".batch_norm.") and one.train)
    if row.dialect.train_overrides_freeze and ssd.freeze_batchnorm and (key := next(norms, "")):
        yield (
            key + "train",
            "as in TF1, freeze_batchnorm leaves the layers that take conv_hyperparams training. "
            "To freeze them too, write train: false in each batch_norm.",
        )


def two_stage_warnings(model: faster_rcnn_pb2.FasterRcnn) -> Problems:
    dense = model.second_stage_box_predictor.mask_rcnn_box_predictor.fc_hyperparams
    penalty = oneof(dense.regularizer)[1]
    is_unstyled = catalog.extractor(model).dialect.unstyled_box_classifier
    if is_unstyled and ((penalty and penalty.weight) or oneof(dense)[0]):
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
    if not catalog.extractor(detector).quantizes:
        types = ", ".join(name for name, entry in EXTRACTORS.items() if entry.quantizes)
        yield f"quantization-aware training is only for {types}. {advice}"
    styles = (one for _, one in blocks(detector) if isinstance(one, hyperparams_pb2.Hyperparams))
    if any(one.activation == one.SWISH for one in styles):
        yield "quantization-aware training cannot round SWISH. Write RELU_6 in its place."


def check_type(pipeline: Pipeline, findings: Findings) -> None:
    family, detector = oneof(pipeline.message.model)
    if not family:
        return
    name = detector.feature_extractor.type
    ours = [known for known, row in EXTRACTORS.items() if row.family == family]
    if name in ours:
        return
    is_misspelt = difflib.get_close_matches(name, ours, cutoff=0.96)
    if name in EXTRACTORS:
        text = f"{name} is a type of {EXTRACTORS[name].family}, and this block is {family}."
    elif (name.endswith("_keras") and not is_misspelt) or any(
        word in name for word in ("nas", "mobilenet_edgetpu", "embedded", "spaghetti")
    ):
        text = f"the model {name} is not supported."
    else:
        text = f'unknown {family} model "{name}".{suggestion(name, ours)}'
    findings.error(
        pipeline.place(f"model.{family}.feature_extractor.type"),
        f"{text} The models are: {', '.join(ours)}.",
    )


def check(pipeline: Pipeline, findings: Findings) -> None:
    for key, text in missing(pipeline.message, "model"):
        findings.error(pipeline.place(key), text)
    family, detector = oneof(pipeline.message.model)
    row = EXTRACTORS.get(detector.feature_extractor.type) if family else None
    if not row or row.family != family:
        return
    errors, warnings = catalog.FAMILIES[family].errors, catalog.FAMILIES[family].warnings
    common = (*missing(detector, "num_classes", "image_resizer"), *_tiling(pipeline))
    for key, text in (*common, *errors.load()(detector)):
        findings.error(pipeline.place(f"model.{family}.{key}"), text)
    for key, text in warnings.load()(detector):
        findings.warn(pipeline.place(f"model.{family}.{key}"), text)
    if pipeline.message.graph_rewriter.HasField("quantization"):
        for text in _quantization(detector):
            findings.error(pipeline.place("graph_rewriter"), text)
