"""Lists the models that `init --model` takes, and the zoo's pretrained weights."""

from __future__ import annotations

from collections.abc import Sequence

from object_detection.cli.flags import Parser
from object_detection.cli.process import say
from object_detection.common import console
from object_detection.zoo import catalog, download


def main(words: Sequence[str]) -> None:
    Parser("object-detection models", __doc__).read(words)
    configs = {name: catalog.weights_of(path) for name, path in catalog.starting_configs().items()}
    short_names = {archive: name for name, archive in configs.items()}
    rows = [
        (
            short_names.get(archive, ""),
            archive.name,
            archive.zoo,
            archive.coco_map or "-",
            console.size(archive.bytes) if archive.bytes else "-",
        )
        for archive in catalog.archives().values()
    ]
    rows += [(name, "none", "", "", "") for name, archive in configs.items() if not archive]
    say(console.table(("model", "pretrained weights", "zoo", "COCO mAP", "download"), rows))
    say(
        "\n`init --model` takes a name from either of the first two columns. In a config, write "
        f'fine_tune_checkpoint: "zoo:WEIGHTS".\nDownloads are kept in {download.cache()}. '
        "A dash means that no figure is published."
    )
