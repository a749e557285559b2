"""saved_model/, which is the frozen graph as a function, with TF1's signature or TF2's."""

from __future__ import annotations

import tempfile
from collections.abc import Callable

from object_detection.common.errors import InputError
from object_detection.config import pipeline
from object_detection.exporting import formats, frozen_graph, inference_graph, metadata
from object_detection.exporting.job import ExportJob
from object_detection.storage import files
from object_detection.system import runtime
from object_detection.system.runtime import saved_model_pb2, tf, tf2

_SIGNATURE = "serving_default"
_METADATA = f"assets.extra/{metadata.FILE}"


def of_function(
    function: Callable[[tf.Tensor], object], entry: tf.TensorSpec, *variables: tf.Variable
) -> dict[str, bytes]:
    """Returns the files of a SavedModel that can be called, as TF2's are."""
    with runtime.eager_anywhere(), runtime.quiet(), tempfile.TemporaryDirectory() as folder:
        module = tf2.Module()
        module.captured = list(variables)
        module.__call__ = tf2.function(function, input_signature=[entry], autograph=False)
        # A concrete function would be traced again, and the file would hold the weights twice.
        tf2.saved_model.save(module, folder, signatures=module.__call__)
        return {f"saved_model/{n}": files.read(files.join(folder, n)) for n in files.walk(folder)}


def _with_tf1_names(content: bytes, input_name: str) -> bytes:
    """Returns the SavedModel with the frozen graph's tensor names, which TF1's scripts use."""
    saved = saved_model_pb2.SavedModel.FromString(content)
    graph, signature = (
        saved.meta_graphs[0].graph_def,
        saved.meta_graphs[0].signature_def[_SIGNATURE],
    )
    old = signature.inputs["inputs"].name.removesuffix(":0")
    for node in graph.node:
        node.name = input_name if node.name == old else node.name
        node.input[:] = [input_name if name == old else name for name in node.input]
    signature.inputs["inputs"].name = f"{input_name}:0"
    for name, output in signature.outputs.items():
        graph.node.add(name=name, op="Identity", input=[output.name]).attr["T"].type = output.dtype
        output.name = f"{name}:0"
    return bytes(saved.SerializeToString())


def contents(job: ExportJob) -> dict[str, bytes]:
    message, kind, shape = job.message, job.options.input_type, job.options.input_shape
    graph = job.graph
    if graph.input.dtype == tf.string:  # Its loop is in TF1's form, which no function can hold.
        rewriter = message.graph_rewriter
        graph = inference_graph.build(message.model, job.values, "image_tensor", shape, rewriter)

    def detect(input_tensor: tf.Tensor) -> dict[str, tf.Tensor]:
        pixels = inference_graph.images_of(input_tensor, kind, shape)
        names = [one.name for one in graph.outputs]
        found = tf.import_graph_def(graph.definition, {graph.input.name: pixels}, names)
        return {one.op.name: value for one, value in zip(graph.outputs, found, strict=True)}

    result = {f"saved_model/{_METADATA}": job.metadata.as_json()}
    if job.options.tf2_layout or pipeline.dialect(message.model).tf2_signature:
        return of_function(detect, inference_graph.input_spec(kind, shape, "input_tensor")) | result
    result |= of_function(detect, inference_graph.input_spec(kind, shape, "inputs"))
    file = formats.SAVED_MODEL.file
    result.pop("saved_model/fingerprint.pb", None)  # It would no longer fit.
    return result | {file: _with_tf1_names(result[file], kind)}


class Runner(frozen_graph.Runner):
    """Runs a SavedModel by its signature: ours, TF1's or TF2's."""

    def _open(self, content: bytes) -> tuple[tf.GraphDef, str, dict[str, str]]:
        self._meta = saved_model_pb2.SavedModel.FromString(content).meta_graphs[0]
        signature = self._meta.signature_def[_SIGNATURE]
        (entry,) = signature.inputs.values()
        outputs = {name: one.name for name, one in signature.outputs.items()}
        return self._meta.graph_def, entry.name, outputs

    def _stored_metadata(self, path: str, definition: tf.GraphDef) -> bytes:
        stored = files.join(files.parent(path), _METADATA)
        return files.read(stored) if files.exists(stored) else b"{}"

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
