"""The metric sets and the tags that each one writes, which are TF1's."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from object_detection.common.errors import Findings, suggestion
from object_detection.config import catalog
from object_detection.config.pipeline import Pipeline
from object_detection.protos import eval_pb2

PASCAL = "pascal_voc_detection_metrics"
PRECISION_AT_RECALL = "precision_at_recall_detection_metrics"
COCO = "coco_detection_metrics"
COCO_MASKS = "coco_mask_metrics"
TOTAL_LOSS = "Losses/TotalLoss"
REGULARIZATION = "Losses/regularization_loss"
LEARNING_RATE = "LearningRate/LearningRate/learning_rate"
STEPS_PER_SECOND = "global_step/sec"
_COCO_SUMMARY = (
    *(f"Precision/mAP{tail}" for tail in ("", "@.50IOU", "@.75IOU")),
    *(f"Precision/mAP ({size})" for size in ("small", "medium", "large")),
    *(f"Recall/AR@{count}" for count in (1, 10, 100)),
    *(f"Recall/AR@100 ({size})" for size in ("small", "medium", "large")),
)
ANY_RECALL = (0.0, 1.0)


@dataclass(frozen=True)
class MetricSet:
    """One choice for metrics_set: how it scores, and the tags that it writes."""

    prefix: str
    coco: bool = False
    masks: bool = False
    pooled: bool = False
    """Whether all classes' detections are ranked together."""
    groups: bool = False
    """Whether group-of boxes are set apart, and the detections inside them ignored."""
    counts_groups: bool = False
    """Whether a group-of box is still one object, which the best detection inside it finds."""
    labelled_only: bool = False
    """Whether an image counts only for the classes of its boxes and its image-level labels."""
    recall: tuple[float, float] = ANY_RECALL
    """The recalls between which the points of the precision curve count."""
    max_detections: int = 100
    """COCO's limit on the detections of one class in one image."""

    @property
    def summary_tags(self) -> list[str]:
        """The tags, with the headline first. COCO's are in the order of pycocotools' stats."""
        if self.coco:
            return [f"{self.prefix}_{tail}" for tail in _COCO_SUMMARY]
        lower, upper = self.recall
        bounds = "" if self.recall == ANY_RECALL else f"@[{lower:.1f},{upper:.1f}]Recall"
        return [f"{self.prefix}_Precision/mAP@0.5IOU{bounds}"]

    def class_tag(self, name: str) -> str:
        kind = "mAP" if self.coco else "AP@0.5IOU"
        return f"{self.prefix}_PerformanceByCategory/{kind}/{name}"


_OPEN_IMAGES = MetricSet("OpenImagesV2", groups=True)
_CHALLENGE = MetricSet(
    "OpenImagesDetectionChallenge", groups=True, counts_groups=True, labelled_only=True
)
SETS = {
    PASCAL: MetricSet("PascalBoxes"),
    "weighted_pascal_voc_detection_metrics": MetricSet("WeightedPascalBoxes", pooled=True),
    "pascal_voc_instance_segmentation_metrics": MetricSet("PascalMasks", masks=True),
    "weighted_pascal_voc_instance_segmentation_metrics": MetricSet(
        "WeightedPascalMasks", masks=True, pooled=True
    ),
    PRECISION_AT_RECALL: MetricSet("PrecisionAtRecallBoxes"),
    COCO: MetricSet("DetectionBoxes", coco=True),
    COCO_MASKS: MetricSet("DetectionMasks", coco=True, masks=True),
    "oid_V2_detection_metrics": _OPEN_IMAGES,
    "open_images_V2_detection_metrics": _OPEN_IMAGES,
    "open_images_metrics": _OPEN_IMAGES,
    "oid_challenge_detection_metrics": _CHALLENGE,
    "oid_challenge_object_detection_metrics": _CHALLENGE,
    "oid_challenge_segmentation_metrics": MetricSet(
        "OpenImagesInstanceSegmentationChallenge", masks=True, groups=True, labelled_only=True
    ),
}
COCO_MAP, COCO_MAP_AT_50 = SETS[COCO].summary_tags[:2]


def recall_bounds(config: eval_pb2.EvalConfig) -> tuple[float, float]:
    """Returns the bounds that are in force. As in TF1, they belong to one metric set alone."""
    if PRECISION_AT_RECALL not in config.metrics_set:
        return ANY_RECALL
    return config.recall_lower_bound, config.recall_upper_bound


def sets(config: eval_pb2.EvalConfig, default: str) -> list[MetricSet]:
    """Returns the sets to compute. The first one's headline is what `mAP` stands for."""
    names = config.metrics_set or [default]
    bounded = replace(SETS[PRECISION_AT_RECALL], recall=recall_bounds(config))
    known = SETS | {PRECISION_AT_RECALL: bounded}
    chosen = dict.fromkeys(known[name] for name in names if name in known)
    limit = config.max_detections_per_image
    return [replace(one, max_detections=limit) if one.coco else one for one in chosen]


def check_rules(
    pipeline: Pipeline,
    findings: Findings,
    defaults: Sequence[str] = (PASCAL, COCO),
    class_names: Sequence[str] | None = None,
) -> None:
    """Refuses a rule's metric that no evaluation would write.

    Until the script and the label map are known, either default and any class pass.
    """
    message, train = pipeline.message, pipeline.message.train_config
    metrics = {f"keep_best[{index}]": rule.metric for index, rule in enumerate(train.keep_best)}
    for name in ("early_stopping", "reduce_on_plateau"):
        if train.HasField(name):
            metrics[name] = getattr(train, name).metric
    choices = ["mAP", "loss", TOTAL_LOSS]
    choices += catalog.family(message.model).loss_tags(pipeline.detector)
    per_class = []
    for metric_set in dict.fromkeys(
        one for name in defaults for one in sets(message.eval_config, name)
    ):
        choices += metric_set.summary_tags
        if not metric_set.coco or message.eval_config.include_metrics_per_category:
            per_class.append(metric_set.class_tag(""))
    for key, metric in metrics.items():
        if metric in choices or any(
            metric.startswith(start)
            and (class_names is None or metric[len(start) :] in class_names)
            for start in per_class
        ):
            continue
        shown = choices + [start + name for start in per_class for name in class_names or ["CLASS"]]
        findings.error(
            pipeline.place(f"train_config.{key}.metric"),
            f'no evaluation gives a metric "{metric}".{suggestion(metric, shown)} '
            f"The choices are: {', '.join(shown[:50])}.",
        )
