"""What a new project takes over from the run or the export whose weights it starts from."""

from __future__ import annotations

import contextlib
import re
import shutil
from dataclasses import dataclass, replace

from object_detection.common.errors import Findings, InputError
from object_detection.config import sources
from object_detection.config.label_map import LabelMap
from object_detection.labelled import known_photos, trained_photos
from object_detection.labelled.dataset import TEST
from object_detection.labelled.known_photos import KnownPhoto, KnownPhotos, TrainedPhotos
from object_detection.runs import layout
from object_detection.runs.checkpoints import checkpoint_paths
from object_detection.runs.run_folder import RunFolder
from object_detection.storage import atomic, files, outputs
from object_detection.storage.photos import PixelMapping

FOLDER = "starting_weights"


def _known_photos(run: RunFolder) -> KnownPhotos:
    """Returns the split of each photo in a run's records."""
    known, held, config = KnownPhotos(), list[KnownPhoto](), run.config
    if training := trained_photos.training_set(run):
        known = known_photos.of_folder(files.parent(training.paths[0]))
    for data in sources.evaluation_sets(config, Findings()) if config and training else ():
        for path in data.paths:
            if not known.photos or not known_photos.RECORD_FILE.fullmatch(files.base_name(path)):
                with contextlib.suppress(InputError):
                    held += [KnownPhoto(one, TEST) for one in known_photos.in_records([path])]
    # A new model learns the mapping of its own records.
    return replace(known.updated(held), pixel_mapping=PixelMapping.CONTRAST)


@dataclass(frozen=True)
class EarlierRun:
    """A checkpoint with the classes and the photos that it was trained with."""

    prefix: str
    labels: LabelMap
    trained: TrainedPhotos
    known: KnownPhotos

    @classmethod
    def of(cls, prefix: str) -> EarlierRun | None:
        """Reads what is recorded beside some weights, or returns None if their classes are not."""
        run = RunFolder.read(checkpoint_paths.home(prefix))
        if not (run.config and files.exists(f"{prefix}.index")):
            return None
        labels = run.stored_labels
        if not labels and (data := trained_photos.training_set(run)) and data.labels.ids:
            labels = data.labels
        if not labels:
            return None
        trained = trained_photos.of(run.path) or TrainedPhotos()
        return cls(prefix, labels, trained, _known_photos(run))

    def _checkpoint_files(self) -> list[str]:
        pattern = re.escape(files.base_name(self.prefix)) + layout.SUFFIX
        return [
            name for name in files.names(files.parent(self.prefix)) if re.fullmatch(pattern, name)
        ]

    def file_names(self) -> list[str]:
        """Returns what `copy_into` writes, relative to the project's folder."""
        names = (*self._checkpoint_files(), layout.CONFIG, layout.LABEL_MAP, trained_photos.FILE)
        return [f"{FOLDER}/{name}" for name in names]

    def copy_into(self, project: str) -> str:
        """Copies the weights, which their run may delete, and returns the copy's prefix."""
        folder, home = files.join(project, FOLDER), checkpoint_paths.home(self.prefix)
        outputs.make_folder(folder)
        paths = [files.join(files.parent(self.prefix), name) for name in self._checkpoint_files()]
        for path in (*paths, files.join(home, layout.CONFIG)):
            with (
                files.opened(path) as source,
                atomic.replacing(files.join(folder, files.base_name(path))) as temporary,
                files.opened(temporary, "wb") as target,
            ):
                shutil.copyfileobj(source, target, 2**22)
        atomic.write_atomically(files.join(folder, layout.LABEL_MAP), self.labels.text.encode())
        trained_photos.write(folder, self.trained, trained_photos.pixel_mapping(home))
        return files.join(folder, files.base_name(self.prefix))
