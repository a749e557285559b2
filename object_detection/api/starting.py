"""From a folder of labelled photos to records and a config that is ready to train."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from object_detection import console, files
from object_detection.config import loader, sources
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


@dataclass(frozen=True)
class Project:
    """This is what `init` wrote. As a path, it stands for its config."""

    config: str
    records: Records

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

    path = checkpoint_paths.resolve_weights(path, "--weights")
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


def _for_config(path: str, folder: str) -> str:
    """Keeps a path relative only if the config is written where the commands will run."""
    if path.startswith(catalog.SCHEME) or files.is_remote(path):
        return path
    return files.relative(path, "." if files.same(folder, ".") else os.devnull)


@console.logged
def init(
    labels: files.Path,
    output_dir: files.Path = ".",
    *,
    model: str | None = None,
    weights: files.Path | None = None,
    steps: int | None = None,
    images: files.Path | None = None,
    skip_bad: bool = False,
) -> Project:
    """Makes records under data/, and a pipeline.config that is fitted to them.

    The options are the flags of `object-detection init`. Nothing is overwritten.
    """
    source, folder = files.as_text(labels), files.as_text(output_dir)
    config, data = (
        name if folder == "." else files.join(folder, name) for name in (layout.CONFIG, "data")
    )
    ours = [name for name in files.names(data) if ".record" in name or name == "label_map.pbtxt"]
    for path in (config, *(files.join(data, name) for name in ours)):
        if files.exists(path):
            raise InputError(
                f"{path} is there already, and init overwrites nothing. Name another --output_dir."
            )
    if not files.exists(source):
        raise InputError(sources.not_found(source))
    if steps is not None and not 0 < steps < 2**32:
        raise InputError(f"--steps cannot be {steps}. Write a whole number from 1 to {2**32 - 1}.")
    detector, start = _model_and_weights(model, files.as_text(weights) if weights else None)
    import numpy as np

    from object_detection.config import starter
    from object_detection.labelled import conversion

    options = conversion.Options(
        files.as_text(images) if images else None,
        masks=predicts_masks(detector),
        skip_bad=skip_bad,
        needs_test_set=True,
    )
    records = conversion.convert(source, data, options)
    paths = [
        _for_config(files.join(data, name), folder)
        for name in ("train.record", "test.record", "label_map.pbtxt")
    ]
    facts = starter.DataFacts(
        paths[0],
        paths[1],
        paths[2],
        records.classes,
        records.images["train"],
        np.concatenate(records.training_boxes),
    )
    if start:
        start = replace(start, path=_for_config(start.path, folder))
    files.write_atomically(config, starter.config_text(detector, start, facts, steps).encode())
    archive = catalog.find(start.path, "--weights") if start else None
    if archive and not files.is_folder(download.folder_of(archive)):
        size = f" ({console.size(archive.bytes)})" if archive.bytes else ""
        console.log.info(f"Training will first download {archive.name}{size}.")
    return Project(config, records)
