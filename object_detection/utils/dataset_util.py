"""Features for scripts that write records."""

from __future__ import annotations

from collections.abc import Iterable

from object_detection.runtime import tf


def int64_feature(value: int) -> tf.train.Feature:
    return int64_list_feature([value])


def int64_list_feature(value: Iterable[int]) -> tf.train.Feature:
    return tf.train.Feature(int64_list={"value": value})


def bytes_feature(value: bytes) -> tf.train.Feature:
    return bytes_list_feature([value])


def bytes_list_feature(value: Iterable[bytes]) -> tf.train.Feature:
    return tf.train.Feature(bytes_list={"value": value})


def float_list_feature(value: Iterable[float]) -> tf.train.Feature:
    return tf.train.Feature(float_list={"value": value})
