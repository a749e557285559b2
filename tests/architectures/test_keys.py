"""Every shipped model's checkpoint keys, pinned. TF2's are numbered by the order of the calls.

keys.json has the number of keys and a digest of their names and shapes. Users' checkpoints depend
on them, so a row is only ever added: `python -m tests.architectures.test_keys NAME` prints one.
"""

import functools
import hashlib
import json
import sys
from pathlib import Path

import pytest
from google.protobuf import text_format

from object_detection.architectures.layers import LayerBuilder
from object_detection.config import pipeline
from object_detection.exporting import inference_graph
from object_detection.system.runtime import tf
from object_detection.zoo import catalog

PINNED = json.loads(Path(__file__).with_name("keys.json").read_text())


class Shapes:
    """Notes each weight, without the ops that variables and batch norm would take time to build."""

    def __init__(self):
        self.shapes, self.class_axes, self.of_outputs, self.constants = {}, {}, set(), None
        self._stand_in = functools.cache(lambda shape: tf.placeholder(tf.float32, shape))

    def get(self, name, shape, *arguments, **options):
        self.shapes[name] = shape
        return self._stand_in(shape)


def without_arithmetic(builder, depth, bias=0, name="BatchNorm"):
    params = builder.params
    weights = builder._norm_weights(depth, name) if params.batch_norm else []
    return None, builder._bias(depth) if params.force_bias or not weights else weights[-1]


def keys_of(name):
    message = text_format.Parse(catalog.starting_configs()[name].read_text(), pipeline.Message())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inference_graph, "Weights", Shapes)
        patch.setattr(LayerBuilder, "scale_and_shift", without_arithmetic)
        shapes = sorted(inference_graph.weight_shapes(message.model).items())
    return [len(shapes), hashlib.sha256(json.dumps(shapes).encode()).hexdigest()[:16]]


@pytest.mark.parametrize("name", catalog.starting_configs())
def test_a_models_keys_and_shapes_stay(name):
    assert keys_of(name) == PINNED[name]


if __name__ == "__main__":
    print(json.dumps({name: keys_of(name) for name in sys.argv[1:]}))
