"""Opens a .tflite as objects that can be edited, and packs them again."""

from __future__ import annotations

from typing import Any

import flatbuffers
import numpy as np

from object_detection.system.runtime import tflite_schema as schema


def unpack(content: bytes) -> schema.ModelT:
    return schema.ModelT.InitFromPackedBuf(content, 0)


def pack(root: Any, identifier: bytes = b"TFL3") -> bytes:
    """Returns the FlatBuffer of a generated object, by default a model."""
    builder = flatbuffers.Builder()
    builder.Finish(root.Pack(builder), identifier)
    return bytes(builder.Output())


def add_buffer(model: schema.ModelT, data: bytes) -> int:
    """Stores constant data in the model, and returns its buffer's index."""
    buffer = schema.BufferT()
    buffer.data = np.frombuffer(data, np.uint8)
    model.buffers.append(buffer)
    return len(model.buffers) - 1
