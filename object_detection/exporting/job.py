"""A checkpoint's weights with its config, which is what every format is written from."""

from __future__ import annotations

import functools
from dataclasses import dataclass

import numpy as np

from object_detection.architectures.variables import Weights
from object_detection.architectures.weights import restore
from object_detection.common.errors import InputError
from object_detection.config import catalog, pipeline
from object_detection.config.pipeline import Message
from object_detection.evaluation.tiling import Tiling
from object_detection.exporting import inference_graph
from object_detection.exporting.metadata import VERSION, Metadata, resizing_of
from object_detection.exporting.options import ExportOptions
from object_detection.inputs import resizers
from object_detection.inputs.dataset import RecordDataset
from object_detection.protos.image_resizer_pb2 import ImageResizer, ResizeType
from object_detection.protos.post_processing_pb2 import BatchNonMaxSuppression
from object_detection.runs.checkpoints import bundle
from object_detection.runs.checkpoints.bundle import Values


@dataclass(frozen=True)
class ExportJob:
    """The weights, graph and records that the formats are written from, each made once."""

    message: Message
    options: ExportOptions
    values: Values
    """The weights, or their moving averages if the config asks for those."""
    step: int

    @classmethod
    def read(cls, message: Message, options: ExportOptions) -> ExportJob:
        stored = restore.read_weights(options.prefix, "--trained_checkpoint_prefix")
        shapes = inference_graph.weight_shapes(message.model, message.graph_rewriter)
        averages = message.eval_config.use_moving_averages
        values = restore.for_inference(stored, message.model, shapes, averages, options.prefix)
        if broken := bundle.not_finite(values):
            raise InputError(
                f"{options.prefix}: {broken[0]} is not finite. Export an earlier checkpoint."
            )
        return cls(message, options, values, int(stored.get("global_step", 0)))

    @functools.cached_property
    def graph(self) -> inference_graph.InferenceGraph:
        message, options = self.message, self.options
        return inference_graph.build(
            message.model,
            self.values,
            options.input_type,
            options.input_shape,
            message.graph_rewriter,
        )

    @property
    def has_learnt_ranges(self) -> bool:
        """Whether the model was trained for quantization."""
        return self.message.graph_rewriter.HasField("quantization")

    @functools.cached_property
    def dataset(self) -> RecordDataset | None:
        source = self.options.images
        return RecordDataset(source, for_evaluation=True) if source else None

    @property
    def names(self) -> dict[int, str]:
        """The name of every id of the model. One that the label map lacks is its own name."""
        known = self.options.labels.names if self.options.labels else {}
        count = pipeline.detector(self.message.model).num_classes
        return {number: known.get(number, str(number)) for number in range(1, count + 1)}

    @functools.cached_property
    def metadata(self) -> Metadata:
        """What export.json and each file say of the model."""
        model = self.message.model
        rules = (one for _, one in pipeline.blocks(model) if type(one) is BatchNonMaxSuppression)
        rule, tiling = next(rules, BatchNonMaxSuppression()), Tiling.of(self._resizer)
        entries = {
            "metadata_version": VERSION,
            "class_names": {str(number): name for number, name in self.names.items()},
            **self._input(),
            "tiling": tiling and vars(tiling),
            # A config's floats have 32 bits, so that 0.65 would read 0.6499999761.
            "score_threshold": float(str(np.float32(rule.score_threshold))),
            "iou_threshold": float(str(np.float32(rule.iou_threshold))),
            "max_detections_per_class": rule.max_detections_per_class,
            "max_total_detections": rule.max_total_detections,
            "one_class_per_object": rule.one_class_per_object,
            "has_masks": pipeline.predicts_masks(model),
        }
        return Metadata().updated({**self.options.facts, **entries}, self.options.prefix)

    @property
    def _resizer(self) -> ImageResizer:
        return pipeline.detector(self.message.model).image_resizer

    def _input(self) -> dict[str, object]:
        """Returns the metadata's entries on the input, if every photo gets the same size."""
        if not (resizing := resizing_of(self._resizer)):
            return {}
        model, block = self.message.model, pipeline.oneof(self._resizer)[1]
        height, width, _ = resizers.static_shape(self._resizer)
        colour = np.zeros(3) + (list(getattr(block, "per_channel_pad_value", ())) or 0)
        dialect = inference_graph.layer_builder(model, Weights(constants=self.values)).dialect
        if resizing == "pad" and dialect.pads_after_normalizing and catalog.family(model).one_stage:
            own = catalog.extractor(pipeline.detector(model)).preprocessing
            colour = colour * own.std + own.mean
        return {
            "input_height": height,
            "input_width": width,
            "resizing": resizing,
            "resize_method": ResizeType.Name(block.resize_method),
            "pad_color": colour.tolist(),
        }
