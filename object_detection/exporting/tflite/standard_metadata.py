"""TFLite's standard metadata, which tells an app the labels and how to normalize an image.

It is a FlatBuffer in one of the model's buffers, which lists the files of a zip at the model's
end: the labels, and our own metadata.
"""

from __future__ import annotations

import io
import zipfile
from typing import Any

import numpy as np

from object_detection.common.version import __version__
from object_detection.config.parts import Preprocessing
from object_detection.exporting import metadata
from object_detection.exporting.export_folder import LABELS
from object_detection.exporting.metadata import Metadata
from object_detection.exporting.tflite import flatbuffer
from object_detection.protos import tflite_metadata_generated
from object_detection.system.runtime import tflite_schema as schema

fb: Any = tflite_metadata_generated  # It has no type annotations.
_STANDARD, _RESIZE_METHOD = b"TFLITE_METADATA", b"resize_method"


def labels(own: Metadata) -> bytes:
    """Returns labels.txt, which has a line for each class, from the file's class 0."""
    return "".join(" ".join(name.splitlines()) + "\n" for name in own.class_names.values()).encode()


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


def _standard(normalization: Preprocessing, entry: schema.TensorT, masks: bool) -> bytes:
    outputs = _outputs() + [fb.TensorMetadataT("masks")] * masks
    group = fb.TensorGroupT("detection_result", [one.name for one in outputs[:3]])
    root = fb.ModelMetadataT(
        "ObjectDetector",
        f"A detector exported by object-detection-trainer {__version__}.",
        [fb.SubGraphMetadataT([_input(normalization, entry)], outputs, [group])],
        [fb.AssociatedFileT(metadata.FILE, fb.AssociatedFileType.DESCRIPTIONS)],
        minParserVersion="1.2.0",  # The first with groups.
    )
    return flatbuffer.pack(root, b"M001")


def attach(content: bytes, normalization: Preprocessing, own: Metadata) -> bytes:
    """Returns the model with its metadata. Its outputs must be in the detection op's order."""
    model, listed = flatbuffer.unpack(content), schema.MetadataT()
    entry = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]]
    listed.name = _STANDARD
    listed.buffer = flatbuffer.add_buffer(model, _standard(normalization, entry, own.has_masks))
    model.metadata = [*(model.metadata or []), listed]
    file = io.BytesIO(flatbuffer.pack(model))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(LABELS), labels(own))
        archive.writestr(zipfile.ZipInfo(metadata.FILE), own.as_json())
    return file.getvalue()


def _normalization(standard: bytes) -> Preprocessing | None:
    for subgraph in fb.ModelMetadataT.InitFromPackedBuf(standard).subgraphMetadata or ():
        for tensor in subgraph.inputTensorMetadata or ():
            for options in (unit.options for unit in tensor.processUnits or ()):
                if isinstance(options, fb.NormalizationOptionsT):
                    return Preprocessing(tuple(options.mean.tolist()), tuple(options.std.tolist()))
    return None


def read(content: bytes, path: str) -> tuple[Preprocessing | None, Metadata]:
    """Returns the normalization that a .tflite states, if any, and what else it says."""
    model = schema.Model.GetRootAs(content, 0)
    entries = {
        entry.Name(): bytes(model.Buffers(entry.Buffer()).DataAsNumpy())
        for entry in map(model.Metadata, range(model.MetadataLength()))
        if entry.Name() in (_STANDARD, _RESIZE_METHOD)
    }
    if _STANDARD not in entries:
        return None, Metadata()
    normalization, lines = _normalization(entries[_STANDARD]), []
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if metadata.FILE in archive.namelist():
                return normalization, metadata.parse(archive.read(metadata.FILE), path)
            for name in [name for name in archive.namelist() if "label" in name.lower()][:1]:
                lines = archive.read(name).decode("utf-8-sig", "replace").splitlines()
    own = Metadata(class_names=dict(enumerate(lines, 1)))
    method = entries.get(_RESIZE_METHOD, b"BILINEAR").decode()
    return normalization, own.updated({"resize_method": method}, path)
