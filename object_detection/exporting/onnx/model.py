"""model.onnx, which is the whole frozen graph in ONNX, from resizing to suppression."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import onnxruntime

from object_detection.common.arrays import Array
from object_detection.common.errors import InputError
from object_detection.evaluation.structures import Detections
from object_detection.exporting import formats, running

if TYPE_CHECKING:
    from object_detection.exporting.job import ExportJob

_OPSET = 16
"""The first opset with GridSample, which crops the regions of two-stage models."""
_INPUT = "image_tensor"
_ERRORS_ONLY = 3


def contents(job: ExportJob) -> dict[str, bytes]:
    from object_detection.exporting import inference_graph
    from object_detection.exporting.onnx import conversion

    # It takes pixels whatever the other files take, because ONNX Runtime decodes no images.
    shape = job.options.input_shape
    graph = inference_graph.build(job.message.model, job.values, _INPUT, shape, raw=False)
    model = conversion.convert(graph, _OPSET)
    conversion.add_metadata(model, job.metadata)
    return {formats.ONNX.file: model.SerializeToString()}


class Runner:
    """An ONNX file that has the frozen graph's input and outputs, in ONNX Runtime."""

    def __init__(self, path: str, content: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = _ERRORS_ONLY
        # Threads that spin between ops would take the cores on which photos are decoded.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors have no common base.
            raise InputError(
                f"{path}: damaged, or not a model that ONNX Runtime loads ({error}). Export it "
                "again."
            ) from None
        inputs = {one.name: one.shape for one in self._session.get_inputs()}
        outputs = {one.name for one in self._session.get_outputs()}
        self._outputs = running.outputs_among(outputs)
        if list(inputs) != [_INPUT] or not outputs.issuperset(self._outputs):
            raise InputError(
                f"{path}: it does not take {_INPUT} and give detection_boxes. Name a file that "
                "`export --onnx` or `export --opencv` wrote."
            )
        self._shape = [side if isinstance(side, int) else None for side in inputs[_INPUT]]
        self.metadata = running.onnx_metadata(
            self._session.get_modelmeta().custom_metadata_map, path
        )

    def run(self, image: Array) -> Detections:
        batch, height, width, _ = self._shape
        pixels = running.at_size(image, height, width)[None]
        feed = {_INPUT: np.repeat(pixels, batch, axis=0) if batch else pixels}
        return running.first_detections(self._session.run(self._outputs, feed))
