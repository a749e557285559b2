"""The labelled images that `score` takes: a folder, a zip, records, or a model's own test set."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from object_detection.common.errors import Findings, InputError
from object_detection.config import sources
from object_detection.config.label_map import LabelMap
from object_detection.inputs import decoder
from object_detection.inputs.dataset import RecordDataset
from object_detection.labelled import conversion, examples, identity, known_photos
from object_detection.labelled.dataset import HOLDOUT, clean
from object_detection.labelled.identity import Identity
from object_detection.scoring.trained_model import TrainedModel
from object_detection.storage import files
from object_detection.storage.photos import PixelMapping


@dataclass(frozen=True)
class ScoringSet:
    """Labelled images by number."""

    name: str
    labels: LabelMap
    count: int
    read: Callable[[int, PixelMapping, bool], decoder.Record]
    identity: Callable[[int], Identity]
    has_masks: bool
    fixed_mapping: PixelMapping | None = None
    """The mapping of its deep images, if it has some and they are in records already."""

    def record(
        self, number: int, mapping: PixelMapping = PixelMapping.CONTRAST, masks: bool = False
    ) -> decoder.Record:
        return self.read(number, mapping, masks)


@contextlib.contextmanager
def at(path: str, labels: LabelMap | None) -> Iterator[ScoringSet]:
    """Reads a set in any format that `make-records` knows, but for its unedited pre-labels."""
    options = conversion.Options(split=None, labels=labels, masks=False)
    with conversion.prepared(path, options) as found:
        ids = {clean(name): n for name, n in found.labels.ids.items()}
        images = [one for one in found.images if not one.annotation.is_prelabel]
        if not images:
            raise InputError(
                f"{path}: all its labels are a model's unedited pre-labels, which cannot show how"
                " good a model is. Correct them, or name other --data."
            )
        text = "photos with only a model's unedited pre-labels, which were left out"
        found.remarks += [(text, i.pair.path) for i in found.images if i.annotation.is_prelabel]

        def read(number: int, mapping: PixelMapping, masks: bool) -> decoder.Record:
            data = examples.encode(images[number], ids, masks, mapping).data
            return decoder.parse(data, path, found.labels)

        masks = all(box.segmentation for one in images for box in one.boxes)
        yield ScoringSet(path, found.labels, len(images), read, lambda n: images[n].identity, masks)


def of_records(dataset: RecordDataset) -> ScoringSet:
    def identify(number: int) -> Identity:
        record = dataset.record(number)
        boxes = record.objects.boxes[:, [1, 0, 3, 2]]
        return identity.identify(record.encoded, record.place, boxes)

    path, mapping = dataset.source.paths[0], None
    with contextlib.suppress(InputError):  # Records are scored without their list too.
        known = known_photos.read(files.parent(path))
        mapping = known.pixel_mapping if known.has_deep_images else None
    with_objects = (one for one in map(dataset.record, range(len(dataset))) if len(one.objects))
    masks = any(one.has_masks for one in itertools.islice(with_objects, 1))
    labels, count = dataset.source.labels, len(dataset)
    return ScoringSet(
        path, labels, count, lambda n, *_: dataset.record(n), identify, masks, mapping
    )


def of_model(model: TrainedModel) -> ScoringSet:
    """Returns the holdout records that lie beside a model's test records, or else those."""
    findings = Findings()
    found = sources.evaluation_sets(model.config, findings, same_data=True) if model.config else []
    if not found:
        cause = f" ({findings.errors[0]})" if findings.errors else ""
        raise InputError(
            f"{model.name}: its test images were not found{cause}. Name a labelled folder, a zip "
            "or a record with --data."
        )
    paths = found[0].paths
    if known_photos.RECORD_FILE.fullmatch(files.base_name(paths[0])):
        paths = known_photos.record_files(files.parent(paths[0]), HOLDOUT) or paths
    source = dataclasses.replace(found[0], paths=paths, masks=False, surplus_ids=frozenset())
    return of_records(RecordDataset(source, 1, for_evaluation=True))
