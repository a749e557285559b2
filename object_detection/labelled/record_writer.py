"""Writes a set's record files and its label map: all of them or none."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from object_detection import console, files, tfrecord
from object_detection.arrays import Array
from object_detection.config.label_map import LabelMap
from object_detection.errors import Findings, InputError
from object_detection.labelled import examples, splits
from object_detection.labelled.dataset import clean
from object_detection.labelled.examples import LabelledImage
from object_detection.parallel import prefetch

LABEL_MAP = "label_map.pbtxt"
_RECORD_FILE = re.compile(r"(train|test|holdout)\.record(-\d{5}-of-\d{5})?")


@dataclass
class Records:
    """This describes what `make_records` wrote."""

    folder: str
    label_map: str
    """This is the path of the label map."""
    classes: dict[int, str]
    masks: bool
    images: dict[str, int] = field(default_factory=dict)
    """This counts the images of "train", "test" and "holdout", where they have any."""
    boxes: dict[str, int] = field(default_factory=dict)
    training_boxes: list[Array] = field(default_factory=list, repr=False)
    """Each is [N, 7]: the class, the corners as shares, and the image's width and height."""


class RecordWriter:
    """It encodes images into the record files of one folder."""

    def __init__(
        self, folder: str, labels: LabelMap, masks: bool, shards: int, overwrite: bool
    ) -> None:
        self._folder, self._labels, self._masks = folder, labels, masks
        self._shards, self._overwrite = shards, overwrite
        self.remarks: list[tuple[str, str]] = []

    def _files(
        self, images: Sequence[LabelledImage], names: Sequence[str]
    ) -> dict[str, list[LabelledImage]]:
        """Shuffles each part, so that a subset of it or an unshuffled reader gets a fair mix."""
        result = {}
        for part in (splits.TRAIN, splits.TEST, splits.HOLDOUT):
            members = [image for image, name in zip(images, names, strict=True) if name == part]
            members = [members[n] for n in np.random.default_rng(0).permutation(len(members))]
            shards = min(self._shards, len(members))
            for shard in range(shards):
                suffix = f"-{shard:05d}-of-{shards:05d}" if self._shards > 1 else ""
                result[f"{part}.record{suffix}"] = members[shard::shards]
        return result

    def _holds_other_images(self, images: Sequence[LabelledImage]) -> bool:
        """Says from their first records whether the files that are there came from another set."""
        from object_detection.runtime import tf

        ours = {files.base_name(image.path) for image in images}
        for name in filter(_RECORD_FILE.fullmatch, files.names(self._folder)):
            with (
                files.opened(files.join(self._folder, name)) as file,
                contextlib.suppress(tfrecord.Damaged, tfrecord.CutOff),
            ):
                for data in itertools.islice(tfrecord.read_all(file), 200):
                    theirs = tf.train.Example.FromString(data).features.feature["image/filename"]
                    if b"".join(theirs.bytes_list.value).decode(errors="replace") not in ours:
                        return True
        return False

    def _check_free(self, paths: list[str], images: Sequence[LabelledImage]) -> None:
        taken = next(filter(files.exists, paths), None)
        if taken is None or self._overwrite:
            return
        if self._holds_other_images(images):
            raise InputError(
                f"{taken} is there already, and that folder's records hold images that these labels"
                " lack. If they are two parts of one set, name the folder that holds both, which"
                " keeps its split. Either way, name another --output_dir."
            )
        raise InputError(
            f"{taken} is there already. Name another --output_dir, or add --overwrite."
        )

    @contextlib.contextmanager
    def writing(
        self, images: Sequence[LabelledImage], names: Sequence[str], findings: Findings
    ) -> Iterator[Records]:
        """Writes under temporary names, which become the real ones if the block raises nothing."""
        parts, map_path = self._files(images, names), files.join(self._folder, LABEL_MAP)
        writes_map = not files.same(map_path, self._labels.path)
        paths = [files.join(self._folder, name) for name in parts]
        self._check_free([*paths, map_path] if writes_map else paths, images)
        files.make_output_folder(self._folder)
        for name in sorted(
            set(filter(_RECORD_FILE.fullmatch, files.names(self._folder))) - parts.keys()
        ):
            findings.warn(
                files.join(self._folder, name),
                "left from before, and a pattern with * would match it. Remove it.",
            )
        records = Records(self._folder, map_path, self._labels.names, self._masks)
        ids = {clean(name): number for name, number in self._labels.ids.items()}
        resized, done = examples.were_resized(images), itertools.count(1)

        def encode(image: LabelledImage) -> examples.Encoded | None:
            with findings.collecting():
                return examples.encode(image, ids, self._masks, resized)
            return None

        with (
            contextlib.ExitStack() as whole,
            console.progress("Writing records", len(images)) as show,
        ):
            for path, (name, members) in zip(paths, parts.items(), strict=True):
                with files.opened(whole.enter_context(files.replacing(path)), "wb") as file:
                    for encoded in prefetch(encode, members):
                        show(next(done))
                        if encoded:
                            file.write(tfrecord.frame(encoded.data))
                            self._count(records, name.partition(".")[0], encoded)
            yield records
            if writes_map:
                files.write_atomically(map_path, self._labels.text.encode())

    def _count(self, records: Records, part: str, encoded: examples.Encoded) -> None:
        self.remarks += encoded.remarks
        records.images[part] = records.images.get(part, 0) + 1
        records.boxes[part] = records.boxes.get(part, 0) + len(encoded.classes)
        if part == splits.TRAIN:
            sizes = np.tile(encoded.size, (len(encoded.classes), 1))
            records.training_boxes.append(np.column_stack([encoded.classes, encoded.shares, sizes]))
