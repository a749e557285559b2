from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RegionSimilarityCalculator(_message.Message):
    __slots__ = ["iou_similarity"]
    IOU_SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    iou_similarity: IouSimilarity
    def __init__(self, iou_similarity: _Optional[_Union[IouSimilarity, _Mapping]] = ...) -> None: ...

class IouSimilarity(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...
