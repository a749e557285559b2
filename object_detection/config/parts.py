"""The kinds of row in catalog.py. A row names its code, so checks need no TensorFlow."""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from object_detection.config.dialects import Dialect


@dataclass(frozen=True)
class Part:
    """A function that builds one part of a model, with what it asks of the config."""

    path: str
    """`module:function`. A leading dot stands for object_detection.architectures."""
    options: Mapping[str, object] = field(default_factory=dict)
    """The function's keyword arguments."""
    _: KW_ONLY
    requires: tuple[str, ...] = ()
    """Keys under the family's block that must be written."""
    refuses: tuple[str, ...] = ()
    """Keys under the family's block that the part cannot obey."""

    def load(self) -> Callable[..., Any]:
        package = "object_detection.architectures" if self.path.startswith(".") else ""
        return functools.partial(pkgutil.resolve_name(package + self.path), **self.options)


@dataclass(frozen=True, kw_only=True)
class Neck(Part):
    """The layers between a backbone and a head."""

    maps: str | int = "num_layers"
    """The number of feature maps, or the field of the feature extractor that sets it."""
    most_layers: int | None = None
    """The limit on num_layers."""
    equal_depths: bool = False
    """Whether all maps have the same channels, as a weight-shared head needs."""


@dataclass(frozen=True, kw_only=True)
class Head(Part):
    """A one-stage model's output layers, with the parts that suit them, the default first."""

    anchors: tuple[str, ...]
    assigners: tuple[str, ...]
    losses: tuple[str, ...]
    title: str = "SSD"
    """The name of a model with this head, for messages."""
    background: bool = True
    """Whether the class output can have a column for the background."""
    score_converter: str = ""
    """The only score_converter that suits its loss, if just one does. It is then the default."""
    masks: Part | None = None
    """The function that gives detections their masks, if the head predicts any."""


@dataclass(frozen=True, kw_only=True)
class Losses(Part):
    """What a one-stage model minimizes."""

    tags: tuple[str, ...]
    """The TensorBoard tags of the losses that the function returns, in their order."""


@dataclass(frozen=True)
class Preprocessing:
    """A network's input, which is (pixel - mean) / std of the resized RGB image."""

    mean: tuple[float, ...] = (127.5,)
    """One value, or one each for red, green and blue. The same goes for `std`."""
    std: tuple[float, ...] = (127.5,)
    bgr: bool = False
    """Whether the network then reverses the channels. Every export takes RGB."""

    @property
    def needs_colour(self) -> bool:
        return self.bgr or len(self.mean) > 1 or len(self.std) > 1


@dataclass(frozen=True)
class Tuning:
    """How `init` trains a model."""

    rate: float = 0.0005
    """The peak learning rate for fine-tuning with Adam."""
    is_light: bool = False
    """Whether a batch of 8 fits a laptop at any input size."""
    takes_config_style: bool = False
    """Whether its own hyperparameters differ from the usual config's only in batch norm's decay."""
    follows_decay: bool = True
    """Whether its batch norm takes the config's decay when it takes the config's style."""
    frozen_stages: int = 0
    mosaic: bool = False
    dense_factor: float = 1
    """The factor on the rate for photos with many objects."""
    muon_factor: float = 0
    """Muon's rate as a multiple of Adam's, if Muon fine-tunes the kernels."""
    class_rate_factor: float = 1


@dataclass(frozen=True)
class Archive:
    """One download: a checkpoint with its pipeline.config as .tar.gz, or a file of weights."""

    name: str
    zoo: str
    coco_map: str
    bytes: int | None
    checksum: str
    host: str
    folder: str = ""
    """The path from the host to the file, with a slash at its end."""
    suffix: str = ".tar.gz"

    @property
    def is_packed(self) -> bool:
        return self.suffix == ".tar.gz"

    @property
    def file_name(self) -> str:
        return self.name + self.suffix


@dataclass(frozen=True)
class WeightsFile:
    """A file in which a model's makers publish its weights, and which is no checkpoint."""

    suffix: str
    read: Part
    model_name: Part
    """Tells from a file's content which starting config it is for."""


@dataclass(frozen=True)
class Extractor:
    """One value of feature_extractor's `type`: its network, input, weights and tuning."""

    backbone: Part
    neck: Neck | None = None
    scope: str = ""
    """The name scope of both, under FeatureExtractor/."""
    _: KW_ONLY
    family: str = "ssd"
    dialect: Dialect = field(default_factory=Dialect)
    preprocessing: Preprocessing = Preprocessing()
    head: str = ""
    """The head of a config without a box_predictor."""
    mask_head: str = ""
    """The head that adds masks to that one, which `init` chooses for a set that has them."""
    stages: int = 0
    """The most that frozen_stages can be."""
    strides: tuple[int, ...] = (16,)
    """The values that a faster_rcnn's first_stage_features_stride can have."""
    refuses: tuple[str, ...] = ()
    """Keys under the family's block that this type cannot obey."""
    quantizes: bool = False
    """Whether it has quantization-aware training."""
    tuning: Tuning = Tuning()
    archive: Archive | None = None
    """Its pretrained weights, unless they are among the old trainers' in zoo/archives.csv."""
    weights_file: WeightsFile | None = None
    tuned_with: Mapping[str, object] = field(default_factory=dict)
    """The values of conv_hyperparams that its published weights were trained with, and need."""
    starting_config: str = ""
    """The path of the config that `init` starts from, unless that is in configs/models."""


@dataclass(frozen=True)
class Family:
    """One member of the `model` oneof. Its functions take that member's message."""

    model: Part
    """The DetectionModel class."""
    errors: Part
    warnings: Part
    title: Callable[[Any], str]
    loss_tags: Callable[[Any], Sequence[str]]
    predicts_masks: Callable[[Any], bool]
    anchor_field: str
    limits: Callable[[Any], Mapping[str, bool]]
    """The keys that limit an image's detections, and whether each counts class by class."""
    one_stage: bool
    """Whether it predicts every cell in one pass, which TFLite and OpenCV need."""
