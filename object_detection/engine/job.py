"""What a script asks for, and the inputs that go with it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass

from object_detection.checkpointing import folder as run_folder
from object_detection.checkpointing import locating
from object_detection.config import metric_names, sources
from object_detection.config.pipeline import Pipeline
from object_detection.engine.cluster import Cluster
from object_detection.errors import Findings, InputError
from object_detection.policy.rules import Rules


@dataclass(frozen=True)
class Job:
    folder: str
    model_main: bool = False
    num_steps: int | None = None
    """In place of the config's."""
    clones: int = 1
    on_cpu: bool = False
    cluster: Cluster | None = None
    sample_eval: int = 0
    sample_train: int = 0
    """If positive, every nth training image is evaluated too."""

    @property
    def default_metrics(self) -> str:
        return metric_names.COCO if self.model_main else metric_names.PASCAL

    @property
    def leads(self) -> bool:
        """Whether this process is the one that has the run folder."""
        return self.cluster is None or self.cluster.is_chief

    def rules(self, pipeline: Pipeline, images: int = 0) -> Rules:
        """`images` is the size of the training set, for num_epochs."""
        message = pipeline.message
        rules = Rules.of(
            message.train_config, message.eval_config.eval_interval_secs, self.model_main
        )
        by_epochs = -(
            -message.train_input_reader.num_epochs * images // message.train_config.batch_size
        )
        limits = (rules.num_steps if self.num_steps is None else self.num_steps, by_epochs)
        return dataclasses.replace(rules, num_steps=min(filter(None, limits), default=0))

    def synchronous(self, pipeline: Pipeline) -> bool:
        return self.cluster is not None and pipeline.message.train_config.sync_replicas

    def batch_size(self, pipeline: Pipeline) -> int:
        """This process's share of a step."""
        config = pipeline.message.train_config
        replicas = config.replicas_to_aggregate if self.synchronous(pipeline) else 1
        if config.batch_size % (replicas * self.clones):
            parts = [f"{self.clones} clones (--num_clones)"] * (self.clones > 1)
            parts += [f"{replicas} replicas (replicas_to_aggregate)"] * (replicas > 1)
            raise InputError(
                f"{pipeline.place('train_config.batch_size')}: batch_size {config.batch_size} does"
                f" not divide among {' times '.join(parts)}. Make it a multiple of"
                f" {replicas * self.clones}."
            )
        return config.batch_size // replicas

    def check_fine_tune_path(self, pipeline: Pipeline, findings: Findings) -> None:
        """A run that resumes does not need it, and nor does a worker."""
        path = pipeline.message.train_config.fine_tune_checkpoint
        if path and not run_folder.listing(self.folder) and self.leads:
            try:
                locating.resolve(path, pipeline.place("train_config.fine_tune_checkpoint"))
            except InputError as error:
                findings.errors.append(str(error))

    def evaluation_sets(
        self, pipeline: Pipeline, train: sources.DataSet | None, findings: Findings
    ) -> list[sources.DataSet]:
        found = sources.evaluation_sets(pipeline, findings)
        if found and train:
            sources.check_same_classes(train, found, findings)
            names = list(found[0].labels.unique_names.values())
            metric_names.check_rules(pipeline, findings, [self.default_metrics], names)
        return found
