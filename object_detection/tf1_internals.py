"""Tells a user's copy of an old trainer's script, which imports its internals, what to run instead.

A package passes the names that it lacks to `refuse`, from its module-level `__getattr__`.
"""

from __future__ import annotations

_TRAIN = "python -m object_detection.legacy.train"
_EVAL = "python -m object_detection.legacy.eval"
_MODEL_MAIN = "python -m object_detection.model_main"
_EXPORT = "python -m object_detection.export_inference_graph"
_SAME_FLAGS = "Run `{}` in place of your copy of {}, with the same flags."
_FIXES = {
    "trainer": _SAME_FLAGS.format(_TRAIN, "train.py"),
    "evaluator": _SAME_FLAGS.format(_EVAL, "eval.py"),
    "model_hparams": _SAME_FLAGS.format(_MODEL_MAIN, "model_main.py"),
    "model_lib": _SAME_FLAGS.format(_MODEL_MAIN, "model_main.py"),
    "exporter": _SAME_FLAGS.format(_EXPORT, "export_inference_graph.py"),
    "export_tflite_ssd_graph_lib": _SAME_FLAGS.format(
        "python -m object_detection.export_tflite_ssd_graph", "export_tflite_ssd_graph.py"
    ),
    "model_lib_v2": _SAME_FLAGS.format(
        "python -m object_detection.model_main_tf2", "model_main_tf2.py"
    ),
    "exporter_lib_v2": _SAME_FLAGS.format(
        "python -m object_detection.exporter_main_v2", "exporter_main_v2.py"
    ),
    "export_tflite_graph_lib_tf2": _SAME_FLAGS.format(
        "python -m object_detection.export_tflite_graph_tf2", "export_tflite_graph_tf2.py"
    ),
}
_BUILDERS_FIX = (
    f"In place of your copy of train.py or eval.py, run `{_TRAIN}` or `{_EVAL}` with the same "
    "flags. To run a model from Python, use object_detection.Detector on an export."
)


def refuse(package: str, name: str) -> None:
    """Raises an ImportError that says what to run, if `name` is one of their internal modules."""
    if fix := _BUILDERS_FIX if name.endswith("_builder") else _FIXES.get(name):
        raise ImportError(
            f"{package}.{name} is internal to the old trainer, and this one does not have it. {fix}"
        )
