"""Runs an export on pictures, videos or a camera, and writes what it finds, drawn and as tables."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.cli.flags import Parser, fraction
from object_detection.labelled.writers import WRITERS


def _min_score(text: str) -> float | str:
    return text if text == "best" else fraction(text)


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection detect", __doc__)
    parser.add_argument(
        "export", metavar="EXPORT", help="a folder that export wrote, or a file in it"
    )
    parser.add_argument(
        "images",
        metavar="IMAGES",
        nargs="+",
        help="pictures, videos, folders, patterns or a camera's number",
    )
    parser.flag("output_dir", "default: detections, or for --labels the photos' own", "FOLDER")
    parser.flag("labels", "write labels to correct, in place of drawn pictures", choices=WRITERS)
    parser.flag(
        "min_score",
        "leave out weaker detections (default: the export's best threshold)",
        "SCORE",
        type=_min_score,
    )
    parser.flag("classes", "report only these, as in cat,dog", "NAMES", action="append")
    parser.switch("draw", "write pictures and videos with boxes; --nodraw writes only tables", True)
    parser.switch("crops", "save each object as a picture, in a folder for its class")
    parser.switch("track", "give each object in a video an id, and count the distinct ones")
    parser.number("stride", "look at every Nth frame of a video (default 1)", 1, 1)
    parser.flag("label_map", "default: the export's", "FILE")
    parser.number("tile", "cover large pictures with tiles of N pixels (default: as trained)", 0)
    flags = vars(parser.read(words))
    from object_detection.api import detection
    from object_detection.detecting.options import DetectOptions

    detection.detect(flags.pop("export"), flags.pop("images"), DetectOptions(**flags))
