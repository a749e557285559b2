"""When TensorFlow uses oneDNN's kernels."""

import os

import pytest

import object_detection as od
from object_detection.engine import devices
from object_detection.evaluation import eval_graph
from object_detection.system import onednn

AVX512 = {"baseline": ["SSE2"], "found": ["AVX2", "AVX512F", "AVX512_SKX"]}


@pytest.mark.parametrize(
    ("simd", "limit", "bits"),
    [
        (AVX512, "", 512),
        (AVX512, "avx2_vnni", 256),
        ({"baseline": ["X86_V2"], "found": ["X86_V3", "X86_V4"]}, "", 512),
        ({"baseline": ["X86_V4"]}, "", 512),
        ({"baseline": ["SSE2"], "found": ["AVX2"], "not found": ["AVX512F"]}, "", 256),
        ({"baseline": ["X86_V2"], "found": ["X86_V3"], "not found": ["X86_V4"]}, "", 256),
        ({}, "", 128),
    ],
)
def test_the_width_of_a_cpu(simd, limit, bits):
    assert onednn.vector_bits(simd, limit) == bits


@pytest.mark.parametrize(
    ("bits", "batch", "wish", "expected"),
    [
        (256, 4, None, "1"),
        (256, 1, None, "0"),
        (512, 1, None, "1"),
        (128, 4, None, "0"),
        (512, 4, "0", "0"),
        (None, 4, None, None),
    ],
)
def test_without_avx_512_it_is_for_batches(project, monkeypatch, bits, batch, wish, expected):
    monkeypatch.setattr(onednn, "_bits", lambda: bits)
    monkeypatch.setattr(os, "environ", {onednn.SWITCH: wish} if wish else {})
    project.configure("fine_tune_checkpoint: 'missing'", batch=batch).train(code=2)
    assert os.environ.get(onednn.SWITCH) == expected


def test_images_that_share_a_pass_get_the_same_scores(shallow_backbone, trained, monkeypatch):
    scores = []
    for size in (1, 2, 4):
        monkeypatch.setattr(eval_graph, "_BATCH_SIZE", size)
        scores.append(od.evaluate(trained.config, trained.run))
    assert scores[0]["mAP"] > 0.3 and scores[1:] == [pytest.approx(scores[0], 1e-4)] * 2


@pytest.mark.parametrize(
    ("bits", "switch", "expected"),
    [(512, "1", True), (512, "True", True), (512, "0", False), (256, "1", False)],
)
def test_bfloat16_needs_its_avx_512_kernels(monkeypatch, capsys, bits, switch, expected):
    monkeypatch.setattr(devices, "_cpu_has_bfloat16", lambda: True)
    monkeypatch.setattr(onednn, "_bits", lambda: bits)
    monkeypatch.setenv(onednn.SWITCH, switch)
    assert devices.choose(1, True, None, bfloat16=True).bfloat16 == expected
    assert ("Training in float32" in capsys.readouterr().err) != expected
