"""Trains and evaluates a detector. See --help."""

import sys
from pathlib import Path

if __name__ == "__main__":
    if not __package__:  # Run as a file: import from the clone that it is in, if any.
        here = Path(__file__).resolve()
        roots = [str(up) for up in here.parents if (up / "object_detection" / "cli").is_dir()]
        sys.path[:] = roots[:1] + [entry for entry in sys.path if entry != str(here.parent)]
    from object_detection.cli.main import run

    sys.exit(run("old_scripts.model_main", sys.argv[1:]))
