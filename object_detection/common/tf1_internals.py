"""Tells a script that imports one of the old trainers' other modules what to use instead."""

from __future__ import annotations

import sys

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
_NETWORK_FIX = (
    "A model's parts are chosen in pipeline.config. To run a model from Python, use "
    "object_detection.Detector on an export, or builders.model_builder on a checkpoint of TF2's."
)
_SCORE_FIX = "To score a model, run `object-detection eval` or call object_detection.evaluate."
_RECORDS_FIX = "To make records from labelled photos, run `object-detection make-records`."
_FIXES |= {
    "colab_utils": "Label the photos in a tool such as Label Studio or CVAT, and run "
    "`object-detection init` on what it saves.",
    "eval_util": _SCORE_FIX,
    "object_detection_evaluation": _SCORE_FIX,
    "per_image_evaluation": _SCORE_FIX,
    "export_tflite_ssd_graph_lib_tf2": _FIXES["export_tflite_graph_lib_tf2"],
}
_PACKAGE_FIXES = {
    "builders": f"In place of your copy of train.py or eval.py, run `{_TRAIN}` or `{_EVAL}` with "
    f"the same flags. {_NETWORK_FIX}",
    "utils": "The modules of utils here are config_util, dataset_util, label_map_util, ops and "
    "visualization_utils. Remove the import, or copy that file beside your script.",
    "protos": "It is for a model or a setting that is not supported. docs/fields.md lists those "
    "that are.",
    "legacy": f"The scripts here are `{_TRAIN}` and `{_EVAL}`.",
    "metrics": _SCORE_FIX,
    "dataset_tools": _RECORDS_FIX,
    "data_decoders": "Read records with tf.data.TFRecordDataset, or look at them with "
    "`object-detection check`.",
    "inference": "To detect, run `object-detection detect` or use object_detection.Detector.",
    "tpu_exporters": "TPUs are not supported. Run `object-detection export`.",
    **dict.fromkeys(
        "anchor_generators box_coders core matchers meta_architectures models predictors".split(),
        _NETWORK_FIX,
    ),
}


class _Finder:
    """The last of the import system's finders, which is asked only for what no other has found."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        root, *parts = name.split(".")
        if root != "object_detection" or not parts or parts[-1].startswith("_"):
            return
        if fix := _FIXES.get(parts[-1]) or _PACKAGE_FIXES.get(parts[0]):
            # With the module's name in the error, `from ... import` would drop the message.
            raise ModuleNotFoundError(
                f"{name} is internal to the old trainer, and this one does not have it. {fix}"
            )


def install() -> None:
    sys.meta_path.append(_Finder())
