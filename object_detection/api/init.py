"""From a folder of labelled photos to records and a config that is ready to train."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from object_detection.api.records import check_split, existing
from object_detection.common import console
from object_detection.common.errors import InputError, suggestion
from object_detection.config import label_map as label_maps
from object_detection.config import loader, locations
from object_detection.config.pipeline import Source, predicts_masks
from object_detection.protos import model_pb2
from object_detection.runs import layout
from object_detection.runs.best import Best
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files, outputs
from object_detection.zoo import catalog, download

if TYPE_CHECKING:
    from object_detection.config.fitting.recipe import StartingWeights
    from object_detection.labelled.record_writer import Records

DEFAULT_MODEL = "yolox_nano"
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
    """A folder that holds no earlier run."""

    def __fspath__(self) -> str:
        return self.config


def _config_beside(weights: str) -> str:
    if archive := catalog.find(weights, "--weights"):
        configs = catalog.starting_configs().values()
        if ours := next((path for path in configs if catalog.weights_of(path) == archive), None):
            return str(ours)
    from object_detection.architectures.weights import weight_sources

    found = checkpoint_paths.resolve_weights(weights, "--weights")
    if name := weight_sources.model_name(found, "--weights"):
        return str(catalog.starting_configs()[name])
    folder = checkpoint_paths.home(found)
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
    from object_detection.architectures.weights import restore, weight_sources
    from object_detection.config.fitting.recipe import StartingWeights
    from object_detection.exporting import inference_graph

    path = files.resolved(checkpoint_paths.resolve_weights(path, "--weights"))
    values = weight_sources.read(path, "--weights", model).values
    shapes = inference_graph.weight_shapes(model)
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
    from object_detection.config.fitting.recipe import StartingWeights

    model, own = _model_and_own_weights(name, wanted)
    path = wanted or own
    if path is None or path == NO_WEIGHTS:
        return model, None
    if catalog.find(path, "--weights"):
        return model, StartingWeights(path, has_all_statistics=path == own)
    return model, _local_weights(path, model)


def _best_of_run(weights: str) -> str:
    """Returns the best checkpoint if the weights are a run's folder, and says which it is."""
    if catalog.find(weights, "--weights") or weights == NO_WEIGHTS or not files.is_folder(weights):
        return weights
    run = RunFolder.read(weights)
    if (best := Best.of(run)).step is not None:
        console.log.info(" ".join([f"Starting from the best checkpoint, {best}.", *best.caveats()]))
        return run.prefix(best.step)
    if run.checkpoints:
        console.log.info(f"No checkpoint in {weights} has a score, so the newest is taken.")
    return weights


def _fresh_run(folder: str) -> str:
    """Makes the folder unless it is `run`, so that a `train` without flags cannot miss it."""
    names = itertools.chain(["run"], (f"run{number}" for number in itertools.count(2)))
    run = next(path for name in names if not files.exists(path := files.join(folder, name)))
    if files.base_name(run) != "run":
        files.make_folder(run)
    return run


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
    minutes: float | None = None,
    size: int | None = None,
    tile: int | None = None,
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
    import numpy as np

    from object_detection.config.fitting import recipe, starter

    wishes = recipe.Wishes(steps, minutes, size, tile)
    wanted = _best_of_run(files.as_text(weights)) if weights else None
    detector, start = _model_and_weights(model, wanted)
    wishes.check(detector)
    from object_detection.labelled import conversion, known_photos, split_assignment
    from object_detection.labelled.earlier_run import EarlierRun

    is_local = start and not catalog.find(start.path, "--weights")
    earlier = EarlierRun.of(start.path) if start and is_local else None
    known = earlier.known if earlier else known_photos.KnownPhotos()
    trained = earlier.trained if earlier else known_photos.TrainedPhotos()
    options = conversion.Options(
        image_folder,
        split_assignment.SplitOptions(test_fraction, seed, new_split, keep_clips, known, trained),
        labels=given,
        earlier_labels=earlier.labels if earlier else None,
        masks=predicts_masks(detector),
        overwrite=True,
        skip_bad=skip_bad,
        needs_test_set=True,
    )

    def for_config(path: str) -> str:
        """Writes a path from the project's folder, so that the project can move."""
        if path.startswith(catalog.SCHEME) or files.is_remote(path):
            return path
        return files.relative(path, folder)

    config = files.join(folder, layout.CONFIG)
    photo_list = f"data/{known_photos.FILE}"
    names = [*_DATA, "data/holdout.record", photo_list, layout.CONFIG]
    names += earlier.file_names() if earlier else []
    with (
        conversion.prepared(source, options) as prepared,
        outputs.writing(folder, _UNFINISHED, names, "Name another --output_dir.", [photo_list]),
    ):
        records = prepared.write(files.join(folder, "data"))
        train, test, map_path = (for_config(files.join(folder, name)) for name in _DATA)
        boxes = np.concatenate(records.training_boxes)
        facts = recipe.DataFacts(
            train,
            test,
            map_path,
            records.classes,
            records.images["train"],
            boxes,
            records.most_boxes,
        )
        if start:
            path = earlier.copy_into(folder) if earlier else start.path
            start = replace(start, path=for_config(path))
        chosen = recipe.choose(detector, start, facts, wishes)
        if minutes:
            from object_detection.api import timing

            steps = timing.steps_in(minutes, starter.text(chosen, start, facts), folder)
            chosen = recipe.choose(
                detector, start, facts, replace(wishes, steps=steps, minutes=None)
            )
        if not is_clear:  # The same relative paths lead to other records from here.
            locations.mark_project(folder, folder)
        atomic.write_atomically(config, starter.text(chosen, start, facts).encode())
    files.remove(files.join(folder, _UNFINISHED))
    for note in chosen.notes:
        console.log.info(note)
    _name_scarce_classes(records)
    archive = catalog.find(start.path, "--weights") if start else None
    if archive and not files.is_folder(download.folder_of(archive)):
        length = f" ({console.size(archive.bytes)})" if archive.bytes else ""
        console.log.info(f"Training will first download {archive.name}{length}.")
    return Project(config, records, _fresh_run(folder))
