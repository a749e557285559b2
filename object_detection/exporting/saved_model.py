"""saved_model/, which is the frozen graph with a signature, in TF1's form or in TF2's."""

from __future__ import annotations

import tempfile
from collections.abc import Callable

from object_detection import files, runtime
from object_detection.config import pipeline
from object_detection.errors import InputError
from object_detection.exporting import formats, frozen_graph, inference_graph
from object_detection.exporting.job import ExportJob
from object_detection.runtime import saved_model_pb2, tf, tf2

_SIGNATURE = "serving_default"


def _with_signature(job: ExportJob) -> dict[str, bytes]:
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
    meta.signature_def[_SIGNATURE].CopyFrom(signature)
    return {formats.SAVED_MODEL.file: saved.SerializeToString()}


def of_function(
    function: Callable[[tf.Tensor], object], entry: tf.TensorSpec, *variables: tf.Variable
) -> dict[str, bytes]:
    """Returns the files of a SavedModel that can be called, as TF2's are."""
    with runtime.eager_anywhere(), runtime.quiet(), tempfile.TemporaryDirectory() as folder:
        module = tf2.Module()
        module.captured = list(variables)
        module.__call__ = tf2.function(function, input_signature=[entry], autograph=False)
        tf2.saved_model.save(module, folder, module.__call__.get_concrete_function())
        return {f"saved_model/{n}": files.read(files.join(folder, n)) for n in files.walk(folder)}


def _callable(job: ExportJob) -> dict[str, bytes]:
    message, kind, shape = job.message, job.options.input_type, job.options.input_shape
    graph = inference_graph.build(
        message.model, job.values, "float_image_tensor", shape, message.graph_rewriter
    )

    def detect(input_tensor: tf.Tensor) -> dict[str, tf.Tensor]:
        pixels = tf.cast(inference_graph.images_of(input_tensor, kind, shape), tf.float32)
        names = [one.name for one in graph.outputs]
        found = tf.import_graph_def(graph.definition, {graph.input.name: pixels}, names)
        return {one.op.name: value for one, value in zip(graph.outputs, found, strict=True)}

    return of_function(detect, inference_graph.input_spec(kind, shape, "input_tensor"))


def contents(job: ExportJob) -> dict[str, bytes]:
    is_callable = job.options.tf2_layout or pipeline.dialect(job.message.model).callable_export
    return _callable(job) if is_callable else _with_signature(job)


class Runner(frozen_graph.Runner):
    """It runs a SavedModel by its signature: ours, TF1's or TF2's."""

    def _open(self, content: bytes) -> tuple[tf.GraphDef, str, dict[str, str]]:
        self._meta = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0]
        signature = self._meta.signature_def[_SIGNATURE]
        (entry,) = signature.inputs.values()
        outputs = {name: one.name for name, one in signature.outputs.items()}
        return self._meta.graph_def, entry.name, outputs

    def _restore(self, path: str) -> None:
        if not any(node.op == "VarHandleOp" for node in self._meta.graph_def.node):
            return
        saver, prefix = (
            self._meta.saver_def,
            files.join(files.parent(path), "variables", "variables"),
        )
        try:
            self._session.run(saver.restore_op_name, {saver.filename_tensor_name: prefix})
        except tf.errors.OpError:
            raise InputError(
                f"{prefix}.index or its .data file is missing or damaged. Copy the whole "
                "saved_model folder, to a path without [, * or ? in it."
            ) from None
