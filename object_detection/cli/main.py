"""Picks the command, and turns its failures into a message and an exit code."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Sequence

from object_detection import __version__
from object_detection.cli import process
from object_detection.common import console
from object_detection.common.console import log
from object_detection.common.errors import InputError, RunError, suggestion
from object_detection.storage import files

COMMANDS = {
    "init": "make records and a fitted config from labelled photos",
    "models": "list the models and their pretrained weights",
    "make-records": "turn labelled images into records and a label map",
    "check": "find mistakes in a config and its files, and say what a run would do",
    "train": "train a detector, or go on with a run (as legacy/train.py)",
    "eval": "score a run's checkpoints (as legacy/eval.py)",
    "score": "compare models on the same labelled images",
    "status": "list a run's checkpoints and explain its other files",
    "report": "write a page with a run's curves, scores and pictures",
    "export": "write a checkpoint as a model to use (as export_inference_graph.py)",
    "detect": "run an export on pictures, videos or a camera, or label photos with it",
    "rewind": "make a run go on from an earlier step, or from its best",
    "prune": "apply the config's rules to all of a run's checkpoints",
    "shrink-events": "make huge TensorBoard event files small",
}
_WRONG_PATH = (FileNotFoundError, NotADirectoryError, IsADirectoryError, FileExistsError)


def run(command: str, words: Sequence[str]) -> int:
    """Runs the module of this package that `command` names, and returns the exit code."""
    with process.owned(), console.logged:
        try:
            module = importlib.import_module(f"{__package__}.{command.replace('-', '_')}")
            module.main([files.as_text(word) for word in words])
        except RunError as error:
            (log.info if error.exit_code > 128 else log.error)(str(error))
            return error.exit_code
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            log.error(f"{where}{files.reason(error)}. Fix that, and run the same command again.")
            return 2 if isinstance(error, _WRONG_PATH) else 1
        except MemoryError:
            log.error(
                "Out of memory. Lower batch_size or the images' size, or close other programs."
            )
            return 1
        except KeyboardInterrupt as interrupt:
            return 143 if isinstance(interrupt, process.Terminated) else 130
    return 0


def main(words: Sequence[str] | None = None) -> int:
    command, *rest = (sys.argv[1:] if words is None else words) or [""]
    if command.replace("_", "-") in COMMANDS:
        return run(command, rest)
    listing = console.table(("Commands:", ""), ((f"  {n}", text) for n, text in COMMANDS.items()))
    usage = f"usage: object-detection COMMAND [--help]\n\n{listing}"
    if command in ("-h", "--help", "help", "--version"):
        process.say(__version__ if command == "--version" else usage)
        return 0
    unknown = f'There is no command "{command}".{suggestion(command, COMMANDS)}'
    with console.logged:
        log.error(f"{unknown if command else 'Name a command.'}\n{usage}")
    return InputError.exit_code
