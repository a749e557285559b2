"""The flags that several of the old scripts have in common."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from object_detection.api import evaluation, training
from object_detection.cli.flags import Parser
from object_detection.config.pipeline import Source
from object_detection.config.scripts import Script
from object_detection.engine import signals
from object_detection.engine.distributed import cluster
from object_detection.engine.options import TrainOptions


def read_export_flags(
    parser: Parser, checkpoint_flag: str, words: Sequence[str]
) -> tuple[argparse.Namespace, tuple[str, str, str | None, str]]:
    """Returns all flags, and the checkpoint, folder, config and override of any exporter."""
    parser.flag(checkpoint_flag, "a run's folder for its best, or a checkpoint", "PATH")
    parser.flag("output_directory", "where the export goes", "FOLDER")
    parser.flag("pipeline_config_path", "default: the one beside the checkpoint", "FILE")
    parser.flag("config_override", "config text to merge in", "TEXT", default="")
    parser.require(flags := parser.read(words), checkpoint_flag, "output_directory")
    paths = vars(flags)[checkpoint_flag], flags.output_directory, flags.pipeline_config_path
    return flags, (*paths, flags.config_override)


def read_model_main_flags(parser: Parser, words: Sequence[str]) -> argparse.Namespace:
    parser.flag("model_dir", "the run's folder", "FOLDER")
    parser.config_flags({})
    parser.number("num_train_steps", "in place of the config's num_steps", 0)
    parser.flag("checkpoint_dir", "only evaluate, this folder's checkpoints", "FOLDER")
    parser.number("sample_1_of_n_eval_examples", "evaluate every Nth image", 1, default=0)
    parser.number("sample_1_of_n_eval_on_train_examples", "of training images (default 5)", 1, 5)
    parser.require(flags := parser.read(words), "model_dir", "pipeline_config_path")
    return flags


def evaluate(flags: argparse.Namespace, script: Script, on_train: bool, **more: Any) -> None:
    sample = flags.sample_1_of_n_eval_on_train_examples * on_train
    more |= {"sample": sample or flags.sample_1_of_n_eval_examples, "on_training_data": on_train}
    paths = Source(flags.pipeline_config_path), flags.checkpoint_dir, flags.model_dir
    evaluation.follow(evaluation.EvaluationJob(*paths, script, **more))


def train(flags: argparse.Namespace, script: Script, on_train: bool, **more: Any) -> None:
    more |= {"num_steps": flags.num_train_steps, "cluster": training.find_cluster(cluster.Flags())}
    more["sample_eval"] = flags.sample_1_of_n_eval_examples
    more["sample_train"] = flags.sample_1_of_n_eval_on_train_examples * on_train
    options = TrainOptions(Source(flags.pipeline_config_path), flags.model_dir, script, **more)
    signals.run_as_command(lambda request: training.run_training(options, request))
