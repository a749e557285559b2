"""TF2's way to detect straight from a checkpoint, as a thin layer over our models.

model = model_builder.build(model_config=configs["model"], is_training=False)
tf.train.Checkpoint(model=model).restore(prefix).expect_partial()
image, shapes = model.preprocess(image)
detections = model.postprocess(model.predict(image, shapes), shapes)
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeVar, cast

import numpy as np

from object_detection.architectures import faster_rcnn, model, one_stage
from object_detection.architectures.hyperparams import Shape
from object_detection.architectures.interface import DensePredictions, Images
from object_detection.architectures.layers import LayerBuilder
from object_detection.architectures.variables import Weights
from object_detection.architectures.weights import tf2_names
from object_detection.boxes import anchors, geometry
from object_detection.common.errors import Findings, InputError
from object_detection.config import catalog, document, pipeline
from object_detection.config.checks import model_checks, ranges
from object_detection.exporting import inference_graph
from object_detection.inputs import resizers
from object_detection.protos import model_pb2
from object_detection.system.runtime import tf, tf2

Tensors = Mapping[str, tf.Tensor]
_Method = TypeVar("_Method", bound=Callable[..., Any])
_LOGITS = "class_predictions_with_background"


def _as_written(method: _Method) -> _Method:
    """Keeps a caller's tf.function from rewriting our code, which builds graphs as it is."""
    return cast(_Method, tf2.autograph.experimental.do_not_convert(method))


class _RestoredWeights(Weights):
    """Variables that tf.train.Checkpoint can restore into. They are NaN until it has."""

    def __init__(self, shapes: Mapping[str, Shape]) -> None:
        super().__init__()
        # A checkpoint of our runs is matched by the variables' names, and TF2's by their paths.
        self.variables = {
            key: tf2.Variable(tf.fill(shape, np.nan), trainable=False, name=key)
            for key, shape in shapes.items()
        }
        self._missing = list(shapes)

    def get(self, name: str, *unused: Any, **options: Any) -> tf.Tensor:
        return self.variables[name].read_value()

    def check(self) -> None:
        with tf.init_scope():
            self._missing = [k for k in self._missing if np.isnan(self.variables[k].numpy()).all()]
        if self._missing:
            raise InputError(
                f"Nothing was restored into {len(self._missing)} of this model's "
                f"{len(self.variables)} weights, such as {self._missing[0]}. First call "
                "tf.train.Checkpoint(model=model).restore(prefix), with a checkpoint of this "
                "config's model. (tf.train.latest_checkpoint gives None for a wrong folder.)"
            )


class DetectionModel(tf2.Module):  # type: ignore[misc]
    """A model with the methods, the keys and the tree of variables that TF2's has."""

    def __init__(self, config: model_pb2.DetectionModel) -> None:
        super().__init__()
        self._config = config
        self._weights = _RestoredWeights(inference_graph.weight_shapes(config))
        builder = LayerBuilder(self._weights, dialect=pipeline.dialect(config))
        self._network = model.create(config, builder)
        self.num_classes = pipeline.detector(config).num_classes
        for key, variable in self._weights.variables.items():
            owner, (_, *path, leaf) = self, key.removesuffix(tf2_names.SUFFIX).split("/")
            for name in path:
                if not hasattr(owner, name):
                    setattr(owner, name, tf2.Module())
                owner = getattr(owner, name)
            setattr(owner, leaf, variable)

    @_as_written
    def preprocess(self, inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Resizes and normalizes [B, H, W, 3] images of 0 to 255.

        Returns:
            The images, and [B, 3] their heights, widths and channels without the padding.
        """
        resizer = pipeline.detector(self._config).image_resizer
        pixels, size = resizers.resize(tf.cast(inputs, tf.float32), resizer)
        shapes = tf.tile(tf.concat([size, pixels.shape[3:]], 0)[None], [tf.shape(pixels)[0], 1])
        return self._network.preprocess(Images(pixels, shapes[:, :2])).pixels, shapes

    @_as_written
    def predict(self, preprocessed_inputs: tf.Tensor, true_image_shapes: tf.Tensor) -> Tensors:
        """Returns the network's outputs before suppression, under TF2's keys."""
        self._weights.check()
        pixels = tf.convert_to_tensor(preprocessed_inputs)
        out = self._network.predict(Images(pixels, tf.identity(true_image_shapes)[:, :2]))
        if isinstance(out, DensePredictions):
            tensors = {
                "anchors": out.anchors,
                "final_anchors": tf.tile(out.anchors[None], [tf.shape(pixels)[0], 1, 1]),
                "box_encodings": out.box_encodings,
                _LOGITS: out.logits,
            }
        else:
            tensors = {
                "rpn_features_to_crop": [out.features],
                "image_shape": tf.shape(pixels),
                "final_anchors": out.regions,
                "proposal_boxes": out.proposals,
                "proposal_boxes_normalized": out.regions,
                "num_proposals": tf.reduce_sum(tf.cast(out.is_valid, tf.int32), axis=1),
                "refined_box_encodings": tf.reshape(
                    out.box_encodings, [-1, *out.box_encodings.shape[2:]]
                ),
                _LOGITS: tf.reshape(out.logits, [-1, out.logits.shape[2]]),
            }
        return {"preprocessed_inputs": pixels, **tensors}

    def _predictions(self, given: Tensors) -> DensePredictions | faster_rcnn.Predictions:
        size, logits = anchors.size_of(given["preprocessed_inputs"]), given[_LOGITS]
        if catalog.family(self._config).one_stage:
            encodings, scales = given["box_encodings"], one_stage.box_coder_scales(self._config.ssd)
            return DensePredictions(
                encodings,
                logits,
                boxes=geometry.decode(encodings, given["anchors"], scales),
                anchors=given["anchors"],
                strides=None,
                size=size,
                box_coder_scales=scales,
            )
        proposals, encodings = given["proposal_boxes"], given["refined_box_encodings"]
        count = proposals.shape[1]
        return faster_rcnn.Predictions(
            geometry.scale_of(size),
            given["rpn_features_to_crop"][0],
            proposals,
            geometry.first(given["num_proposals"], count),
            box_encodings=tf.reshape(encodings, [-1, count, *encodings.shape[1:]]),
            logits=tf.reshape(logits, [-1, count, logits.shape[1]]),
        )

    @_as_written
    def postprocess(self, prediction_dict: Tensors, true_image_shapes: tf.Tensor) -> Tensors:
        """Returns the detections under TF2's keys. Classes count from 0."""
        predictions, sizes = (
            self._predictions(prediction_dict),
            tf.identity(true_image_shapes)[:, :2],
        )
        found = self._network.postprocess(predictions, sizes)
        outputs = inference_graph.named_outputs(found, raw=True, first_class=0)
        return outputs | {"detection_anchor_indices": found.candidates}


def _check(config: model_pb2.DetectionModel) -> None:
    findings, message = Findings(), pipeline.Message(model=config)
    whole = pipeline.Pipeline(pipeline.Source(), message, "", document.Places("model_config"), b"")
    ranges.check(whole, findings)
    model_checks.check_type(whole, findings)
    model_checks.check(whole, findings)
    findings.report()


def build(
    model_config: model_pb2.DetectionModel, is_training: bool, add_summaries: bool = True
) -> DetectionModel:
    """Builds one of TF2's models for inference, with no weights yet.

    Args:
        model_config: The `model` block of a pipeline.config.
        is_training: Must be False.
        add_summaries: Unused, as inference writes none.

    Raises:
        InputError: For training, for a type that is not TF2's, or for a mistake in the config.
    """
    if is_training:
        raise InputError(
            "model_builder.build cannot train here. To train, run `python -m "
            "object_detection.model_main_tf2` or call object_detection.train. To detect, pass "
            "is_training=False."
        )
    _check(model_config)
    detector = pipeline.detector(model_config)
    if (
        not pipeline.dialect(model_config).object_keys
        or getattr(detector, "number_of_stages", 2) == 1
    ):
        raise InputError(
            "model_builder.build is for TF2's whole detectors, whose types end in _keras, and "
            f"this is {detector.feature_extractor.type}. Run `object-detection export RUN`, and "
            'detect with object_detection.Detector("export").'
        )
    return DetectionModel(pipeline.copy_of(model_config))
