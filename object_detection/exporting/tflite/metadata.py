"""TFLite's standard metadata, which tells an app the labels and how to normalize an image.

It is a FlatBuffer in one of the model's buffers, and the label file is a zip at the model's end.
"""

from __future__ import annotations

import io
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from object_detection.common.version import __version__
from object_detection.config.parts import Preprocessing
from object_detection.exporting.export_folder import LABELS
from object_detection.exporting.tflite import flatbuffer
from object_detection.protos import tflite_metadata_generated
from object_detection.system.runtime import tflite_schema as schema

fb: Any = tflite_metadata_generated  # It has no type annotations.
_STANDARD, _RESIZE_METHOD = b"TFLITE_METADATA", b"resize_method"


@dataclass(frozen=True)
class Metadata:
    """What a .tflite says of itself. The defaults are for one that says nothing."""

    normalization: Preprocessing | None = None
    labels: str = ""
    """A line for each class, from the model's class 0."""
    resize_method: str = "BILINEAR"


def _input(normalization: Preprocessing, tensor: schema.TensorT) -> Any:
    mean, std = np.array(normalization.mean), np.array(normalization.std)
    is_uint8 = tensor.type == schema.TensorType.UINT8
    low, high = ([0], [255]) if is_uint8 else (list(-mean / std), list((255 - mean) / std))
    colours = fb.ColorSpaceType.GRAYSCALE if tensor.shape[3] == 1 else fb.ColorSpaceType.RGB
    options = fb.NormalizationOptionsT(list(mean), list(std))
    return fb.TensorMetadataT(
        "image",
        fb.ContentT(fb.ContentProperties.ImageProperties, fb.ImagePropertiesT(colours)),
        [fb.ProcessUnitT(fb.ProcessUnitOptions.NormalizationOptions, options)],
        fb.StatsT(max=high, min=low),
    )


def _outputs() -> list[Any]:
    """Returns the detection op's four outputs, under the names by which apps find them."""
    feature = (fb.ContentProperties.FeatureProperties, fb.FeaturePropertiesT())
    corners = fb.BoundingBoxPropertiesT([1, 0, 3, 2], fb.BoundingBoxType.BOUNDARIES)
    box, last_axis = (fb.ContentProperties.BoundingBoxProperties, corners), fb.ValueRangeT(2, 2)
    labels = fb.AssociatedFileT(LABELS, fb.AssociatedFileType.TENSOR_VALUE_LABELS)
    return [
        fb.TensorMetadataT("location", fb.ContentT(*box, last_axis)),
        fb.TensorMetadataT("category", fb.ContentT(*feature, last_axis), associatedFiles=[labels]),
        fb.TensorMetadataT("score", fb.ContentT(*feature, last_axis)),
        fb.TensorMetadataT("number of detections", fb.ContentT(*feature)),
    ]


def _standard(normalization: Preprocessing, entry: schema.TensorT) -> bytes:
    outputs = _outputs()
    group = fb.TensorGroupT("detection_result", [one.name for one in outputs[:3]])
    root = fb.ModelMetadataT(
        "ObjectDetector",
        f"A detector exported by object-detection-trainer {__version__}.",
        [fb.SubGraphMetadataT([_input(normalization, entry)], outputs, [group])],
        minParserVersion="1.2.0",  # The first with groups.
    )
    return flatbuffer.pack(root, b"M001")


def attach(content: bytes, metadata: Metadata) -> bytes:
    """Returns the model with the metadata. Its outputs must be in the detection op's order."""
    assert metadata.normalization is not None
    model = flatbuffer.unpack(content)
    entry = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]]
    entries = {
        _STANDARD: _standard(metadata.normalization, entry),
        _RESIZE_METHOD: metadata.resize_method.encode(),
    }
    for name, data in entries.items():
        listed = schema.MetadataT()
        listed.name, listed.buffer = name, flatbuffer.add_buffer(model, data)
        model.metadata = [*(model.metadata or []), listed]
    file = io.BytesIO(flatbuffer.pack(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(LABELS), metadata.labels)
    return file.getvalue()


def _normalization(standard: bytes) -> Preprocessing | None:
    for subgraph in fb.ModelMetadataT.InitFromPackedBuf(standard).subgraphMetadata or ():
        for tensor in subgraph.inputTensorMetadata or ():
            for options in (unit.options for unit in tensor.processUnits or ()):
                if isinstance(options, fb.NormalizationOptionsT):
                    return Preprocessing(tuple(options.mean.tolist()), tuple(options.std.tolist()))
    return None


def read(content: bytes) -> Metadata:
    model = schema.Model.GetRootAs(content, 0)
    entries = {
        entry.Name(): bytes(model.Buffers(entry.Buffer()).DataAsNumpy())
        for entry in map(model.Metadata, range(model.MetadataLength()))
        if entry.Name() in (_STANDARD, _RESIZE_METHOD)
    }
    if _STANDARD not in entries:
        return Metadata()
    labels = ""
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            names = [name for name in archive.namelist() if "label" in name.lower()]
            labels = archive.read(names[0]).decode("utf-8-sig", "replace") if names else ""
    method = entries.get(_RESIZE_METHOD, b"BILINEAR").decode()
    return Metadata(_normalization(entries[_STANDARD]), labels, method)
