"""Features for scripts that write records."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import tensorflow as tf


def _feature(**lists: dict[str, Any]) -> tf.train.Feature:
    import tensorflow as tf  # Only when it is needed, and as the calling script has set it up.

    return tf.train.Feature(**lists)


def int64_feature(value: int) -> tf.train.Feature:
    return int64_list_feature([value])


def int64_list_feature(value: Iterable[int]) -> tf.train.Feature:
    return _feature(int64_list={"value": value})


def bytes_feature(value: bytes) -> tf.train.Feature:
    return bytes_list_feature([value])


def bytes_list_feature(value: Iterable[bytes]) -> tf.train.Feature:
    return _feature(bytes_list={"value": value})


def float_list_feature(value: Iterable[float]) -> tf.train.Feature:
    return _feature(float_list={"value": value})
