"""Every shipped model's checkpoint keys, pinned. TF2's are numbered by the order of the calls.

keys.json has the number of keys and a digest of their names and shapes. Users' checkpoints depend
on them, so a row is only ever added: `python -m tests.architectures.test_keys NAME` prints one.
"""

import hashlib
import json
import sys
from pathlib import Path

import pytest
from google.protobuf import text_format

from object_detection.config import pipeline
from object_detection.exporting import inference_graph
from object_detection.zoo import catalog

PINNED = json.loads(Path(__file__).with_name("keys.json").read_text())


def keys_of(name):
    message = text_format.Parse(catalog.starting_configs()[name].read_text(), pipeline.Message())
    shapes = sorted(inference_graph.weight_shapes(message.model).items())
    return [len(shapes), hashlib.sha256(json.dumps(shapes).encode()).hexdigest()[:16]]


@pytest.mark.parametrize("name", catalog.starting_configs())
def test_a_models_keys_and_shapes_stay(name):
    assert keys_of(name) == PINNED[name]


if __name__ == "__main__":
    print(json.dumps({name: keys_of(name) for name in sys.argv[1:]}))
