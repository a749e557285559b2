"""The model and the weights that `init` starts from, by its --model and --weights."""

from __future__ import annotations

from object_detection.common import console
from object_detection.common.errors import InputError, suggestion
from object_detection.config import loader
from object_detection.config.fitting.recipe import StartingWeights
from object_detection.config.pipeline import Source, detector
from object_detection.protos import model_pb2
from object_detection.protos.image_resizer_pb2 import ImageResizer
from object_detection.runs import layout, trained_settings
from object_detection.runs.best import Best
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import files
from object_detection.zoo import catalog

FROM_SCRATCH_MODEL = "quick_start"
NO_WEIGHTS = "none"


def _config_beside(weights: str) -> str:
    """Returns the path of the config that goes with some weights."""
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


def _model_at(config: str, weights: str | None = None) -> model_pb2.DetectionModel:
    """Returns a config's model, as it trained the weights if those are a run's checkpoint."""
    pipeline = loader.load(Source(config), loader.Use.MODEL)
    if weights and files.same(files.parent(weights), files.parent(config)):
        pipeline = trained_settings.applied(pipeline, layout.stem(weights), is_named=False)
    return pipeline.message.model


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
        own = catalog.SCHEME + name.removeprefix(catalog.SCHEME)
        return _model_at(_config_beside(own)), own
    if weights and weights != NO_WEIGHTS and not name:
        return _model_at(_config_beside(weights), weights), weights
    chosen = configs[name or (FROM_SCRATCH_MODEL if weights else catalog.DEFAULT_MODEL)]
    archive = catalog.weights_of(chosen)
    return _model_at(str(chosen)), catalog.SCHEME + archive.name if archive else None


def _earlier_input(prefix: str) -> ImageResizer | None:
    """Returns the resizer with which a run of ours trained a checkpoint, or its export."""
    run = RunFolder.read(checkpoint_paths.home(prefix))
    if not (run.config and run.stored_labels):
        return None
    trained = trained_settings.model_at(run, layout.step_at(prefix) or 0)
    return detector(trained or run.config.message.model).image_resizer


def _local_weights(path: str, model: model_pb2.DetectionModel) -> StartingWeights:
    """Describes the weights at a path, and refuses those of another model."""
    from object_detection.architectures.weights import restore, weight_sources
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
    return StartingWeights(path, "detection", statistics <= fitting, _earlier_input(path))


def choose(
    name: str | None, wanted: str | None
) -> tuple[model_pb2.DetectionModel, StartingWeights | None]:
    """Returns the model, and the weights to fine-tune if there are any."""

    wanted = wanted and _best_of_run(wanted)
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
