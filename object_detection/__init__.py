"""A trainer for object detectors in which pipeline.config decides what is saved and deleted.

The names in `__all__` are the Python API, which docs/api.md describes. Each is imported when it is
first used, so importing this package is quick and does not load TensorFlow.
"""

import importlib
from typing import TYPE_CHECKING

from object_detection.common import tf1_internals as _tf1_internals
from object_detection.common.version import __version__ as __version__

if TYPE_CHECKING:
    from object_detection.api.evaluation import evaluate as evaluate
    from object_detection.api.exporting import export as export
    from object_detection.api.init import init as init
    from object_detection.api.records import make_records as make_records
    from object_detection.api.run import Run as Run
    from object_detection.api.scoring import score as score
    from object_detection.api.training import train as train
    from object_detection.common.errors import InputError as InputError
    from object_detection.common.errors import RunError as RunError
    from object_detection.engine.hooks.user import Hook as Hook
    from object_detection.engine.hooks.user import StopTraining as StopTraining
    from object_detection.evaluation.comparison import Scores as Scores
    from object_detection.exporting.detector import DetectionResult as DetectionResult
    from object_detection.exporting.detector import Detector as Detector
    from object_detection.labelled.record_writer import Records as Records
    from object_detection.reports.status import CheckpointInfo as CheckpointInfo
    from object_detection.starting.project import Project as Project

_MODULES = {
    "CheckpointInfo": "reports.status",
    "DetectionResult": "exporting.detector",
    "Detector": "exporting.detector",
    "Hook": "engine.hooks.user",
    "InputError": "common.errors",
    "Project": "starting.project",
    "Records": "labelled.record_writer",
    "Run": "api.run",
    "RunError": "common.errors",
    "Scores": "evaluation.comparison",
    "StopTraining": "engine.hooks.user",
    "evaluate": "api.evaluation",
    "export": "api.exporting",
    "init": "api.init",
    "make_records": "api.records",
    "score": "api.scoring",
    "train": "api.training",
}
__all__ = list(_MODULES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


_tf1_internals.install()
