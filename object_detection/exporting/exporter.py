"""Writes everything that an export holds, and checks it before it replaces the last one."""

from __future__ import annotations

import numpy as np

from object_detection.architectures.weights import restore
from object_detection.common import console
from object_detection.common.console import log
from object_detection.config.pipeline import Message, to_text
from object_detection.exporting import (
    export_folder,
    exported_config,
    formats,
    object_checkpoint,
    quantization_loss,
    self_check,
)
from object_detection.exporting.job import ExportJob
from object_detection.exporting.options import ExportOptions
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle, state_file
from object_detection.storage import files


def _contents(job: ExportJob) -> dict[str, bytes]:
    contents: dict[str, bytes] = {}
    for one in map(formats.FORMATS.__getitem__, job.options.formats):
        if one.help:
            log.info(f"Converting to {one.file}.")
        contents |= one.module.contents(job)
    message, project = exported_config.without_controls(job.message), job.options.project
    exported_config.change_paths(message, lambda path: exported_config.private_path(path, project))
    contents[layout.CONFIG] = to_text(message).encode()
    if job.options.labels:
        contents[layout.LABEL_MAP] = job.options.labels.text.encode()
    return contents


def _verify(job: ExportJob, contents: dict[str, bytes]) -> None:
    options, check = job.options, self_check.SelfCheck(job)
    most = min(self_check.STRONGEST, options.max_detections or self_check.STRONGEST)
    rounded: dict[str, formats.Runner] = {}
    for name, variant in options.formats.items():
        one = formats.FORMATS[name]
        runner = one.module.Runner(one.file, contents[one.file])
        rounded |= {one.file: runner} if variant in one.eight_bit else {}
        is_rounded = job.has_learnt_ranges or one.file in rounded
        tolerance = self_check.EIGHT_BITS if is_rounded else self_check.FLOAT
        check.add(one.file, len(contents[one.file]), runner, tolerance, most)
    check.verify()
    for file, runner in rounded.items():
        quantization_loss.check(job, file, runner)


def _exact_files(job: ExportJob) -> list[str]:
    """Returns the files that give the checkpoint's own results, and so can stand for each other."""
    options = job.options
    if job.has_learnt_ranges or any(options.input_shape[1:3]):
        return []
    rows = [(formats.FORMATS[name], variant) for name, variant in options.formats.items()]
    limited = formats.TFLITE if options.max_detections else None
    return [one.file for one, kind in rows if kind not in one.eight_bit and one is not limited]


def _write_checkpoint(job: ExportJob, folder: str) -> str:
    """Writes the weights as a checkpoint, and returns its name."""
    values = {**job.values, "global_step": np.array(job.step, np.int64)}
    if job.message.eval_config.use_moving_averages:
        # It holds the averages under both names, so that its own config fits it.
        values |= {name + restore.AVERAGE: value for name, value in job.values.items()}
    if job.options.tf2_layout:
        object_checkpoint.write(values, folder)
        return f"{layout.STATE}/"
    prefix = files.join(folder, "model.ckpt")
    bundle.write(values, prefix, prefix + ".meta")
    files.write(files.join(folder, layout.STATE), state_file.text(["model.ckpt"]))
    return "model.ckpt"


def export(message: Message, options: ExportOptions) -> None:
    job = ExportJob.read(message, options)
    contents = _contents(job)
    if options.self_check:
        _verify(job, contents)
    facts = {"step": job.step, "input_type": options.input_type, **job.metadata.as_dict()}
    facts |= {"exact_files": _exact_files(job), **options.facts}
    facts["project"] = exported_config.route(options.folder, options.project)
    with export_folder.staging(options.folder, options.same_run, **facts) as folder:
        for name, content in contents.items():
            files.make_folder(files.parent(files.join(folder, name)))
            files.write(files.join(folder, name), content)
        checkpoint = _write_checkpoint(job, folder)
    names = dict.fromkeys("".join(name.partition("/")[:2]) for name in (*contents, checkpoint))
    log.info(f"Exported step {job.step} to {options.folder}: {console.listed(list(names))}.")
    if tiling := job.metadata.tiling:
        log.warning(
            f"These files expect tiles of {tiling.size} pixels. `detect` and od.Detector cut them. "
            "For your own program, docs/deployment.md has a loop."
        )
