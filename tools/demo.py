"""Draws a set of labelled shapes, and takes it all the way to a picture with boxes."""

from __future__ import annotations

import argparse
import os
import random
from pathlib import Path

from PIL import Image, ImageDraw

from object_detection.cli.main import main as command

SIZE, IMAGES, STEPS = 256, 500, 600


def _draw(number: int, folder: Path) -> list[str]:
    """Gives the CSV rows for one picture. Each shape has a quarter of it to itself."""
    rng, name, rows = random.Random(number), f"{number:03d}.jpg", []
    image = Image.new("RGB", (SIZE, SIZE), tuple(rng.randrange(90) for _ in range(3)))
    pen, half = ImageDraw.Draw(image), SIZE // 2
    for quarter in rng.sample(range(4), rng.randint(1, 3)):
        side, kind = rng.randint(50, 110), rng.choice(("circle", "square", "triangle"))
        left, top = (half * cell + rng.randint(0, half - side) for cell in divmod(quarter, 2))
        right, bottom, colour = (
            left + side,
            top + side,
            tuple(rng.randrange(120, 256) for _ in range(3)),
        )
        if kind == "triangle":
            pen.polygon([(left, bottom), (right, bottom), (left + side // 2, top)], colour)
        else:
            (pen.ellipse if kind == "circle" else pen.rectangle)((left, top, right, bottom), colour)
        rows.append(f"{name},{SIZE},{SIZE},{kind},{left},{top},{right},{bottom}\n")
    image.save(folder / name, quality=92)
    return rows


def draw_set(folder: Path, count: int) -> None:
    """Writes pictures of shapes, and their boxes in labels.csv."""
    folder.mkdir(exist_ok=True)
    rows = [row for number in range(count) for row in _draw(number, folder)]
    header = "filename,width,height,class,xmin,ymin,xmax,ymax\n"
    (folder / "labels.csv").write_text("".join([header, *rows]), encoding="utf-8")


def _run(line: str) -> None:
    print(f"\n$ object-detection {line}", flush=True)
    if code := command(line.split()):
        raise SystemExit(code)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", default="demo")
    folder = Path(parser.parse_args().folder).resolve()
    folder.mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    if not Path("pipeline.config").exists():
        draw_set(Path("photos"), IMAGES)
        _run(f"init photos --weights=none --steps={STEPS}")  # So nothing is downloaded.
    _draw(IMAGES, Path())
    _run("train --pipeline_config_path=pipeline.config --train_dir=run")
    _run("report run")
    _run("export --trained_checkpoint_prefix=run --output_directory=export")
    _run(f"detect export {IMAGES}.jpg")
    print(f"\nLook at {folder / 'run' / 'report.html'} and {folder / 'detections'}.")


if __name__ == "__main__":
    main()
