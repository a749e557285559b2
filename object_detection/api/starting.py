"""From a folder of labelled photos to records and a config that is ready to train."""

from __future__ import annotations

import itertools
import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from object_detection import console, files, outputs
from object_detection.api.records import check_split, existing
from object_detection.config import label_map as label_maps
from object_detection.config import loader
from object_detection.config.pipeline import Source, predicts_masks
from object_detection.errors import InputError, suggestion
from object_detection.protos import model_pb2
from object_detection.runs import checkpoint_paths, layout
from object_detection.zoo import catalog, download

if TYPE_CHECKING:
    from object_detection.config.starter import StartingWeights
    from object_detection.labelled.record_writer import Records

DEFAULT_MODEL = "ssdlite_mobilenet_v2"
FROM_SCRATCH_MODEL = "quick_start"
NO_WEIGHTS = "none"
_UNFINISHED = ".init.json"
"""The list of the files that `init` is writing, which is removed once they are all there."""
_DATA = [f"data/{name}" for name in ("train.record", "test.record", "label_map.pbtxt")]
_FEWEST_TO_LEARN, _FEWEST_TO_SCORE = 10, 3


@dataclass(frozen=True)
class Project:
    """What `init` wrote. As a path, it stands for its config."""

    config: str
    records: Records
    run: str
    """A folder for the run, which is not there yet."""

    def __fspath__(self) -> str:
        return self.config


def _config_beside(weights: str) -> str:
    if archive := catalog.find(weights, "--weights"):
        configs = catalog.starting_configs().values()
        if ours := next((path for path in configs if catalog.weights_of(path) == archive), None):
            return str(ours)
    folder = checkpoint_paths.home(checkpoint_paths.resolve_weights(weights, "--weights"))
    if files.exists(files.join(folder, layout.CONFIG)):
        return files.join(folder, layout.CONFIG)
    raise InputError(
        f"--weights: there is no {layout.CONFIG} beside {weights}, so the model is not known. Put"
        " it there, or name the model with --model."
    )


def _model_and_own_weights(
    name: str | None, weights: str | None
) -> tuple[model_pb2.DetectionModel, str | None]:
    """Returns the model, and the weights that were trained with it, if they are known."""
    configs = catalog.starting_configs()
    if name and name not in configs:
        if name.removeprefix(catalog.SCHEME) not in catalog.archives():
            hint = suggestion(name, [*configs, *catalog.archives()])
            raise InputError(
                f'--model: there is no "{name}".{hint} `object-detection models` lists them.'
            )
        own: str | None = catalog.SCHEME + name.removeprefix(catalog.SCHEME)
        path = _config_beside(str(own))
    elif name or weights in (None, NO_WEIGHTS):
        chosen = configs[name or (FROM_SCRATCH_MODEL if weights else DEFAULT_MODEL)]
        archive, path = catalog.weights_of(chosen), str(chosen)
        own = catalog.SCHEME + archive.name if archive else None
    else:
        own, path = weights, _config_beside(str(weights))
    return loader.load(Source(path), loader.Use.MODEL).message.model, own


def _local_weights(path: str, model: model_pb2.DetectionModel) -> StartingWeights:
    """Looks inside, so that weights of another model are refused before anything is written."""
    from object_detection.architectures import restore
    from object_detection.config.starter import StartingWeights
    from object_detection.exporting import inference_graph
    from object_detection.runs import frozen_weights

    path = files.resolved(checkpoint_paths.resolve_weights(path, "--weights"))
    read = frozen_weights.read if path.endswith(".pb") else restore.read_weights
    values, shapes = read(path, "--weights"), inference_graph.weight_shapes(model)
    fitting = {
        name for name, shape in shapes.items() if name in values and values[name].shape == shape
    }
    if not any(map(restore.is_in_extractor, values)):
        return StartingWeights(path, "classification", has_all_statistics=False)
    if not any(restore.is_in_extractor(name) and restore.is_kernel(name) for name in fitting):
        raise InputError(
            f"--weights: {path} does not fit the model, because {restore.misfit(values, shapes)}."
            " Name their own model with --model, or put their own pipeline.config beside them."
        )
    statistics = {name for name in shapes if "/moving_mean" in name}
    return StartingWeights(path, "detection", statistics <= fitting)


def _model_and_weights(
    name: str | None, wanted: str | None
) -> tuple[model_pb2.DetectionModel, StartingWeights | None]:
    from object_detection.config.starter import StartingWeights

    model, own = _model_and_own_weights(name, wanted)
    path = wanted or own
    if path is None or path == NO_WEIGHTS:
        return model, None
    if catalog.find(path, "--weights"):
        return model, StartingWeights(path, has_all_statistics=path == own)
    return model, _local_weights(path, model)


def _fresh_run(folder: str) -> str:
    names = itertools.chain(["run"], (f"run{number}" for number in itertools.count(2)))
    return next(path for name in names if not files.exists(path := files.join(folder, name)))


def _refuse_overwriting(folder: str) -> None:
    leftovers = outputs.read_record(folder, _UNFINISHED).get("files", ())
    data = [f"data/{name}" for name in sorted(files.names(files.join(folder, "data")))]
    ours = [name for name in data if (".record" in name or name in _DATA) and "/." not in name]
    for name in (layout.CONFIG, *ours):
        if name not in leftovers and files.exists(files.join(folder, name)):
            raise InputError(
                f"{files.join(folder, name)} is there already, and init overwrites nothing. Name"
                " another --output_dir."
            )


def _name_scarce_classes(records: Records) -> None:
    for part, least, verb in (
        ("train", _FEWEST_TO_LEARN, "learn"),
        ("test", _FEWEST_TO_SCORE, "score"),
    ):
        counts = records.class_boxes[part]
        scarce = [
            f"{name} ({counts[n]})" for n, name in records.classes.items() if counts[n] < least
        ]
        if scarce:
            console.log.info(
                f"Too few boxes in {part}.record to {verb} well: {console.listed(scarce)}. Label"
                f" more, until each has at least {least}."
            )


@console.logged
def init(
    labels: files.Path,
    output_dir: files.Path = ".",
    *,
    model: str | None = None,
    weights: files.Path | None = None,
    steps: int | None = None,
    images: files.Path | None = None,
    test_fraction: float | None = None,
    seed: int | None = None,
    new_split: bool = False,
    keep_clips: bool = True,
    label_map: files.Path | None = None,
    skip_bad: bool = False,
) -> Project:
    """Makes records under data/, and a pipeline.config that is fitted to them.

    The options are the flags of `object-detection init`. Nothing is overwritten.

    Returns:
        The config, the records, and a folder for the run.

    Raises:
        InputError: The set or an option is wrong, or a file is in the way. Nothing is written.
    """
    folder = files.resolved(output_dir)
    is_clear = files.same(folder, ".") or not any(map(files.exists, _DATA))
    _refuse_overwriting(folder)
    source, image_folder = existing(labels), existing(images) if images else None
    check_split(test_fraction, seed)
    given = label_maps.load(files.resolved(label_map)) if label_map else None
    if steps is not None and not 0 < steps < 2**32:
        raise InputError(f"--steps cannot be {steps}. Write a whole number from 1 to {2**32 - 1}.")
    detector, start = _model_and_weights(model, files.as_text(weights) if weights else None)
    import numpy as np

    from object_detection.config import starter
    from object_detection.labelled import conversion, known_photos, partition

    options = conversion.Options(
        image_folder,
        partition.SplitOptions(test_fraction, seed, new_split, keep_clips),
        labels=given,
        masks=predicts_masks(detector),
        overwrite=True,
        skip_bad=skip_bad,
        needs_test_set=True,
    )

    def for_config(path: str) -> str:
        """Writes a path from the project's folder, unless it also names a file from here."""
        if path.startswith(catalog.SCHEME) or files.is_remote(path):
            return path
        return files.relative(path, folder if is_clear else os.devnull)

    config = files.join(folder, layout.CONFIG)
    names = [*_DATA, "data/holdout.record", f"data/{known_photos.FILE}", layout.CONFIG]
    with (
        conversion.prepared(source, options) as prepared,
        outputs.writing(folder, _UNFINISHED, names, "Name another --output_dir.", names[-2:-1]),
    ):
        records = prepared.write(files.join(folder, "data"))
        train, test, map_path = (for_config(files.join(folder, name)) for name in _DATA)
        boxes = np.concatenate(records.training_boxes)
        facts = starter.DataFacts(
            train,
            test,
            map_path,
            records.classes,
            records.images["train"],
            boxes,
            records.most_boxes,
        )
        start = start and replace(start, path=for_config(start.path))
        files.write_atomically(config, starter.config_text(detector, start, facts, steps).encode())
    files.remove(files.join(folder, _UNFINISHED))
    _name_scarce_classes(records)
    archive = catalog.find(start.path, "--weights") if start else None
    if archive and not files.is_folder(download.folder_of(archive)):
        size = f" ({console.size(archive.bytes)})" if archive.bytes else ""
        console.log.info(f"Training will first download {archive.name}{size}.")
    return Project(config, records, _fresh_run(folder))
