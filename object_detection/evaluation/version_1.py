"""Recognizes what the scores of format version 1 measured, which they did not record."""

from __future__ import annotations

from object_detection.common.errors import Findings, InputError
from object_detection.config import sources
from object_detection.config.pipeline import Message
from object_detection.evaluation.evaluation_set import record_numbers, settings_digests
from object_detection.inputs.index import RecordIndex
from object_detection.policy.scores import Measurement
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files


def equivalent(run: RunFolder, new: Measurement, message: Message) -> Measurement | None:
    """Returns the measurement of the run's version 1 scores, if `new` measures the same.

    Those scores recorded only their metric and their number of images. The rest is taken from the
    config that the run folder has kept, so this must be asked before that is replaced.
    """
    old = {score.measurement for score in run.scores() if not score.measurement.images}
    alike = [one for one in old if one.headline == new.headline and one.count in (0, new.count)]
    if not alike or run.config is None:
        return alike[0] if alike else None
    before = run.config.message
    if settings_digests(before, False)[0] != new.settings:
        return None
    found = sources.evaluation_sets(run.config, Findings())
    try:
        index = RecordIndex(found[0].paths, cut_off_is_error=False) if found else None
    except InputError:
        index = None
    if index is None:  # The records have moved, so their names must do.
        return alike[0] if _record_names(before) == _record_names(message) else None
    reader = found[0].reader
    # A flag may have sampled the records, which the config does not show.
    for sample in {
        reader.sample_1_of_n_examples,
        max(len(index) // new.count, 1),
        -(-len(index) // new.count),
    }:
        if (
            index.digest(record_numbers(len(index), sample, reader.shuffle, before.eval_config))
            == new.images
        ):
            return alike[0]
    return None


def _record_names(message: Message) -> list[str]:
    paths = (one.tf_record_input_reader.input_path for one in message.eval_input_reader[:1])
    return [files.foreign_base_name(path) for several in paths for path in several]
