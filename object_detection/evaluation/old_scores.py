"""Recognizes the scores of earlier formats that measured what a new evaluation measures."""

from __future__ import annotations

import dataclasses
import itertools

from object_detection.common.errors import Findings, InputError
from object_detection.config import model_settings, sources
from object_detection.config.pipeline import Message
from object_detection.evaluation.evaluation_set import record_numbers, settings_digests
from object_detection.inputs.index import RecordIndex
from object_detection.policy.scores import Measurement
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files


def equivalent(run: RunFolder, new: Measurement, message: Message) -> Measurement | None:
    """Returns the older description of `new` under which the run has scores, if it has any.

    It reads the run's copy of the config, so ask before that is replaced.
    """
    return _of_version_3(run, new, message) or _of_version_1(run, new, message)


def _of_version_3(run: RunFolder, new: Measurement, message: Message) -> Measurement | None:
    """Finds scores whose digests also counted fields that change nothing, like frozen_stages."""
    stored = {score.measurement for score in run.scores()} - {new}
    configs = [message, *([run.config.message] if run.config else [])] if stored else []
    for config, masks in itertools.product(configs, (False, True)):
        if settings_digests(config, masks) == (new.settings, new.loss_settings):
            settings, loss = settings_digests(config, masks, model_settings.as_version_3)
            if (old := dataclasses.replace(new, settings=settings, loss_settings=loss)) in stored:
                return old
    return None


def _of_version_1(run: RunFolder, new: Measurement, message: Message) -> Measurement | None:
    """Finds scores that recorded only their metric and count, by the run's config."""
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
