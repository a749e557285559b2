"""Writes a set's record files and its label map: all of them or none."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from object_detection.common import console
from object_detection.common.arrays import Array
from object_detection.common.errors import Findings, InputError
from object_detection.common.parallel import prefetch
from object_detection.config.label_map import LabelMap
from object_detection.labelled import examples, known_photos
from object_detection.labelled.dataset import HOLDOUT, TEST, TRAIN, clean
from object_detection.labelled.examples import LabelledImage
from object_detection.labelled.formats import records as record_format
from object_detection.labelled.known_photos import RECORD_FILE
from object_detection.runs.layout import LABEL_MAP
from object_detection.storage import atomic, files, outputs, tfrecord
from object_detection.storage.photos import PixelMapping


@dataclass
class Records:
    """What `make_records` wrote."""

    folder: str
    label_map: str
    """The path of the label map."""
    classes: dict[int, str]
    masks: bool
    images: dict[str, int] = field(default_factory=dict)
    """The number of images in "train", "test" and "holdout", where they have any."""
    boxes: dict[str, int] = field(default_factory=dict)
    most_boxes: int = 0
    """The greatest number of boxes in one image."""
    left_out: list[str] = field(default_factory=list, repr=False)
    """The paths of the set's photos that are in no record."""
    class_boxes: dict[str, collections.Counter[int]] = field(default_factory=dict, repr=False)
    """Each split's number of boxes by class id."""
    training_boxes: list[Array] = field(default_factory=list, repr=False)
    """[N, 7] for each image: the class, the normalized corners, and its width and height."""


class RecordWriter:
    """Encodes images into the record files of one folder."""

    def __init__(
        self,
        folder: str,
        labels: LabelMap,
        masks: bool,
        mapping: PixelMapping,
        shards: int,
        overwrite: bool,
    ) -> None:
        self._folder, self._labels, self._masks = folder, labels, masks
        self._mapping, self._shards, self._overwrite = mapping, shards, overwrite
        self.remarks: list[tuple[str, str]] = []
        self.digests: dict[str, str] = {}
        """Each image file's digest in the records, which differs if it was converted."""

    def _files(
        self, images: Sequence[LabelledImage], names: Sequence[str | None]
    ) -> dict[str, list[LabelledImage]]:
        """Returns each record file's images, shuffled so that any subset is a fair mix."""
        result = {}
        for split in (TRAIN, TEST, HOLDOUT):
            members = [image for image, name in zip(images, names, strict=True) if name == split]
            members = [members[n] for n in np.random.default_rng(0).permutation(len(members))]
            shards = min(self._shards, len(members))
            for shard in range(shards):
                suffix = f"-{shard:05d}-of-{shards:05d}" if self._shards > 1 else ""
                result[f"{split}.record{suffix}"] = members[shard::shards]
        return result

    def _holds_other_images(self, images: Sequence[LabelledImage]) -> bool:
        """Says from their first records whether the files that are there came from another set."""
        ours = {image.pair.name.encode(errors="replace") for image in images}
        for path in known_photos.record_files(self._folder, ""):
            with contextlib.suppress(InputError):
                for _, _, features in itertools.islice(record_format.examples(path), 200):
                    if ours.isdisjoint(features.get("filename", ())):
                        return True
        return False

    def _check_free(self, paths: list[str], images: Sequence[LabelledImage]) -> None:
        taken = next(filter(files.exists, paths), None)
        if taken is None or self._overwrite:
            return
        if self._holds_other_images(images):
            raise InputError(
                f"{taken} is there already, and that folder's records hold images that these labels"
                " lack. If they are two splits of one set, name the folder that holds both, which"
                " keeps its split. Either way, name another --output_dir."
            )
        raise InputError(
            f"{taken} is there already. Name another --output_dir, or add --overwrite."
        )

    @contextlib.contextmanager
    def writing(
        self, images: Sequence[LabelledImage], names: Sequence[str | None], findings: Findings
    ) -> Iterator[Records]:
        """Writes under temporary names, which become the real ones if the block raises nothing."""
        splits, map_path = self._files(images, names), files.join(self._folder, LABEL_MAP)
        writes_map = not files.same(map_path, self._labels.path)
        paths = [files.join(self._folder, name) for name in splits]
        stale = sorted(
            set(filter(RECORD_FILE.fullmatch, files.names(self._folder))) - splits.keys()
        )
        in_the_way = paths + [files.join(self._folder, name) for name in stale]
        self._check_free([*in_the_way, map_path] if writes_map else in_the_way, images)
        outputs.make_folder(self._folder)
        for name in files.names(self._folder):  # What a killed command left.
            if RECORD_FILE.fullmatch(atomic.partial_file_of(name) or ""):
                files.remove(files.join(self._folder, name))
        records = Records(self._folder, map_path, self._labels.names, self._masks)
        ids = {clean(name): number for name, number in self._labels.ids.items()}
        done = itertools.count(1)

        def encode(image: LabelledImage) -> examples.Encoded | None:
            with findings.collecting():
                return examples.encode(image, ids, self._masks, self._mapping)
            return None

        with (
            contextlib.ExitStack() as whole,
            console.progress("Writing records", sum(map(len, splits.values()))) as show,
        ):
            for path, (name, members) in zip(paths, splits.items(), strict=True):
                with files.opened(whole.enter_context(atomic.replacing(path)), "wb") as file:
                    for image, encoded in zip(members, prefetch(encode, members), strict=True):
                        show(next(done))
                        if encoded:
                            self.digests[image.identity.digest] = encoded.digest
                            file.write(tfrecord.frame(encoded.data))
                            self._count(records, name.partition(".")[0], encoded)
            yield records
            if writes_map:
                atomic.write_atomically(map_path, self._labels.text.encode())
            if stale:  # Their photos may now be trained on.
                target = atomic.set_aside(self._folder, stale)
                console.log.info(f"Moved the earlier {console.listed(stale, 3)} to {target}.")

    def _count(self, records: Records, split: str, encoded: examples.Encoded) -> None:
        self.remarks += encoded.remarks
        records.images[split] = records.images.get(split, 0) + 1
        records.boxes[split] = records.boxes.get(split, 0) + len(encoded.classes)
        records.most_boxes = max(records.most_boxes, len(encoded.classes))
        records.class_boxes.setdefault(split, collections.Counter()).update(encoded.classes)
        if split == TRAIN:
            sizes = np.tile(encoded.size, (len(encoded.classes), 1))
            records.training_boxes.append(
                np.column_stack([encoded.classes, encoded.corners, sizes])
            )
