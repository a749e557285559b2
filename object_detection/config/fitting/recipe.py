"""The choices that init makes for a model and a set: size, anchors, freezing and controls.

None of them depends on the run's length, so a run can end at any step and go on from there.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from object_detection.boxes import runners_up
from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.config import catalog
from object_detection.config.checks.ranges import MAX_SIDE
from object_detection.config.dialects import Dialect
from object_detection.config.fitting import anchor_fit, input_fit
from object_detection.config.parts import Tuning
from object_detection.config.pipeline import blocks, copy_of, detector, predicts_masks
from object_detection.protos import hyperparams_pb2, model_pb2, ssd_pb2
from object_detection.protos.image_resizer_pb2 import ImageResizer
from object_detection.protos.post_processing_pb2 import BatchNonMaxSuppression

_LEAST_EPOCHS, _LEAST_STEPS, _FROM_SCRATCH_FACTOR = 5, 600, 4
"""How long a run goes on in any case, and the factor on that without pretrained weights."""
_EVALUATION_INTERVAL = 60
_PASSES_PER_IMAGE = 0.28
"""Evaluating this many images for each one that is trained on takes about an eighth of the time."""
_LEAST_PASSES, _MEGAPIXELS_PER_PASS, _MASKS_FACTOR = 64, 3, 2
_FROM_SCRATCH_RATE = 0.004
_CAREFUL_RATE = 0.0001
"""Without batch norm to correct them, most backbones bear only small steps."""
_MANY_OBJECTS = 4
"""With this many objects a photo, a batch's gradient is steady enough for bolder training."""
_MISTAKES = 0.002
"""Up to this fraction of boxes on another class's box are taken for slips, and no custom."""
USUAL_LIMIT = 100
_DETECTION_LIMITS = {
    "max_detections_per_class": 1,
    "max_total_detections": 1,
    "first_stage_max_proposals": 3,
}


@dataclass(frozen=True)
class DataFacts:
    """What a config must know about the records."""

    train: str
    test: str
    label_map: str
    classes: dict[int, str]
    images: int
    boxes: Array
    """[N, 7], as anchor_fit takes it."""
    most_objects: int = 0
    """The most objects in one photo, of any split."""
    masks: bool = False
    """Whether the records have masks."""
    by_image: Sequence[Array] = ()
    """The same boxes, image by image."""


@dataclass(frozen=True)
class StartingWeights:
    """The weights that a run fine-tunes."""

    path: str
    kind: str = "detection"
    """The fine_tune_checkpoint_type."""
    has_all_statistics: bool = True
    """Whether they hold the statistics of every batch norm layer in the model."""
    resizer: ImageResizer | None = None
    """The input and the tiles of the earlier round that trained them, if one did."""


@dataclass(frozen=True)
class InitOptions:
    """The flags of `init` that shape the config. None leaves a choice to the recipe."""

    steps: int | None = None
    minutes: float | None = None
    size: int | None = None
    tile: int | None = None
    masks: bool | None = None

    def reads_masks(self, model: model_pb2.DetectionModel) -> bool | None:
        """Whether the records must have masks, or None if the labels decide that."""
        return self.masks if catalog.extractor(detector(model)).mask_head else predicts_masks(model)

    def check(self, model: model_pb2.DetectionModel) -> None:
        """Refuses what the flags of init cannot be, for this model."""
        limits = {"steps": (1, 2**32 - 1), "minutes": (0.1, 10**6), "size": (64, MAX_SIDE)}
        limits |= {"tile": (64, MAX_SIDE)} if self.tile else {}
        for flag, (least, most) in limits.items():
            value = getattr(self, flag)
            kinds = (int, float) if flag == "minutes" else int
            if value is not None and not (isinstance(value, kinds) and least <= value <= most):
                number = "a number" if flag == "minutes" else "a whole number"
                raise InputError(
                    f"--{flag} cannot be {value!r}. Write {number} from {least} to {most}."
                )
        if self.masks not in (None, self.reads_masks(model)):
            raise InputError(
                f"This model {'has no' if self.masks else 'always has'} masks. Leave out "
                f"--{'masks' if self.masks else 'nomasks'}, or choose the default model."
            )
        if self.size and not anchor_fit.has_anchors(model) and self.size % input_fit.MULTIPLE:
            below = self.size - self.size % input_fit.MULTIPLE
            raise InputError(
                f"--size must be a multiple of {input_fit.MULTIPLE} for this model. Write {below} "
                f"or {below + input_fit.MULTIPLE}."
            )


@dataclass
class Recipe:
    """A fitted model, and how to train it."""

    model: model_pb2.DetectionModel
    batch_size: int
    rate: float
    """Adam's peak learning rate."""
    detection_limit: int
    tuning: Tuning
    min_steps: int
    evaluation_interval: int
    evaluation_images: int
    """The most test images that one evaluation during training takes."""
    notes: list[str] = field(default_factory=list)
    """The reasons for what was changed in the model."""


def _set_batch_norm(ssd: ssd_pb2.Ssd, tuning: Tuning, weights: StartingWeights | None) -> None:
    """Makes batch norm's statistics follow the new photos quickly, or else freezes them.

    With the zoo's decay, they would lag for thousands of steps.
    """
    extractor = ssd.feature_extractor
    params = extractor.conv_hyperparams
    if (
        tuning.takes_config_style
        and params.activation == params.RELU_6
        and params.batch_norm.scale
        and abs(params.batch_norm.epsilon - 0.001) < 1e-6
    ):
        extractor.override_base_feature_extractor_hyperparams = True
    has_own_style = catalog.extractor(ssd).dialect != Dialect()
    is_styled = extractor.override_base_feature_extractor_hyperparams or not has_own_style
    can_freeze = weights is not None and weights.has_all_statistics
    ssd.freeze_batchnorm = can_freeze and not (is_styled and tuning.follows_decay)
    for _, block in blocks(ssd):
        if isinstance(block, hyperparams_pb2.BatchNorm):
            block.decay, block.train = 0.9, not ssd.freeze_batchnorm


def _set_mask_head(model: model_pb2.DetectionModel, has_masks: bool) -> list[str]:
    """Adds or removes the head for masks, where a model has the choice. Returns a note."""
    head = catalog.extractor(detector(model)).mask_head
    if head and has_masks:
        getattr(model.ssd.box_predictor, head).SetInParent()
        return ["Every object has a mask, so the model learns masks. --nomasks gives boxes alone."]
    if head and predicts_masks(model):
        model.ssd.ClearField("box_predictor")
        return ["The starting weights have masks, and this model learns boxes alone."]
    return []


def _has_two_classes_on_an_object(boxes: Sequence[Array], overlap: float) -> bool:
    """Whether more than a few of the photos' [N, 7] boxes overlap one of another class."""
    doubles = sum(runners_up.find(one[:, 1:5], one[:, 0], overlap).sum() for one in boxes)
    return bool(doubles > _MISTAKES * sum(map(len, boxes)))


def _set_one_class_per_object(model: model_pb2.DetectionModel, data: DataFacts) -> None:
    for _, rule in blocks(model) if len(data.classes) > 1 else ():
        if isinstance(rule, BatchNonMaxSuppression):
            has_two = _has_two_classes_on_an_object(data.by_image, rule.iou_threshold)
            fits = rule.max_total_detections <= runners_up.MOST_COMPARED
            rule.one_class_per_object = fits and not has_two


def _limit_detections(model: model_pb2.DetectionModel, most_objects: int) -> int:
    """Raises the model's limits on the boxes of one image, and returns the limit."""
    # Some of a photo's best detections are wrong, so the limit lies well above its objects.
    limit = max(50 * int(np.ceil(1.5 * most_objects / 50)), USUAL_LIMIT)
    for _, block in blocks(model) if limit > USUAL_LIMIT else ():
        for name, factor in _DETECTION_LIMITS.items():
            if hasattr(block, name) and getattr(block, name) < factor * limit:
                setattr(block, name, factor * limit)
    return limit


def _fit_input(
    model: model_pb2.DetectionModel, boxes: Array, options: InitOptions
) -> tuple[model_pb2.DetectionModel, list[str]]:
    """Returns the model with its input, tiles and anchors fitted to the boxes, and the reasons.

    A model with anchors keeps its input's shape, since its weights know their anchors by it.
    """
    resizer = detector(model).image_resizer
    if options.size:
        input_fit.set_size(resizer, options.size)
    notes = [input_fit.fit_tiles(resizer, boxes, options.tile)]
    boxes = input_fit.in_tiles(boxes, resizer.tiling.size)
    if anchor_fit.has_anchors(model):
        model, note = anchor_fit.fitted(model, boxes, may_grow=not options.size)
        notes.append(note)
    elif not resizer.tiling.size:
        notes.append(input_fit.fit_shape(resizer, boxes, options.size))
    elif not options.size:
        input_fit.set_size(resizer, input_fit.rounded(input_fit.usual_side(resizer)))
    return model, list(filter(None, notes))


def _keep_input(
    model: model_pb2.DetectionModel, earlier: ImageResizer, boxes: Array, options: InitOptions
) -> list[str]:
    """Gives the model an earlier round's input and tiles, but for what a flag changes."""
    resizer = detector(model).image_resizer
    resizer.CopyFrom(earlier)
    notes = ["The input stays as it was, since the weights have learnt objects at that scale."]
    if options.size:
        input_fit.scale_to(resizer, options.size)
    if options.tile is not None:
        notes = [input_fit.fit_tiles(resizer, boxes, options.tile)]
    return [] if options.size else list(filter(None, notes))


def _evaluation(resizer: ImageResizer, data: DataFacts, batch_size: int) -> tuple[int, int]:
    """Returns the steps between evaluations, and how many test photos fit between them."""
    photos = data.boxes[:, 5:]
    decoding = photos.prod(axis=1) / 1e6 / _MEGAPIXELS_PER_PASS
    passes = float(np.mean(input_fit.passes(resizer, photos) + np.maximum(decoding - 0.2, 0)))
    passes *= _MASKS_FACTOR if data.masks else 1
    per_step = _PASSES_PER_IMAGE * batch_size
    interval = max(_EVALUATION_INTERVAL, 10 * math.ceil(max(passes, _LEAST_PASSES) / per_step / 10))
    return interval, int(interval * per_step / passes)


def choose(
    model: model_pb2.DetectionModel,
    weights: StartingWeights | None,
    data: DataFacts,
    options: InitOptions,
) -> Recipe:
    """Returns the recipe. Without `weights`, it trains from scratch."""
    model = copy_of(model)
    if weights and weights.resizer:
        notes = _keep_input(model, weights.resizer, data.boxes, options)
    else:
        model, notes = _fit_input(model, data.boxes, options)
    config = detector(model)
    config.num_classes = max(data.classes)
    notes += _set_mask_head(model, data.masks)
    tuning = catalog.extractor(config).tuning
    is_dense = len(data.boxes) >= _MANY_OBJECTS * data.images
    batch_size, rate = 1, _CAREFUL_RATE  # A two-stage model's batch norm is frozen.
    if isinstance(config, ssd_pb2.Ssd):
        _set_batch_norm(config, tuning, weights)
        is_small = tuning.is_light or input_fit.usual_side(config.image_resizer) <= 320
        batch_size = 8 if is_small else 4
        if not config.freeze_batchnorm:
            tuned = tuning.rate * (tuning.dense_factor if is_dense else 1)
            rate = tuned if weights else _FROM_SCRATCH_RATE
        config.feature_extractor.ClearField("frozen_stages")
        if weights and weights.has_all_statistics and tuning.frozen_stages:
            config.feature_extractor.frozen_stages = tuning.frozen_stages
    least = max(_LEAST_STEPS, int(round(_LEAST_EPOCHS * data.images / batch_size, -2)))
    limit = _limit_detections(model, data.most_objects)
    _set_one_class_per_object(model, data)
    return Recipe(
        model,
        batch_size,
        rate,
        limit,
        tuning if weights else replace(tuning, muon_factor=0, class_rate_factor=1),
        least * (1 if weights else _FROM_SCRATCH_FACTOR),
        *_evaluation(config.image_resizer, data, batch_size),
        notes=[*notes, *input_fit.thin_boxes(config.image_resizer, data.boxes, data.classes)],
    )
