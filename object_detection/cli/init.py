"""Makes records from labelled photos, and a pipeline.config that is fitted to them."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import init
from object_detection.cli import make_records
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common import console
from object_detection.zoo.catalog import DEFAULT_MODEL


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection init", __doc__)
    make_records.add_label_flags(parser)
    parser.flag(
        "output_dir", "where the config and data/ go (default: here)", "FOLDER", default="."
    )
    parser.flag("model", f"one of `object-detection models` (default {DEFAULT_MODEL})", "NAME")
    parser.flag(
        "weights", "a run, a model's published file, weights beside their config, or none", "PATH"
    )
    parser.number("steps", "the last step (default: the run ends once it hardly improves)", 1)
    parser.flag("minutes", "end each start of the run within this time", "N", type=float)
    parser.number("size", "the input's side in pixels (default: by the photos and objects)", 1)
    parser.number("tile", "a tile's side in pixels, or 0 for none (default: by the objects)", 0)
    flags = parser.read(words)
    project = init.init(**vars(flags))
    config, run = map(make_records.shown, (project.config, project.run))
    classes = list(project.records.classes.values())
    say(make_records.table(project.records))
    say(f"The set has {console.counted(len(classes), 'class')}: {console.listed(classes)}.")
    command = console.command("train", f"--pipeline_config_path={config}", f"--train_dir={run}")
    say(f"Wrote {config}. To train:\n  {command}")
