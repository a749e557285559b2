"""Compiles protos/ into object_detection/protos/. `make protos` runs it with its own compiler."""

from __future__ import annotations

import hashlib
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
GENERATED = ROOT / "object_detection" / "protos"
STAMP = GENERATED / "sources.sha256"


def fingerprint() -> str:
    """Covers the sources and the output, so that a test notices a change to either."""
    digest = hashlib.sha256()
    for path in sorted([*(ROOT / "protos").glob("*.proto"), *GENERATED.glob("*_pb2.py*")], key=str):
        digest.update(path.name.encode() + path.read_text(encoding="utf-8").encode())
    return digest.hexdigest() + "\n"


def main() -> None:
    for stale in GENERATED.glob("*_pb2.py*"):
        stale.unlink()
    sources = sorted(f"protos/{path.name}" for path in (ROOT / "protos").glob("*.proto"))
    options = ["-Iobject_detection/protos=protos", "--python_out=.", "--pyi_out=."]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", *options, *sources], cwd=ROOT, check=True
    )
    STAMP.write_text(fingerprint(), encoding="utf-8")


if __name__ == "__main__":
    main()
