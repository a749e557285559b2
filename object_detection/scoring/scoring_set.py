"""The labelled images that `score` takes: a folder, a zip, records, or a model's own test set."""

from __future__ import annotations

import contextlib
import dataclasses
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


@dataclass(frozen=True)
class ScoringSet:
    """Labelled images by number."""

    name: str
    labels: LabelMap
    count: int
    record: Callable[[int], decoder.Record]
    identity: Callable[[int], Identity]


@contextlib.contextmanager
def at(path: str, labels: LabelMap | None) -> Iterator[ScoringSet]:
    """Reads all the images of a set in any format that `make-records` knows."""
    options = conversion.Options(split=None, labels=labels, masks=False)
    with conversion.prepared(path, options) as found:
        images, ids = found.images, {clean(name): n for name, n in found.labels.ids.items()}

        def record(number: int) -> decoder.Record:
            data = examples.encode(images[number], ids, with_masks=False).data
            return decoder.parse(data, path, found.labels)

        yield ScoringSet(path, found.labels, len(images), record, lambda n: images[n].identity)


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
    dataset = RecordDataset(source, 1, for_evaluation=True)

    def identify(number: int) -> Identity:
        record = dataset.record(number)
        boxes = record.objects.boxes[:, [1, 0, 3, 2]]
        return identity.identify(record.encoded, record.place, boxes)

    return ScoringSet(paths[0], source.labels, len(dataset), dataset.record, identify)
