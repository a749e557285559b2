"""How TensorFlow is set up for the machine."""

import pytest

from object_detection import runtime


@pytest.mark.parametrize(
    ("simd", "expected"),
    [
        ({"baseline": ["SSE2"], "found": ["AVX2", "AVX512F", "AVX512_SKX"]}, True),
        ({"baseline": ["X86_V2"], "found": ["X86_V3", "X86_V4"]}, True),
        ({"baseline": ["X86_V4"]}, True),
        ({"baseline": ["SSE2"], "found": ["AVX2"], "not found": ["AVX512F"]}, False),
        ({"baseline": ["X86_V2"], "found": ["X86_V3"], "not found": ["X86_V4"]}, False),
        ({}, False),
    ],
)
def test_onednn_is_for_cpus_with_avx_512(simd, expected):
    assert runtime.suits_onednn(simd) is expected
