"""A checkpoint's weights with its config, which is what every format is written from."""

from __future__ import annotations

import functools
from dataclasses import dataclass

from object_detection.architectures.weights import restore
from object_detection.common.errors import InputError
from object_detection.config import pipeline
from object_detection.config.pipeline import Message
from object_detection.exporting import inference_graph
from object_detection.exporting.options import ExportOptions
from object_detection.inputs.dataset import RecordDataset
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
