"""saved_model/, which is the frozen graph with a signature for TensorFlow Serving."""

from __future__ import annotations

from object_detection import runtime
from object_detection.exporting import formats, frozen_graph
from object_detection.exporting.job import ExportJob
from object_detection.runtime import saved_model_pb2, tf


def contents(job: ExportJob) -> dict[str, bytes]:
    graph, describe = job.graph, tf.saved_model.build_tensor_info
    with runtime.new_graph():
        signature = tf.saved_model.build_signature_def(
            {"inputs": describe(graph.input)},
            {one.op.name: describe(one) for one in graph.outputs},
            tf.saved_model.PREDICT_METHOD_NAME,
        )
    saved = saved_model_pb2.SavedModel(saved_model_schema_version=1)
    meta = saved.meta_graphs.add(graph_def=graph.definition)
    meta.meta_info_def.tags.append(tf.saved_model.SERVING)
    meta.signature_def["serving_default"].CopyFrom(signature)
    return {formats.SAVED_MODEL.file: saved.SerializeToString()}


class Runner(frozen_graph.Runner):
    """It runs a SavedModel whose weights are constants, as ours and TF1's are."""

    def _definition(self, content: bytes) -> tf.GraphDef:
        return saved_model_pb2.SavedModel.FromString(content).meta_graphs[0].graph_def
