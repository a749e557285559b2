"""Times the report of 5,000 photos in Chromium. They are a run's test photos, over and over.

python -m benchmarks.report_page RUN [--photos N]
"""

from __future__ import annotations

import argparse
import itertools
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

from object_detection.api import evaluation, report
from tools import browser

_SLIDE = """() => {
    const [slider, start] = [document.getElementById("threshold"), performance.now()];
    slider.value = 0;
    slider.dispatchEvent(new Event("input"));
    return performance.now() - start;
}"""


def _write(run: str, path: Path, photos: int) -> None:
    """Writes the report as if the evaluation had given each photo many times."""
    score_once = evaluation.score_once

    def repeated(*arguments: Any, **options: Any) -> Any:
        chosen, result = score_once(*arguments, **options)
        numbers = list(itertools.islice(itertools.cycle(chosen.numbers), photos))
        images = list(itertools.islice(itertools.cycle(result.images), photos))
        return replace(chosen, numbers=numbers), replace(result, images=images)

    with mock.patch.object(evaluation, "score_once", repeated):
        report.report([run], str(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--photos", type=int, default=5000)
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path, started = Path(folder) / "report.html", time.monotonic()
        _write(flags.run, path, flags.photos)
        print(f"Wrote {path.stat().st_size / 1e6:.1f} MB in {time.monotonic() - started:.0f} s.")
        with browser.chromium() as chromium:
            page, started = chromium.new_page(), time.monotonic()
            page.goto(path.as_uri())
            page.wait_for_selector("#gallery image")
            print(f"The gallery showed after {time.monotonic() - started:.1f} s.")
            print(f"A move of the slider took {page.evaluate(_SLIDE):.0f} ms.")
            print(*page.locator("#budget").all_text_contents())


if __name__ == "__main__":
    main()
