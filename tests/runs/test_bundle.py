"""Our reader of checkpoints, against files that TensorFlow wrote."""

import math

import numpy as np
import pytest

from object_detection.runs.checkpoints import bundle
from object_detection.system.runtime import tf

VALUES = {
    "a/weights": np.arange(24, dtype=np.float32).reshape(2, 3, 4),
    "a/empty": np.zeros((0, 3), np.float32),
    "a/wide": np.tile(np.arange(100.0), 3),
    "step": np.array(2**40, np.int64),
}


@pytest.mark.parametrize("kind", ["plain", "sharded", "one file", "sliced"])
def test_it_reads_each_form_that_tensorflow_writes(tmp_path, kind):
    with (
        tf.Graph().as_default(),
        tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session,
    ):
        for number, (name, value) in enumerate(VALUES.items()):
            with tf.device(f"/cpu:{number % 2}"):
                sliced = kind == "sliced" and name == "a/wide"
                partitioner = tf.fixed_size_partitioner(3) if sliced else None
                if value.size or kind != "one file":
                    tf.get_variable(
                        name,
                        value.shape,
                        value.dtype,
                        lambda shape, *_, value=value, **__: value.ravel()[
                            : math.prod(shape)
                        ].reshape(shape),
                        partitioner=partitioner,
                    )
        session.run(tf.global_variables_initializer())
        saver = tf.train.Saver(
            sharded=kind == "sharded", write_version=1 if kind == "one file" else 2
        )
        (tmp_path / "plain").mkdir()
        saver.save(
            session, str(tmp_path / "plain" / "model"), write_meta_graph=False, write_state=False
        )
    (tmp_path / "plain").rename(tmp_path / "run [v2]")
    found = bundle.read(str(tmp_path / "run [v2]" / "model"))
    assert found.keys() >= VALUES.keys() - {"a/empty"}
    for name in found:
        np.testing.assert_array_equal(found[name], VALUES[name], strict=True)


def test_an_index_of_several_blocks(tmp_path):
    values = {f"{number}/{'x' * 300}": np.float32(number) for number in range(2000)}
    bundle.write(values, str(tmp_path / "model"), str(tmp_path / "model.meta"))
    assert (tmp_path / "model.index").stat().st_size > 2**19
    assert bundle.read(str(tmp_path / "model")) == values


@pytest.mark.parametrize("suffix", ["index", "data-00000-of-00001"])
def test_no_changed_byte_gives_other_values_or_a_crash(tmp_path, suffix):
    prefix, path = str(tmp_path / "model"), tmp_path / f"model.{suffix}"
    bundle.write(VALUES, prefix, prefix + ".meta")
    whole, refused = path.read_bytes(), 0
    for at in range(0, len(whole), 1 if suffix == "index" else 7):
        for content in (whole[:at], whole[:at] + bytes([whole[at] ^ 0x81]) + whole[at + 1 :]):
            path.write_bytes(content)
            try:
                found = bundle.read(prefix)
            except bundle.Damaged:
                refused += 1
            else:  # The footer has padding.
                assert {n: v.tobytes() for n, v in found.items()} == {
                    n: v.tobytes() for n, v in VALUES.items()
                }
    assert refused > 200
