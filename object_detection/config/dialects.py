"""The facts in which the old trainers' models differ from each other, and from a new model."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """The quirks that a model's stored weights depend on. The default has none."""

    pads_after_normalizing: bool = False
    """A one-stage model sees its padding's colour as it is, so black padding is 0."""
    relu6_towers: bool = False
    """A weight-shared head's towers use ReLU6, whatever the config says."""
    centres_anchors: bool = False
    """Where images vary in size, multiscale anchors always lie in the middle of their cells."""
    unaligned_resizer: bool = False
    """The conditional resizer neither aligns corners nor rounds down."""
    updates_in_place: bool = False
    """inplace_batchnorm_update gives the statistics one more update, before the first step."""
    train_overrides_freeze: bool = False
    """A batch_norm with `train: true` trains in spite of freeze_batchnorm."""
    slim_inverted_residuals: bool = False
    """MobileNet v2 and v3 keep their own activation and a full batch norm when overridden."""
    object_keys: bool = False
    """Weights have the keys of an object-based checkpoint."""
    biases_beside_batch_norm: bool = False
    """force_use_bias, or a batch norm without `center`, adds a bias."""
    unstyled_separable_layers: bool = False
    """Parts of the separable layers after the backbone ignore conv_hyperparams."""
    unstyled_box_classifier: bool = False
    """The second stage's outputs ignore fc_hyperparams."""
    passes_smoothed_maps: bool = False
    """A pyramid hands down each level's smoothed map, and not the sum before it."""
    scales_mobilenet_v1_twice: bool = False
    """depth_multiplier is applied twice to MobileNet v1's usual depths."""
    truncates_mobilenet_v2: bool = False
    """MobileNet v2's depths are rounded down before they are made multiples of 8."""
    keras_optimizers: bool = False
    """Momentum keeps a velocity, RMSProp starts at 0, and the moving average warms up."""
    tf2_signature: bool = False
    """An export's input is input_tensor, and detection_anchor_indices is among its outputs."""


NO_QUIRKS = Dialect()
TF1 = Dialect(
    pads_after_normalizing=True,
    relu6_towers=True,
    centres_anchors=True,
    updates_in_place=True,
    train_overrides_freeze=True,
    slim_inverted_residuals=True,
)
TF2 = Dialect(
    pads_after_normalizing=True,
    object_keys=True,
    biases_beside_batch_norm=True,
    unstyled_separable_layers=True,
    unstyled_box_classifier=True,
    passes_smoothed_maps=True,
    scales_mobilenet_v1_twice=True,
    truncates_mobilenet_v2=True,
    keras_optimizers=True,
    tf2_signature=True,
)
