"""Says what fills event files, and rewrites them with every scalar and the last images."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.api import event_files
from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common.console import size
from object_detection.common.errors import Findings


def main(words: Sequence[str]) -> None:
    parser = Parser("object-detection shrink-events", __doc__)
    parser.add_argument("path", metavar="PATH", help="an event file, or a folder of them")
    parser.switch("apply", "rewrite; without it, only list")
    flags = parser.read(words)
    freed, findings = 0, Findings()
    for one in event_files.shrink_events(flags.path, flags.apply, findings):
        if one.survey is None:
            say(f"{one.path}: left alone: {one.left_alone}.")
            continue
        kinds = (
            f"{size(count)} of {kind}" for kind, count in one.survey.bytes_by_kind.most_common()
        )
        torn = " Its last record is torn." if one.survey.torn else ""
        say(f"{one.path}: {size(one.survey.size)}: {', '.join(kinds) or 'empty'}.{torn}")
        if one.left_alone:
            say(f"  Left alone: {one.left_alone}.")
        elif one.new_size is None:
            freed += one.survey.droppable
        else:
            say(f"  Now {size(one.new_size)}.")
            freed += one.survey.size - one.new_size
    if flags.apply:
        say(f"Freed {size(freed)}. Every scalar is still there.")
    else:
        say(
            f"Nothing was changed. --apply would free about {size(freed)}: it keeps every scalar "
            "and each tag's last image and histogram, and drops the graphs."
        )
    findings.report()
