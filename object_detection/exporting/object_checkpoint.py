"""checkpoint/ckpt-0, which is the weights in the object-based form that TF2's tools restore."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from object_detection.architectures.weights.tf2_names import SUFFIX
from object_detection.runs import layout
from object_detection.runs.checkpoints import bundle, state_file
from object_detection.runs.checkpoints.bundle import Values
from object_detection.storage import files
from object_detection.system.runtime import trackable_object_graph_pb2

_NAME = "ckpt-0"


def _aliases(path: str) -> list[str]:
    """Returns the names under which TF2 may look for the object at `path`."""
    # TF2 restores the RPN's first layers before it has built them, so they have no weights yet.
    parent, _, name = path.rpartition("/")
    if parent.endswith("_first_stage_box_predictor_first_conv"):
        return [name, name.replace("layer_with_weights", "layer")]
    return [name]


def _object_graph(keys: Iterable[str]) -> bytes:
    """Returns the tree of objects that the keys are paths in. TF2 restores by walking it."""
    graph = trackable_object_graph_pb2.TrackableObjectGraph()
    graph.nodes.add()
    numbers = {"": 0}
    for key in keys:
        path = ""
        for name in key.removesuffix(SUFFIX).split("/"):
            parent, path = numbers[path], f"{path}/{name}"
            if path not in numbers:
                numbers[path] = len(graph.nodes)
                graph.nodes.add()
                for alias in _aliases(path):
                    graph.nodes[parent].children.add(node_id=numbers[path], local_name=alias)
        graph.nodes[numbers[path]].attributes.add(name="VARIABLE_VALUE", checkpoint_key=key)
    return bytes(graph.SerializeToString())


def write(values: Values, export: str) -> None:
    """Writes the folder `checkpoint` of an export. One of TF1's models keeps its TF1 names."""
    folder = files.join(export, layout.STATE)
    values = values | {"save_counter" + SUFFIX: np.array(1, np.int64)}
    graph = _object_graph(key for key in values if key.endswith(SUFFIX))
    files.make_folder(folder)
    values["_CHECKPOINTABLE_OBJECT_GRAPH"] = np.array(graph, object)
    bundle.write(values, files.join(folder, _NAME))
    files.write(files.join(folder, layout.STATE), state_file.text([_NAME]))
