"""The few TF1 helpers that users' scripts import. The trainer itself uses none of them."""

import sys
from pathlib import Path

if __name__ == "utils":  # Imported from inside object_detection/, perhaps with nothing installed.
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))
