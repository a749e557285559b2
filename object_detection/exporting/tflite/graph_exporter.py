"""A one-stage detector as a graph or a SavedModel, for users who run TFLite's converter."""

from __future__ import annotations

from object_detection.common.console import listed, log
from object_detection.config.pipeline import Message, to_text
from object_detection.exporting import export_folder, saved_model, self_check
from object_detection.exporting.job import ExportJob
from object_detection.exporting.options import ExportOptions, PostProcessing
from object_detection.exporting.tflite import model, network
from object_detection.exporting.tflite.network import INPUT, OUTPUT, RAW_OUTPUTS
from object_detection.system import runtime
from object_detection.system.runtime import tf, tf2

GRAPH, TEXT, RECORD = "tflite_graph.pb", "tflite_graph.pbtxt", "tflite_graph.json"


def _check_and_write(
    job: ExportJob, settings: PostProcessing, contents: dict[str, bytes], name: str, record: str
) -> None:
    """Checks the model as a float .tflite, since only TFLite runs its last op, and writes it."""
    config, check = job.message.model.ssd, self_check.SelfCheck(job)
    normalization = network.input_normalization(config)
    graph = network.build(job, normalization, rounds=False)
    graph = network.with_detection_op(graph, config, settings)
    runner = model.Runner(name, model.convert(job, graph, normalization, settings))
    most = min(settings.max_detections, settings.detections_per_class, self_check.STRONGEST)
    tolerance = self_check.EIGHT_BITS if job.has_learnt_ranges else self_check.FLOAT
    # Fast suppression lets classes suppress each other, so only its best is sure to stay.
    check.add(name, len(contents[name]), runner, tolerance, most if settings.use_regular_nms else 1)
    check.verify()
    export_folder.write_beside(job.options.folder, contents, record)
    log.info(f"Exported step {job.step} to {job.options.folder}: {listed(list(contents))}.")


def export(
    message: Message, options: ExportOptions, settings: PostProcessing, add_detection_op: bool
) -> None:
    job, config = ExportJob.read(message, options), message.model.ssd
    graph = network.build(job, network.input_normalization(config))
    if add_detection_op:
        graph = network.with_detection_op(graph, config, settings)
    contents = {GRAPH: graph.SerializeToString(), TEXT: to_text(graph).encode()}
    _check_and_write(job, settings, contents, GRAPH, RECORD)


def export_saved_model(message: Message, options: ExportOptions, settings: PostProcessing) -> None:
    job, config = ExportJob.read(message, options), message.model.ssd
    graph = network.build(job, network.input_normalization(config))
    node = network.with_detection_op(graph, config, settings).node[-1]
    op = tf.NameAttrList(name=OUTPUT, attr={k: v for k, v in node.attr.items() if k[0] != "_"})

    @tf2.function(experimental_implements=to_text(op), autograph=False)  # type: ignore[untyped-decorator]
    def detection_op(*raw_outputs: tf.Tensor) -> list[tf.Tensor]:
        """A placeholder that the converter replaces with the detection op."""
        return [tf.constant(0.0) for _ in range(4)]

    # Users' scripts tell TF2's order of outputs by their names, which need a model with a variable.
    with runtime.eager_anywhere():
        stored = next(one for one in graph.node if one.name == RAW_OUTPUTS[2])
        anchors = tf2.Variable(tf.make_ndarray(stored.attr["value"].tensor), trainable=False)

    def detect(input: tf.Tensor) -> list[tf.Tensor]:
        names = [f"{name}:0" for name in RAW_OUTPUTS[:2]]
        raw_outputs = tf.import_graph_def(graph, {f"{INPUT}:0": input}, names)
        return list(reversed(detection_op(*raw_outputs, anchors.read_value())))

    entry = tf.TensorSpec(network.input_shape(config), tf.float32, "input")
    contents = saved_model.of_function(detect, entry, anchors)
    record = export_folder.TFLITE_SAVED_MODEL_RECORD
    _check_and_write(job, settings, contents, export_folder.SAVED_MODEL, record)
