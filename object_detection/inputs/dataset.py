"""A data set's examples by number, with a tally of what had to be mended."""

from __future__ import annotations

import collections
import time

import numpy as np

from object_detection.common.console import counted, log
from object_detection.common.errors import InputError
from object_detection.config.sources import DataSource
from object_detection.inputs import decoder
from object_detection.inputs.example import Example
from object_detection.inputs.index import RecordIndex
from object_detection.labelled import identity

PREVIEW_RECORDS = 1000
PREVIEW_SECONDS = 1.0


class RecordDataset:
    """Reads and checks the examples of one input reader, in any order."""

    def __init__(
        self,
        source: DataSource,
        sample_1_of: int = 0,
        for_evaluation: bool = False,
        index: RecordIndex | None = None,
    ) -> None:
        """Indexes the records. For evaluation, a file may lack its end, as a tutorial's does."""
        self.source = source
        self.index = index or RecordIndex(source.paths, cut_off_is_error=not for_evaluation)
        stride = sample_1_of or source.reader.sample_1_of_n_examples
        self._numbers = range(0, len(self.index), stride)
        self._digests = np.zeros(len(self), np.uint64)
        """The digest of each image that has been read, and 0 for the others."""
        self._mended: dict[int, tuple[list[decoder.Repair], str]] = {}
        self._reported = index is not None
        if index is None and (empty := self.index.empty_paths):
            log.warning(
                f"Skipped {counted(len(empty), 'empty record file')} of {len(source.paths)}. The "
                f"first is {empty[0]}."
            )

    def __len__(self) -> int:
        return len(self._numbers)

    def whole(self, source: DataSource) -> RecordDataset:
        """Returns all records of the same files, and leaves the warnings to this dataset."""
        return RecordDataset(source, 1, index=self.index)

    def record(self, number: int) -> decoder.Record:
        position = self._numbers[number]
        record = decoder.parse(
            self.index.read(position), self.index.place(position), self.source.labels
        )
        self._digests[number] = int(identity.digest(record.encoded), 16)
        if record.repairs:
            self._mended[number] = (record.repairs, record.place)
        if surplus := self.source.surplus_ids.intersection(record.objects.classes.tolist()):
            labels = self.source.labels
            raise InputError(
                f'{record.place}: the class "{labels.names[max(surplus)]}" has id {max(surplus)}, '
                f"which is above the model's num_classes. Write num_classes: {max(labels.names)}."
            )
        return record

    def example(self, number: int) -> Example:
        return self.record(number).decode(self.source.masks)

    def preview(self) -> None:
        """Checks a moment's worth of records, so that a fault in all of them shows at once."""
        deadline = time.monotonic() + PREVIEW_SECONDS
        self.example(0)
        for number in range(min(len(self), PREVIEW_RECORDS)):
            self.record(number)
            if time.monotonic() > deadline:
                break
        self.report()

    def report(self, final: bool = False) -> None:
        """Warns once of the repairs: when every record has been seen, or else at the end."""
        if self._reported or not (final or self._digests.all()):
            return
        self._reported = True
        if mended := [entry for _, entry in sorted(self._mended.copy().items())]:
            counts = collections.Counter(repair for repairs, _ in mended for repair in repairs)
            parts = (repair.describe(counts[repair]) for repair in sorted(counts))
            log.warning(f"In the records, {' and '.join(parts)}. The first is in {mended[0][1]}.")

    def names_shared_with(self, training: RecordDataset) -> list[str]:
        """Returns the names of the images in both sets, among the records read so far."""
        is_shared = (self._digests > 0) & np.isin(self._digests, training._digests)
        records = map(self.record, np.flatnonzero(is_shared).tolist())
        return [record.name or record.place for record in records]
