"""TFLite's standard metadata, which tells an app the labels and how to normalize an image.

It is a FlatBuffer in one of the model's buffers, and the label file is a zip at the model's end.
Its makers' writers come only inside large packages, so the few tables are written here. The numbers
of their fields are those in TFLite's metadata_schema.fbs.
"""

from __future__ import annotations

import io
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import flatbuffers
import numpy as np
from flatbuffers.table import Table

from object_detection.common.version import __version__
from object_detection.config.parts import Preprocessing
from object_detection.exporting.export_folder import LABELS
from object_detection.system.runtime import tflite_schema as schema

_STANDARD, _RESIZE_METHOD = b"TFLITE_METADATA", b"resize_method"
_FEATURE, _IMAGE, _BOUNDING_BOX = 1, 2, 3
_RGB, _GRAYSCALE = 1, 2
_BOUNDARIES = _NORMALIZATION = 1
_TENSOR_VALUE_LABELS = 3
_OUTPUT_NAMES = ("location", "category", "score", "number of detections")
"""Apps find the outputs by these names."""


@dataclass(frozen=True)
class Metadata:
    """What a .tflite says of itself. The defaults are for one that says nothing."""

    normalization: Preprocessing | None = None
    labels: str = ""
    """A line for each class, from the model's class 0."""
    resize_method: str = "BILINEAR"


class _Offset(int):
    """The place of a string, a vector or a table that has been written."""


_Field = _Offset | int | np.uint8


class _Writer:
    """Writes a FlatBuffer from the leaves up."""

    def __init__(self) -> None:
        self.builder = flatbuffers.Builder()

    def text(self, text: str) -> _Offset:
        return _Offset(self.builder.CreateString(text))

    def numbers(self, values: Sequence[float], dtype: str = "float32") -> _Offset:
        return _Offset(self.builder.CreateNumpyVector(np.array(values, dtype)))

    def vector(self, *items: _Offset) -> _Offset:
        self.builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            self.builder.PrependUOffsetTRelative(item)
        return _Offset(self.builder.EndVector())

    def table(self, fields: Mapping[int, _Field]) -> _Offset:
        """Takes the fields by number. The kinds of enums and unions are one byte."""
        self.builder.StartObject(max(fields, default=0) + 1)
        for number, value in fields.items():
            if isinstance(value, _Offset):
                self.builder.PrependUOffsetTRelativeSlot(number, value, 0)
            elif isinstance(value, np.uint8):
                self.builder.PrependUint8Slot(number, int(value), 0)
            else:
                self.builder.PrependInt32Slot(number, value, 0)
        return _Offset(self.builder.EndObject())


def _input(out: _Writer, normalization: Preprocessing, is_grey: bool, is_uint8: bool) -> _Offset:
    mean, std = np.array(normalization.mean), np.array(normalization.std)
    low, high = ([0], [255]) if is_uint8 else (list(-mean / std), list((255 - mean) / std))
    image = out.table({0: np.uint8(_GRAYSCALE if is_grey else _RGB)})
    options = out.table({0: out.numbers(normalization.mean), 1: out.numbers(normalization.std)})
    return out.table(
        {
            0: out.text("image"),
            3: out.table({0: np.uint8(_IMAGE), 1: image}),  # content
            4: out.vector(out.table({0: np.uint8(_NORMALIZATION), 1: options})),  # process_units
            5: out.table({0: out.numbers(high), 1: out.numbers(low)}),  # stats
        }
    )


def _outputs(out: _Writer) -> _Offset:
    def tensor(name: str, kind: int, properties: _Offset, *files: _Offset) -> _Offset:
        content: dict[int, _Field] = {0: np.uint8(kind), 1: properties}
        last_axis: dict[int, _Field] = {2: out.table({0: 2, 1: 2})} if name != count else {}
        fields = {0: out.text(name), 3: out.table({**content, **last_axis})}
        return out.table(fields | ({6: out.vector(*files)} if files else {}))  # associated_files

    location, category, score, count = _OUTPUT_NAMES
    # The index says where left, top, right and bottom are in a box.
    box = out.table({0: out.numbers([1, 0, 3, 2], "uint32"), 1: np.uint8(_BOUNDARIES)})
    labels = out.table({0: out.text(LABELS), 2: np.uint8(_TENSOR_VALUE_LABELS)})
    return out.vector(
        tensor(location, _BOUNDING_BOX, box),
        tensor(category, _FEATURE, out.table({}), labels),
        tensor(score, _FEATURE, out.table({})),
        tensor(count, _FEATURE, out.table({})),
    )


def _standard(normalization: Preprocessing, is_grey: bool, is_uint8: bool) -> bytes:
    out = _Writer()
    members = out.vector(*map(out.text, _OUTPUT_NAMES[:3]))
    subgraph = {
        2: out.vector(_input(out, normalization, is_grey, is_uint8)),
        3: _outputs(out),
        8: out.vector(out.table({0: out.text("detection_result"), 1: members})),  # output groups
    }
    model = {
        0: out.text("ObjectDetector"),
        1: out.text(f"A detector exported by object-detection-trainer {__version__}."),
        3: out.vector(out.table(subgraph)),
        7: out.text("1.2.0"),  # min_parser_version, which is the first with groups.
    }
    out.builder.Finish(out.table(model), b"M001")
    return bytes(out.builder.Output())


def attach(content: bytes, metadata: Metadata) -> bytes:
    """Returns the model with the metadata. Its outputs must be in the detection op's order."""
    assert metadata.normalization is not None
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    entry = model.subgraphs[0].tensors[model.subgraphs[0].inputs[0]]
    is_grey, is_uint8 = entry.shape[3] == 1, entry.type == schema.TensorType.UINT8
    entries = {
        _STANDARD: _standard(metadata.normalization, is_grey, is_uint8),
        _RESIZE_METHOD: metadata.resize_method.encode(),
    }
    model.metadata = model.metadata or []
    for name, data in entries.items():
        listed, buffer = schema.MetadataT(), schema.BufferT()
        listed.name, listed.buffer = name, len(model.buffers)
        buffer.data = np.frombuffer(data, np.uint8)
        model.metadata.append(listed)
        model.buffers.append(buffer)
    builder = flatbuffers.Builder(len(content))
    builder.Finish(model.Pack(builder), b"TFL3")
    file = io.BytesIO(builder.Output())
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo(LABELS), metadata.labels)
    return file.getvalue()


def _slot(table: Table, number: int) -> int:
    """Returns where a field is from the table's start, or 0 if it is not there."""
    return int(table.Offset(4 + 2 * number))


def _tables(table: Table, number: int) -> list[Table]:
    slot = _slot(table, number)
    places = (table.Vector(slot) + 4 * n for n in range(table.VectorLen(slot) if slot else 0))
    return [Table(table.Bytes, table.Indirect(place)) for place in places]


def _normalization(standard: bytes) -> Preprocessing | None:
    root = Table(standard, int.from_bytes(standard[:4], "little"))
    inputs = [tensor for subgraph in _tables(root, 3) for tensor in _tables(subgraph, 2)]
    for unit in (unit for tensor in inputs for unit in _tables(tensor, 4)):
        if standard[unit.Pos + _slot(unit, 0)] == _NORMALIZATION:
            options = Table(standard, unit.Indirect(unit.Pos + _slot(unit, 1)))
            mean, std = (
                options.GetVectorAsNumpy(flatbuffers.number_types.Float32Flags, _slot(options, n))
                for n in (0, 1)
            )
            return Preprocessing(tuple(mean.tolist()), tuple(std.tolist()))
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
