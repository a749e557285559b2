"""What a script or a call of `od.train` asks for, beyond the config."""

from __future__ import annotations

import dataclasses
import time
from dataclasses import dataclass, field

from object_detection.common.errors import InputError
from object_detection.config import scripts
from object_detection.config.loader import Use
from object_detection.config.pipeline import Message, Source, copy_of
from object_detection.engine.distributed.cluster import Cluster
from object_detection.policy.rules import SAVE_FIELDS, Rules
from object_detection.protos import train_pb2

_SUMMARY_FIELDS = ("save_summaries_steps", "save_summaries_secs")


@dataclass(frozen=True)
class TrainOptions:
    """The config, the run folder and the flags of one call to train."""

    source: Source
    folder: str
    script: scripts.Script = scripts.LEGACY
    num_steps: int | None = None
    """Override of the config's."""
    clones: int = 1
    on_cpu: bool = False
    cluster: Cluster | None = None
    sample_eval: int = 0
    """If positive, an override of each reader's sample_1_of_n_examples."""
    sample_train: int = 0
    """If positive, every nth training image is evaluated too."""
    save_steps: int = 0
    """If positive, an override of save_interval_steps."""
    summarizes: bool = True
    started: float = field(default_factory=time.monotonic)
    """The moment from which stop_after_secs counts."""

    @property
    def is_chief(self) -> bool:
        """Whether this process is the one that has the run folder."""
        return self.cluster is None or self.cluster.is_chief

    @property
    def overrides(self) -> dict[str, str]:
        """The flag that overrides a field, by the field's name."""
        flags = {}
        if self.num_steps is not None:
            flags["num_steps"] = f"--num_train_steps={self.num_steps}"
        if self.sample_eval:
            flags["sample_1_of_n_examples"] = f"--sample_1_of_n_eval_examples={self.sample_eval}"
        if self.save_steps:
            flags["save_interval_steps"] = f"--checkpoint_every_n={self.save_steps}"
        if not self.summarizes:
            flags |= dict.fromkeys(_SUMMARY_FIELDS, "--record_summaries=false")
        return flags

    def _with_defaults(self, written: train_pb2.TrainConfig) -> train_pb2.TrainConfig:
        """Fills in the script's defaults where the config is silent, and then applies the flags."""
        config, script = copy_of(written), self.script
        if script.save_steps and not any(map(config.HasField, SAVE_FIELDS)):
            config.save_interval_steps = script.save_steps
        if self.save_steps:
            config.save_interval_steps = self.save_steps
        if not self.summarizes:
            config.save_summaries_steps = config.save_summaries_secs = 0
        return config

    def uses(self, message: Message) -> Use:
        """Returns the parts of the config that this job uses."""
        rules = Rules.of(message.train_config, 0, self.script.always_evaluates)
        return Use.EVERYTHING if rules.evaluates and self.is_chief else Use.TRAINING

    def rules(self, message: Message, images: int = 0) -> Rules:
        """Returns the config's rules. `images` is the size of the training set, for epochs."""
        config = self._with_defaults(message.train_config)
        seconds, script = message.eval_config.eval_interval_secs, self.script
        rules = Rules.of(config, seconds, script.always_evaluates, images, script.keep)
        by_epochs = -(-message.train_input_reader.num_epochs * images // config.batch_size)
        limits = (rules.num_steps if self.num_steps is None else self.num_steps, by_epochs)
        return dataclasses.replace(rules, num_steps=min(filter(None, limits), default=0))

    def is_synchronous(self, config: train_pb2.TrainConfig) -> bool:
        return self.cluster is not None and config.sync_replicas

    def batch_size(self, config: train_pb2.TrainConfig, place: str) -> int:
        """Returns this process's part of a step. `place` is where batch_size is written."""
        replicas = config.replicas_to_aggregate if self.is_synchronous(config) else 1
        if config.batch_size % (replicas * self.clones):
            counts = {
                "clones (--num_clones)": self.clones,
                "replicas (replicas_to_aggregate)": replicas,
            }
            parts = [f"{count} {what}" for what, count in counts.items() if count > 1]
            raise InputError(
                f"{place}: batch_size {config.batch_size} does not divide among "
                f"{' times '.join(parts)}. Make it a multiple of {replicas * self.clones}."
            )
        return config.batch_size // replicas
