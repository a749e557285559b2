"""The checks that read the label map, the records and the fine-tune checkpoint."""

from __future__ import annotations

import operator
from collections.abc import Iterator

import numpy as np
from PIL import Image

from object_detection.architectures.weights import fine_tuning
from object_detection.common import console
from object_detection.common.errors import Findings
from object_detection.config import catalog as models
from object_detection.config import metric_names, sources
from object_detection.config.fitting import anchor_fit
from object_detection.config.pipeline import Pipeline
from object_detection.engine import devices
from object_detection.engine.options import TrainOptions
from object_detection.engine.step_graph import StepGraph
from object_detection.evaluation import drawing, visualization
from object_detection.inputs import batches, survey
from object_detection.inputs.dataset import RecordDataset
from object_detection.inputs.survey import Survey
from object_detection.policy import forecast
from object_detection.storage import atomic, files, outputs, photos
from object_detection.zoo import catalog, download

SAMPLES = 16


def _class_table(surveys: list[Survey], overlaps: dict[int, np.ndarray]) -> str:
    names = {n: name for one in reversed(surveys) for n, name in one.source.labels.names.items()}
    header, totals = ["id", "class"], ["", "all"]
    for one in surveys:
        title = "train" if one.source.name == "train" else f"eval_{one.source.name}"
        header += [f"{title} images", f"{title} boxes"]
        totals += [str(len(one.names)), str(one.boxes_by_class.total())]
    columns = [column for one in surveys for column in (one.images_by_class, one.boxes_by_class)]
    rows: list[list[object]] = [
        [n, names[n], *(column[n] for column in columns)] for n in sorted(names)
    ]
    if overlaps:
        header += ["anchors cover", "median IoU"]
        totals += ["", ""]
        for row, number in zip(rows, sorted(names), strict=True):
            best = overlaps.get(number)
            row += (
                ["", ""]
                if best is None
                else [f"{np.mean(best >= anchor_fit.COVERED):.0%}", f"{np.median(best):.2f}"]
            )
    return f"\n{console.table(header, [*rows, totals])}\n"


def _write_samples(pipeline: Pipeline, dataset: RecordDataset, folder: str) -> str:
    outputs.make_folder(folder)
    config = pipeline.message.train_config
    source = batches.TrainingBatches(pipeline.detector, config, dataset, 1)
    for number in range(SAMPLES):
        example, seed = source.augmented(config.seed, number)
        resized = batches.resize(example, pipeline.detector.image_resizer, seed)
        pixels = resized.example.image[: resized.size[0], : resized.size[1]].clip(0, 255)
        image = Image.fromarray(np.broadcast_to(pixels, (*pixels.shape[:2], 3)).astype(np.uint8))
        drawing.draw(
            image,
            visualization.groundtruth_marks(resized.example.objects, dataset.source.labels.names),
        )
        path = files.join(folder, f"sample-{number + 1:02d}.jpg")
        atomic.write_atomically(path, photos.encoded(image, "JPEG"))
    return f"Wrote {SAMPLES} samples to {folder}, as the model will see them."


def _check_model(
    pipeline: Pipeline, options: TrainOptions, training: Survey | None
) -> Iterator[str]:
    images, names = (len(training.names), training.source.labels.names) if training else (0, {})
    message, config = pipeline.message, sources.located(pipeline).train_config
    graph = StepGraph(message.model, config, options.script, pipeline.place, message.graph_rewriter)
    graph.build(devices.choose(1, True, None), 1)
    need = forecast.disk(
        options.rules(message, images), 0, graph.checkpoint_bytes, graph.optimizer_bytes
    )
    media = (
        f"at most {config.max_event_disk_mb:g} MB"
        if config.max_event_disk_mb
        else "to that without limit"
    )
    size = console.size(graph.checkpoint_bytes)
    if config.keep_optimizer_state:
        slim = console.size(graph.checkpoint_bytes - graph.optimizer_bytes)
        size += f" ({slim} without the optimizer's state)"
    yield (
        f"A checkpoint is {size}, and the run needs {need} of disk "
        f"for them. Pictures and histograms add {media}."
    )
    place = pipeline.place("train_config.fine_tune_checkpoint")
    archive = catalog.find(config.fine_tune_checkpoint, place)
    if archive and not files.is_folder(download.folder_of(archive)):
        yield f"Training will first download {archive.name}."
    elif config.fine_tune_checkpoint:
        graph.fine_tuned(fine_tuning.read(config, message.model, place), names)


def _check_training_set(
    pipeline: Pipeline, training: Survey, overlaps: dict[int, np.ndarray], findings: Findings
) -> None:
    names, path = training.source.labels.names, training.source.paths[0]
    if empty := [name for n, name in names.items() if not training.boxes_by_class[n]]:
        findings.warn(
            path, f"no boxes of {console.listed(empty)}, so the model cannot learn those."
        )
    if missed := [names[n] for n, best in overlaps.items() if np.median(best) < anchor_fit.COVERED]:
        findings.warn(
            pipeline.place("model"),
            f"the anchors cover under half of the boxes of {console.listed(missed)}, which will be"
            " hard to learn. Change the anchors' scales or the image's size; `object-detection"
            " init` fits both.",
        )


def _check_limits(
    pipeline: Pipeline, options: TrainOptions, surveys: list[Survey], findings: Findings
) -> None:
    """Names each limit on detections that the objects of one photo pass."""
    message, in_all, of_a_class = pipeline.message, 0, 0
    for one in surveys:
        for classes in np.split(one.boxes[:, 0].astype(int), np.cumsum(one.boxes_per_image)):
            in_all = max(in_all, len(classes))
            of_a_class = max(of_a_class, np.bincount(classes, minlength=1).max())
    limits = {}
    if not pipeline.detector.image_resizer.tiling.size:  # Otherwise they hold for each tile.
        model = f"model.{models.chosen(message.model)}"
        limits = {
            f"{model}.{key}": by_class
            for key, by_class in models.family(message.model).limits(pipeline.detector).items()
        }
    if any(one.coco for one in metric_names.sets(message.eval_config, options.script.metrics_set)):
        limits["eval_config.max_detections_per_image"] = True
    for key, by_class in limits.items():
        limit, most = operator.attrgetter(key)(message), of_a_class if by_class else in_all
        if most > limit:
            findings.warn(
                pipeline.place(key),
                f"{key.rpartition('.')[2]} is {limit}, but a photo has {most} objects"
                f"{' of one class' if by_class else ''}, so some can never count as found. Make it "
                f"{most} or more.",
            )


def check(
    pipeline: Pipeline, options: TrainOptions, findings: Findings, samples_folder: str | None
) -> Iterator[str]:
    is_sound = not findings.errors
    train, others = sources.training_set(pipeline, findings), []
    if pipeline.message.eval_input_reader or options.rules(pipeline.message).evaluates:
        others = sources.evaluation_sets(pipeline, findings)
    if train and others:
        sources.check_same_classes(train, others, findings)
        names = list(others[0].labels.unique_names.values())
        metric_names.check_rules(pipeline, findings, class_names=names)
    surveys: list[Survey] = []
    for source in filter(None, (train, *others)):
        with findings.collecting():
            surveys.append(survey.read(RecordDataset(source, 1), findings))
    training = next((one for one in surveys if one.source is train), None)
    overlaps = (
        anchor_fit.overlaps_by_class(pipeline.message.model, training.boxes)
        if training and is_sound
        else {}
    )
    if surveys:
        yield _class_table(surveys, overlaps)
    if is_sound:
        _check_limits(pipeline, options, surveys, findings)
    if training:
        for other in surveys[1:]:
            survey.warn_of_copies(training, other, findings)
    if training and not findings.errors:
        _check_training_set(pipeline, training, overlaps, findings)
        if samples_folder:
            yield _write_samples(pipeline, training.dataset, samples_folder)
    if is_sound:
        with findings.collecting():
            yield from _check_model(pipeline, options, training)
