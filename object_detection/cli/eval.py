"""Scores each new checkpoint in --checkpoint_dir until its trainer has finished."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Sequence
from dataclasses import dataclass

from object_detection import files
from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing import locating
from object_detection.cli.flags import Parser
from object_detection.config import loading, metric_names, sources
from object_detection.config.pipeline import Source
from object_detection.console import log
from object_detection.errors import Findings

_BLOCKS = {
    "model": "model_config_path",
    "eval_config": "eval_config_path",
    "eval_input_reader": "input_config_path",
}


@dataclass(frozen=True)
class Request:
    checkpoints: str
    folder: str
    once: bool
    everything: bool = False
    on_training_data: bool = False
    sample: int = 0
    model_main: bool = False
    """Results go to subfolders named after the readers, and the default metrics are COCO's."""


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection eval", __doc__, lenient=True)
    parser.flag("checkpoint_dir", "the run's folder, or one checkpoint", metavar="FOLDER")
    parser.flag("eval_dir", "where the results go", metavar="FOLDER")
    parser.config_flags(_BLOCKS)
    parser.switch("run_once", "score the newest checkpoint, and end")
    parser.switch(
        "eval_all_checkpoints", "score every checkpoint that has no score yet, and mark the best"
    )
    parser.switch("eval_training_data", "score on the training images")
    flags = parser.read(words)
    parser.require(flags, "checkpoint_dir", "eval_dir")
    request = Request(
        flags.checkpoint_dir,
        flags.eval_dir,
        flags.run_once,
        flags.eval_all_checkpoints,
        flags.eval_training_data,
    )
    start(parser.source(flags, _BLOCKS), request)


def _folders(request: Request, sets: Sequence[sources.DataSet]) -> list[str]:
    named = [files.join(request.folder, f"eval_{data.name}") for data in sets]
    # A run folder has a history and curves of its own, which these must not mix with.
    is_run = files.same(request.folder, request.checkpoints) or bool(
        run_folder.listing(request.folder)
    )
    return named if request.model_main or is_run else [request.folder, *named[1:]]


def start(source: Source, request: Request) -> None:
    pipeline, findings = loading.load(source, training=False), Findings()
    if request.on_training_data and not source.blocks:
        data = sources.training_set(pipeline, findings)
        sets = [dataclasses.replace(data, name="on_train")] if data else []
    else:
        sets = sources.evaluation_sets(pipeline, findings)
    findings.report()
    everything = request.everything or pipeline.message.eval_config.eval_all_checkpoints
    if request.once or everything:
        locating.resolve(request.checkpoints, "--checkpoint_dir")
    elif not (files.exists(request.checkpoints) or files.exists(request.checkpoints + ".index")):
        log.warning(
            f"--checkpoint_dir: {sources.not_found(request.checkpoints)} Waiting for a trainer to"
            " make it."
        )
        while not files.exists(request.checkpoints):
            time.sleep(1)
    folders = _folders(request, sets)
    from object_detection import runtime
    from object_detection.evaluation import following
    from object_detection.evaluation.evaluator import Evaluator
    from object_detection.inputs.reader import Reader

    readers = [Reader(data, request.sample, for_evaluation=True) for data in sets]
    for reader, folder in zip(readers, folders, strict=True):
        reader.preview()
        run_folder.create(folder)
    log.info(
        f"Evaluates {pipeline.summary} from {request.checkpoints}. Results go to"
        f" {', '.join(folders)}."
    )
    metrics = metric_names.COCO if request.model_main else metric_names.PASCAL
    plan = following.Plan(
        request.checkpoints, folders, request.once, everything, not request.on_training_data
    )
    following.follow(pipeline, Evaluator(pipeline, readers, metrics, runtime.has_gpu()), plan)
