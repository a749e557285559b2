"""From a folder of labelled photos to records and a config that is ready to train."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from object_detection import console, files
from object_detection.config import loader, sources
from object_detection.config.pipeline import Source, predicts_masks
from object_detection.errors import InputError, suggestion
from object_detection.protos import model_pb2
from object_detection.runs import checkpoint_paths, layout
from object_detection.zoo import catalog, download

if TYPE_CHECKING:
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
    folder = files.parent(checkpoint_paths.resolve_weights(weights, "--weights"))
    # TF2 keeps the checkpoint one folder below the config.
    for one in (folder, files.parent(files.absolute(folder)))[
        : 2 if files.base_name(folder) == "checkpoint" else 1
    ]:
        if files.exists(files.join(one, layout.CONFIG)):
            return files.join(one, layout.CONFIG)
    raise InputError(
        f"--weights: there is no {layout.CONFIG} beside {weights}, so the model is not known. Put"
        " it there, or name the model with --model."
    )


def _model_and_weights(
    name: str | None, weights: str | None
) -> tuple[model_pb2.DetectionModel, str]:
    """Returns the model, and its fine_tune_checkpoint, which is empty for none."""
    configs = catalog.starting_configs()
    if name and name not in configs:
        if name.removeprefix(catalog.SCHEME) not in catalog.archives():
            hint = suggestion(name, [*configs, *catalog.archives()])
            raise InputError(
                f'--model: there is no "{name}".{hint} `object-detection models` lists them.'
            )
        own_weights = catalog.SCHEME + name.removeprefix(catalog.SCHEME)
        path = _config_beside(own_weights)
    elif name or weights in (None, NO_WEIGHTS):
        chosen = configs[name or (FROM_SCRATCH_MODEL if weights else DEFAULT_MODEL)]
        archive, path = catalog.weights_of(chosen), str(chosen)
        own_weights = catalog.SCHEME + archive.name if archive else ""
    else:
        own_weights, path = "", _config_beside(str(weights))
    model = loader.load(Source(path), loader.Use.MODEL).message.model
    if weights in (None, NO_WEIGHTS):
        return model, "" if weights else own_weights
    if catalog.find(str(weights), "--weights"):
        return model, str(weights)
    return model, checkpoint_paths.resolve_weights(str(weights), "--weights")


def _for_config(path: str, folder: str) -> str:
    """Paths in a config are relative to where the command runs.

    Only there can they stay relative.
    """
    if path.startswith(catalog.SCHEME) or files.is_remote(path) or not path:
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
    config, data = files.join(folder, layout.CONFIG), files.join(folder, "data")
    for path in (
        config,
        *(
            files.join(data, n)
            for n in files.names(data)
            if ".record" in n or n == "label_map.pbtxt"
        ),
    ):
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
    files.write_atomically(
        config, starter.config_text(detector, _for_config(start, folder), facts, steps).encode()
    )
    if (archive := catalog.find(start, "")) and not files.is_folder(download.folder_of(archive)):
        size = f" ({console.size(archive.bytes)})" if archive.bytes else ""
        console.log.info(f"Training will first download {archive.name}{size}.")
    return Project(config, records)
