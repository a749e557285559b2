from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Header(_message.Message):
    __slots__ = ["num_shards", "slimmed_from"]
    NUM_SHARDS_FIELD_NUMBER: _ClassVar[int]
    SLIMMED_FROM_FIELD_NUMBER: _ClassVar[int]
    num_shards: int
    slimmed_from: str
    def __init__(self, num_shards: _Optional[int] = ..., slimmed_from: _Optional[str] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ["dtype", "shape", "shard_id", "offset", "size", "crc32c", "slices"]
    class Shape(_message.Message):
        __slots__ = ["dim"]
        class Dim(_message.Message):
            __slots__ = ["size"]
            SIZE_FIELD_NUMBER: _ClassVar[int]
            size: int
            def __init__(self, size: _Optional[int] = ...) -> None: ...
        DIM_FIELD_NUMBER: _ClassVar[int]
        dim: _containers.RepeatedCompositeFieldContainer[Entry.Shape.Dim]
        def __init__(self, dim: _Optional[_Iterable[_Union[Entry.Shape.Dim, _Mapping]]] = ...) -> None: ...
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    SHARD_ID_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    CRC32C_FIELD_NUMBER: _ClassVar[int]
    SLICES_FIELD_NUMBER: _ClassVar[int]
    dtype: int
    shape: Entry.Shape
    shard_id: int
    offset: int
    size: int
    crc32c: int
    slices: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, dtype: _Optional[int] = ..., shape: _Optional[_Union[Entry.Shape, _Mapping]] = ..., shard_id: _Optional[int] = ..., offset: _Optional[int] = ..., size: _Optional[int] = ..., crc32c: _Optional[int] = ..., slices: _Optional[_Iterable[bytes]] = ...) -> None: ...
