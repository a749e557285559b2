"""A data set's examples by number, with a tally of what had to be mended."""

from __future__ import annotations

import time

import google_crc32c
import numpy as np

from object_detection.config.sources import DataSet
from object_detection.console import counted, log
from object_detection.inputs import parsing
from object_detection.inputs.example import Example
from object_detection.inputs.index import RecordIndex

PREVIEW_RECORDS = 1000
PREVIEW_SECONDS = 1.0


class Reader:
    def __init__(self, data: DataSet, sample_1_of: int = 0, for_evaluation: bool = False) -> None:
        """Evaluation takes a file that lacks its end, as a well-known tutorial's test set does."""
        self.data = data
        self._index = RecordIndex(data.paths, cut_off_is_error=not for_evaluation)
        self.records = len(self._index)
        self._numbers = range(0, self.records, sample_1_of or data.reader.sample_1_of_n_examples)
        self._fingerprints = np.zeros(len(self), np.uint64)
        self._mended: dict[int, tuple[int, int, str]] = {}
        self._reported = False

    def __len__(self) -> int:
        return len(self._numbers)

    def record(self, number: int) -> parsing.Record:
        position = self._numbers[number]
        record = parsing.parse(
            self._index.read(position), self._index.place(position), self.data.labels
        )
        self._fingerprints[number] = len(record.encoded) << 32 | google_crc32c.value(record.encoded)
        dropped = int((~record.objects.has_area).sum())
        if record.clipped or dropped:
            self._mended[number] = (record.clipped, dropped, record.place)
        return record

    def example(self, number: int) -> Example:
        return self.record(number).decode(self.data.masks)

    def preview(self) -> None:
        """Checks a moment's worth of records, so that a fault in all of them shows at once."""
        deadline = time.monotonic() + PREVIEW_SECONDS
        self.example(0)
        for number in range(min(len(self), PREVIEW_RECORDS)):
            self.record(number)
            if time.monotonic() > deadline:
                break
        self.report()

    def quiet(self) -> None:
        """For records that another reader reports on."""
        self._reported = True

    def report(self, final: bool = False) -> None:
        """Warns once of mended boxes: when every record has been seen, or else at the end."""
        if self._reported or not (final or self._fingerprints.all()):
            return
        self._reported = True
        if mended := [entry for _, entry in sorted(self._mended.copy().items())]:
            clipped, dropped = sum(one[0] for one in mended), sum(one[1] for one in mended)
            parts = [f"clipped {counted(clipped, 'box')} that stuck out of the image"] * bool(
                clipped
            )
            parts += [f"dropped {counted(dropped, 'box')} with no area"] * bool(dropped)
            log.warning(f"In the records, {' and '.join(parts)}. The first is in {mended[0][2]}.")

    def warn_if_sharing(self, training: Reader) -> bool:
        """Among the records that have been read so far."""
        seen = self._fingerprints[self._fingerprints > 0]
        if shared := int(np.isin(seen, training._fingerprints).sum()):
            log.warning(
                f"Training and evaluation share {counted(shared, 'image')} (of {len(self)} in "
                f"{self.data.paths[0]}), so the scores will look better than they are. Evaluate "
                "on images that training never sees."
            )
        return bool(shared)
