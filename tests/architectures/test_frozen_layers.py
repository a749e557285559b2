"""Frozen layers learn nothing, and no gradient is computed through them."""

import numpy as np
import pytest
from google.protobuf import text_format

from object_detection.config import pipeline, scripts
from object_detection.engine import devices
from object_detection.engine.step_graph import StepGraph
from object_detection.system.runtime import tf
from tests import support, toy_detector

pytestmark = pytest.mark.usefixtures("shallow_backbone")


def backward_ops(project, train, model):
    """Returns how many activations a step's gradients pass through."""
    message = text_format.Parse(project.text(train, model=model), pipeline.Message())
    step = StepGraph(message.model, message.train_config, scripts.LEGACY, str)
    step.build(devices.choose(1, True, None), 2)
    wanted = [one.op.name for one in step.gradients.values()]
    nodes = tf.graph_util.extract_sub_graph(step.graph.as_graph_def(), wanted).node
    return sum(node.op in ("Relu6Grad", "ReluGrad") for node in nodes)


@pytest.mark.parametrize(
    ("model", "pattern"),
    [(support.SSD, "FeatureExtractor/.*Conv2d_[01]"), (support.FASTER_RCNN, "First.*Conv2d_[01]")],
    ids=["ssd", "faster_rcnn"],
)
def test_nothing_runs_backward_through_freeze_variables(project, model, pattern):
    frozen = backward_ops(project, f'freeze_variables: "{pattern}"', model)
    assert frozen == backward_ops(project, "", model) - 2


def test_a_frozen_stage_keeps_its_weights_and_statistics_and_the_rest_are_averaged(
    project, monkeypatch
):
    toy_detector.install(monkeypatch)
    model = toy_detector.MODEL.replace('"toy"', '"toy" frozen_stages: 1')
    assert backward_ops(project, "", model) == backward_ops(project, "", toy_detector.MODEL) - 1
    averages = "moving_average_decay: 0.5 average_batch_norm_statistics: true"
    project.configure(
        "num_steps: 2 save_interval_steps: 1", model=model, optimizer=f"{support.ADAM} {averages}"
    ).train()
    first, second, last = (support.weights(project.run, step) for step in range(3))
    for name in first.keys() - {"global_step"}:
        assert name.endswith("Average") or (first[name] == last[name]).all() == ("stem" in name), (
            name
        )
    mean = "FeatureExtractor/body/BatchNorm/moving_mean"
    np.testing.assert_allclose(
        last[f"{mean}/ExponentialMovingAverage"], second[mean] / 2, rtol=1e-5
    )


@pytest.mark.parametrize(
    ("kind", "stages", "fix"),
    [("mobilenet_v1", 6, "from 0 to 5"), ("inception_v2", 1, "Use freeze_variables")],
)
def test_stages_that_a_backbone_lacks_are_refused(project, kind, stages, fix):
    project.configure().edit('"ssd_mobilenet_v1"', f'"ssd_{kind}" frozen_stages: {stages}')
    assert fix in project.train(code=2).err
