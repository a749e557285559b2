import dataclasses
import json
import math
import tracemalloc

import numpy as np
import pytest
from PIL import Image

from object_detection.config import loader, metric_names
from object_detection.config.metric_names import COCO, PASCAL, SETS
from object_detection.config.pipeline import Source
from object_detection.evaluation import coco, drawing, evaluation_set, pascal
from object_detection.evaluation.structures import EvaluatedImage
from object_detection.protos.eval_pb2 import EvalConfig
from object_detection.runs.event_files import events
from tests import support
from tests.support import SHARED, cli, evaluated_image

pytestmark = pytest.mark.usefixtures("shallow_backbone")

A, B, FAR = [0, 0, 0.5, 0.5], [0, 0, 0.5, 0.4], [0.6, 0.6, 0.9, 0.9]
SMALL = [0, 0, 0.1, 0.1]
CHALLENGE = "oid_challenge_detection_metrics"


@pytest.mark.parametrize(
    ("kind", "one", "value"),
    [
        (PASCAL, evaluated_image([A], [A]), 1),
        (PASCAL, evaluated_image([A], []), 0),
        (PASCAL, evaluated_image([A], [[0, 0, 0.5, 0.25]]), 1),
        (PASCAL, evaluated_image([A], [FAR, A]), 0.5),
        (PASCAL, evaluated_image([A, B], [A, A]), 0.5),
        (PASCAL, evaluated_image([A, FAR], [A, A, FAR]), 0.5 + 0.5 * 2 / 3),
        (PASCAL, evaluated_image([A, FAR], [FAR, FAR, A], difficult=[0, 1]), 1),
        (PASCAL, evaluated_image([A, B, FAR], [FAR], [1, 1, 2], [2]), 0.5),
        ("weighted_" + PASCAL, evaluated_image([A, B, FAR], [FAR], [1, 1, 2], [2]), 1 / 3),
        (
            "open_images_metrics",
            evaluated_image([FAR, A], [[0, 0, 0.1, 0.1], FAR], group=[0, 1]),
            1,
        ),
        (PASCAL, evaluated_image([], [A]), math.nan),
        (CHALLENGE, evaluated_image([FAR, A], [FAR], group=[0, 1]), 0.5),
        (CHALLENGE, evaluated_image([FAR, A], [SMALL, SMALL, FAR], group=[0, 1]), 1),
        (CHALLENGE, evaluated_image([FAR, A], [FAR], difficult=[0, 1]), 0.5),
    ],
)
def test_pascal(kind, one, value):
    assert pascal.metrics(SETS[kind], [one], {1: "a", 2: "b"})[
        SETS[kind].summary_tags[0]
    ] == pytest.approx(value, nan_ok=True)


@pytest.mark.parametrize(("image_classes", "value"), [((), 1), ((2,), 1), ((1,), 0.5)])
def test_the_challenge_counts_an_image_only_for_the_classes_that_it_labels(image_classes, value):
    other = dataclasses.replace(evaluated_image([], [A]), image_classes=image_classes)
    metrics = pascal.metrics(SETS[CHALLENGE], [other, evaluated_image([A], [A])], {1: "a"})
    assert metrics["OpenImagesDetectionChallenge_Precision/mAP@0.5IOU"] == value


@pytest.mark.parametrize(
    ("lower", "upper", "tail", "value"),
    [(0, 1, "", 5 / 6), (0, 0.5, "@[0.0,0.5]Recall", 0.5), (0.7, 1, "@[0.7,1.0]Recall", 2 / 3)],
)
def test_precision_at_recall(lower, upper, tail, value):
    config = EvalConfig(
        metrics_set=[metric_names.PRECISION_AT_RECALL, PASCAL],
        recall_lower_bound=lower,
        recall_upper_bound=upper,
    )
    bounded, plain = metric_names.sets(config, PASCAL)
    metrics = pascal.metrics(bounded, [evaluated_image([A, FAR], [A, A, FAR])], {1: "a"})
    assert metrics[f"PrecisionAtRecallBoxes_Precision/mAP@0.5IOU{tail}"] == pytest.approx(value)
    assert plain == SETS[PASCAL]


def test_scores_with_other_recall_bounds_are_another_measurement(project):
    def settings(fields):
        message = loader.load(Source(str(project.configure(evaluation=fields).config))).message
        return evaluation_set.settings_digests(message, False)[0]

    chosen, bound = f'metrics_set: "{metric_names.PRECISION_AT_RECALL}"', " recall_upper_bound: 0.5"
    assert settings("") == settings(chosen) == settings(bound) != settings(chosen + bound)


@pytest.mark.parametrize(
    ("name", "tag"),
    [
        ("pascal_voc_instance_segmentation_metrics", "PascalMasks"),
        ("weighted_pascal_voc_instance_segmentation_metrics", "WeightedPascalMasks"),
        ("oid_challenge_segmentation_metrics", "OpenImagesInstanceSegmentationChallenge"),
    ],
)
def test_pascal_mask_metrics_go_by_the_masks_and_pass_over_empty_ones(name, tag):
    whole, strip, far = (
        drawing.pasted_mask(np.ones((4, 4)), box, (100, 100)) for box in (A, [0, 0, 0.5, 0.2], FAR)
    )
    for found, value in ((whole, 1), (strip, 0)):
        image = evaluated_image([FAR, A], [FAR, A])
        image.groundtruth_masks.extend(coco.encode([0 * far, whole]))
        image.detection_masks.extend(coco.encode([far, found]))
        assert pascal.metrics(SETS[name], [image], {1: "a"})[f"{tag}_Precision/mAP@0.5IOU"] == value


def test_coco_ignores_crowds_and_copes_with_nothing_found():
    metrics = coco.metrics(
        SETS[COCO], [evaluated_image([A, FAR], [A], crowd=[0, 1])], {1: "a", 2: "b"}, per_class=True
    )
    assert [
        metrics[f"DetectionBoxes_PerformanceByCategory/mAP/{name}"] for name in "ab"
    ] == pytest.approx([1, -1])
    assert (
        coco.metrics(SETS[COCO], [evaluated_image([A], [])], {1: "a"}, per_class=False)[
            "DetectionBoxes_Precision/mAP"
        ]
        == 0
    )


def test_mask_metrics_go_by_the_masks():
    whole, half = (
        drawing.pasted_mask(np.ones((4, 4)), box, (100, 100)) for box in (A, [0, 0, 0.5, 0.2])
    )
    assert whole.sum() == 2500
    for found, value in ((whole, 1), (half, 0)):
        one = EvaluatedImage(
            **vars(evaluated_image([A], [A]))
            | {
                "groundtruth_masks": coco.encode([whole]),
                "detection_masks": coco.encode([found]),
            }
        )
        assert coco.metrics(SETS["coco_mask_metrics"], [one], {1: "a"}, False)[
            "DetectionMasks_Precision/mAP"
        ] == pytest.approx(value)


@pytest.mark.real_backbone
def test_eval_py_agrees_with_the_trainer_whatever_the_source_ids(trained):
    examples = [support.features(n) | {"source_id": ["same"]} for n in range(100, 106)]
    support.write_records(trained.folder / "test.record", examples)
    log = support.script("legacy/eval.py", *trained.eval_flags()).err
    assert "PascalBoxes_Precision/mAP@0.5IOU: " in log and "Training has finished" in log
    assert (
        support.events(trained.folder / "eval")[0]["metrics"]
        == trained.events("eval")[-1]["metrics"]
    )


def test_eval_config_is_obeyed(trained):
    out = trained.folder.as_posix()
    fields = (
        "num_examples: 4 save_graph: true use_moving_averages: true export_path:"
        f' "{out}/found.json" visualization_export_dir: "{out}/seen"'
    )
    log = cli(
        "eval",
        *trained.edit("eval_config {", f"eval_config {{ {fields}").eval_flags(),
        "--run_once",
    ).err
    assert "4 of 6 images" in log and (trained.folder / "eval/eval.pbtxt").exists()
    assert {one["image_id"] for one in json.loads((trained.folder / "found.json").read_text())} == {
        0,
        1,
        2,
        3,
    }
    assert [Image.open(path).width for path in (trained.folder / "seen").iterdir()] == [640, 640]
    assert (
        support.events(trained.folder / "eval")[0]["metrics"]["loss"]
        > 2 * trained.events("eval")[-1]["metrics"]["loss"]
    ), "the averages lag"


def test_all_checkpoints_are_scored_once_and_count_for_the_best(trained):
    for name in ("ledger.jsonl", "history.jsonl"):
        (trained.run / name).unlink()
    assert trained.status()["best_step"] is None
    cli(
        "eval",
        *trained.eval_flags(),
        "--run_once",
        "--eval_training_data",
        f"--eval_dir={trained.folder / 'on_train'}",
    )
    assert trained.status()["best_step"] is None
    cli("eval", *trained.eval_flags(), "--run_once")
    log = cli(
        "eval",
        *trained.edit("eval_config {", "eval_config { max_evals: 1").eval_flags(),
        "--eval_all_checkpoints",
    ).err
    scores = {
        event["step"]: event["metrics"]["mAP"] for event in support.events(trained.folder / "eval")
    }
    best = max(sorted(scores), key=scores.get)
    assert list(scores) == [200, 0, 50, 100, 150] and trained.status()["best_step"] == best
    assert [line.split()[0] for line in log.splitlines() if line.endswith("best")] == [str(best)]


def test_named_readers_get_their_own_folders(project):
    reader = project.text().partition("eval_input_reader {")[2]
    project.config.write_text(
        project.text("num_steps: 1 keep_best {}")
        + 'eval_input_reader { name: "night" sample_1_of_n_examples: 3'
        + reader
    )
    project.train()
    assert [(event["folder"], event["images"]) for event in project.events("eval")] == [
        ("eval_0", 6),
        ("eval_night", 2),
    ]


@support.needs_shared
@pytest.mark.real_backbone
def test_tf1s_own_run_scores_as_it_did_there(tmp_path, monkeypatch):
    monkeypatch.chdir(support.ROOT)
    reference = SHARED / "reference/trained_by_tf1"
    for path in reference.glob("run/model.ckpt-1500.*"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    cli(
        "eval",
        f"--pipeline_config_path={SHARED}/benchmarks/ssd_small.config",
        f"--checkpoint_dir={tmp_path}",
        f"--eval_dir={tmp_path}/eval",
        "--run_once",
    )
    ours, theirs = (
        support.events(tmp_path / "eval")[0]["metrics"],
        json.loads((reference / "metrics.json").read_text()),
    )
    print({tag: round(ours[tag] - value, 5) for tag, value in theirs.items()})
    scores = {tag: value for tag, value in theirs.items() if not tag.startswith("Losses")}
    assert {tag: ours[tag] for tag in scores} == pytest.approx(scores, abs=0.005)


@support.needs_shared
def test_a_published_record_file_evaluates(project):
    project.labels.write_bytes((SHARED / "data/raccoon/label_map.pbtxt").read_bytes())
    for name, source in (("train", "train"), ("test", "published_test")):
        (project.folder / f"{name}.record").write_bytes(
            (SHARED / f"data/raccoon/{source}.record").read_bytes()
        )
    log = project.configure("num_steps: 1 keep_best {}").train().err
    assert "record 40: the file is cut off" in log, "its author's script never closed it"
    assert project.events("eval")[0]["images"] == 39
    assert "record 40: the file is cut off" in cli("check", project.config, code=2).err


def test_scoring_all_after_the_newest_leaves_one_event_file(trained):
    cli("eval", *trained.eval_flags(), "--run_once")
    cli("eval", *trained.eval_flags(), "--eval_all_checkpoints")
    (path,) = (trained.folder / "eval").glob("*tfevents*")
    assert [e.step for e in events.read(str(path)) if e.summary.value] == [0, 50, 100, 150, 200]


def random_images(rng, classes):
    def boxes(count):
        corners = rng.uniform(0, 0.5, (count, 2))
        return np.hstack([corners, corners + rng.uniform(0.05, 0.5, (count, 2))])

    images = []
    for _ in range(8):
        true, numbers = boxes(5), rng.integers(1, classes, 5).tolist()
        found = [*(true + rng.normal(0, 0.01, true.shape)), *boxes(3)]
        image = evaluated_image(
            true, found, numbers, [*numbers, 1, 2, classes], crowd=[0, 0, 0, 0, 1]
        )
        image.detections.scores[:] = np.sort(rng.random(8))[::-1]
        images.append(dataclasses.replace(image, size=(300, 400)))
    return images


def test_coco_with_20000_classes_takes_little_memory():
    images = random_images(np.random.default_rng(0), 20_000)
    tracemalloc.start()
    metrics = coco.metrics(SETS[COCO], images, {n: str(n) for n in range(1, 20_001)}, True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(metrics) == 20_012 and peak < 50e6
