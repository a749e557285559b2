"""Each object as a picture of its own, in a folder for its class."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
from PIL import Image

from object_detection.detecting.sources import CROPS_RECORD
from object_detection.exporting.detector import DetectionResult
from object_detection.storage import files, outputs, photos

FOLDER = "crops"
_QUALITY = 95
_MOST_NAME_BYTES = 100
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$')
_RESERVED = re.compile(r"(con|prn|aux|nul|com\d|lpt\d|set_aside)(\..*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Crop:
    class_id: int
    jpeg: bytes


def cut(found: DetectionResult) -> list[Crop]:
    """Returns the part of the picture in each box, best first."""
    pixels, crops = found.pixels(), []
    for number, box in zip(found.class_ids.tolist(), found.boxes, strict=True):
        left, top = box[:2].astype(int).clip(0, np.subtract(found.size, 1))
        right, bottom = np.ceil(box[2:]).astype(int).clip([left + 1, top + 1])
        picture = Image.fromarray(pixels[top:bottom, left:right])
        crops.append(Crop(number, photos.encoded(picture, "JPEG", _QUALITY)))
    return crops


def folder_names(names: Mapping[int, str]) -> dict[int, str]:
    """Returns a folder's name for each class, which every system allows and keeps apart."""
    folders: dict[int, str] = {}
    for number, name in names.items():
        short = os.fsencode(name)[:_MOST_NAME_BYTES].decode(errors="ignore")
        folder = _FORBIDDEN.sub("_", short)
        taken = {one.casefold() for one in folders.values()}
        while not folder or _RESERVED.fullmatch(folder) or folder.casefold() in taken:
            folder = f"{number}_{folder}"
        folders[number] = folder
    return folders


class CropFolder:
    """The folder of crops, with a record of those that we wrote."""

    def __init__(self, path: str, names: Mapping[int, str]) -> None:
        self.path, self._folders = path, folder_names(names)
        self._checksums: dict[str, str | None] = {}
        self.written = 0

    def open(self, stems: Collection[str]) -> None:
        """Removes our earlier crops of these sources, which would mix with the new ones."""
        record = outputs.read_record(self.path, CROPS_RECORD)
        if not record:
            outputs.refuse_foreign(self.path, [CROPS_RECORD], {}, "Give another --output_dir.")
        outputs.make_folder(self.path)
        self._checksums = dict(record.get("checksums", {}))
        stale = [n for n in self._checksums if n.partition("/")[2].rpartition("_")[0] in stems]
        outputs.set_aside_edited(self.path, {name: self._checksums.pop(name) for name in stale})
        for name in stale:
            files.remove(files.join(self.path, name))
        self.save_record()

    def write(self, stem: str, crops: list[Crop], frame: int | None = None) -> None:
        start = "" if frame is None else f"{frame}-"
        for number, crop in enumerate(crops, 1):
            folder = self._folders.get(crop.class_id, str(crop.class_id))
            name = f"{folder}/{stem}_{start}{number}.jpg"
            path = files.join(self.path, name)
            outputs.set_aside_edited(self.path, {name: None})  # Any file that is there is not ours.
            files.make_folder(files.parent(path))
            files.write(path, crop.jpeg)
            self._checksums[name] = outputs.checksum(path)
            self.written += 1

    def save_record(self) -> None:
        outputs.write_record(self.path, CROPS_RECORD, self._checksums)
