"""Starts the system's Chromium through Playwright, for tests and benchmarks of the report."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Iterator
from typing import Any

_NAMES = ("chromium", "chromium-browser", "google-chrome")


@contextlib.contextmanager
def chromium() -> Iterator[Any]:
    """Yields a headless browser: the one that BROWSER_PATH names, or else one on the PATH."""
    from playwright.sync_api import sync_playwright

    path = os.environ.get("BROWSER_PATH") or next(filter(None, map(shutil.which, _NAMES)), None)
    if not path:
        raise RuntimeError("Chromium was not found. Install it, or set BROWSER_PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
