"""Random sequences of what users do between rounds, checked against what they meant."""

import contextlib
import io
import itertools
import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from PIL import Image

import object_detection as od
from object_detection.common.errors import Findings
from object_detection.config import label_map
from object_detection.evaluation.structures import Detections
from object_detection.exporting import provenance
from object_detection.labelled import conversion, discovery, trained_photos
from object_detection.labelled.earlier_run import EarlierRun
from object_detection.labelled.formats import records
from object_detection.labelled.split_assignment import SplitOptions
from object_detection.labelled.writers import WRITERS
from object_detection.runs.checkpoints import bundle
from object_detection.scoring import model_scores, scoring_set
from object_detection.scoring.trained_model import TrainedModel
from tests import support
from tests.labelled import sets
from tests.labelled.sets import make

FOLDERS = st.sampled_from(["train", "valid", "new", "new/day"])
CLASSES = st.sampled_from(list(sets.COLOURS))
PICK = st.integers(0, 100)
CONFIG = f"model {{ {support.SSD} }}" + "".join(
    f' {reader}_input_reader {{ label_map_path: "data/label_map.pbtxt"'
    f' tf_record_input_reader {{ input_path: "data/{split}.record" }} }}'
    for reader, split in (("train", "train"), ("eval", "test"))
)


@dataclass
class Photo:
    """One image file, and what its owner knows of it."""

    picture: int
    """The same for all its copies."""
    path: Path
    label: str | None = None
    """The class that the user gave it."""
    label_file: Path | None = None
    was_offered: bool = False
    """Whether `detect --labels` has had it."""


class Predictor:
    def predict(self, images):
        return [Detections(np.array([[0.2, 0.1, 0.8, 0.6]]), np.ones(1), np.ones(1, int))]


class Rounds(RuleBasedStateMachine):
    @initialize(layout=st.sampled_from(["voc", "yolo", "yolo apart"]), is_split=st.booleans())
    def start(self, layout, is_split):
        self.stack = contextlib.ExitStack()
        self.home = Path(self.stack.enter_context(tempfile.TemporaryDirectory()))
        self.stack.enter_context(contextlib.redirect_stderr(io.StringIO()))
        self.set, self.layout, self.is_split = self.home / "set", layout, is_split
        self.photos, self.numbers, self.pictures = [], itertools.count(), {}
        self.project, self.trained, self.exports = None, set(), []
        if layout != "voc":
            make(self.set, {"classes.txt": "owl\ndog\n"})
        for folder in ("train", "train", "train", "train", "valid", "valid"):
            self.add(folder, "dog", "dog")
        self.start_a_round(None)

    def teardown(self):
        if hasattr(self, "stack"):
            self.stack.close()

    def folder(self, name):
        name = name if self.is_split else name.replace("train", "x").replace("valid", "y")
        return self.set / ("images" if self.layout == "yolo apart" else "") / name

    def new_path(self, folder, picture, extension=".jpg"):
        """Names are never used twice, so that a record's name tells its picture."""
        name = "".join(chr(97 + int(digit)) for digit in f"{next(self.numbers):03}") + extension
        self.pictures[name] = picture
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def pick(self, number):
        return self.photos[-1 - number % len(self.photos)]

    def save_label(self, photo, name, tool="in place"):
        """Saves a label as a tool would, in place of the user's last one."""
        if photo.label_file:
            photo.label_file.unlink()
        inner = photo.path.relative_to(self.set).as_posix()
        if tool != "in place":
            export = sets.cvat_export if tool == "CVAT" else sets.studio_export
            path, content = self.set / f"exports/{next(self.numbers)}.json", export(inner, name)
        elif self.layout == "voc":
            path, content = photo.path.with_suffix(".xml"), sets.voc().replace(">no<", f">{name}<")
        else:
            path = (self.set / inner.replace("images/", "labels/")).with_suffix(".txt")
            nearest = next(one for up in path.parents if (one := up / "classes.txt").exists())
            known = list(dict.fromkeys([*nearest.read_text().split(), name]))
            nearest.write_text("\n".join(known))
            content = f"{known.index(name)} .35 .5 .5 .6"
        make(path.parent, {path.name: content})
        photo.label, photo.label_file = name, path

    def relocate(self, photo, path):
        photo.path = photo.path.rename(path)
        if photo.label:
            self.save_label(photo, photo.label)

    @rule(folder=FOLDERS, shows=CLASSES, label=st.none() | CLASSES)
    def add(self, folder, shows, label):
        picture = next(self.numbers)
        self.photos.append(photo := Photo(picture, self.new_path(self.folder(folder), picture)))
        sets.animal(picture, shows).save(photo.path, quality=95)
        if label:
            self.save_label(photo, label)

    @rule(number=PICK, folder=FOLDERS, extension=st.sampled_from([".jpg", ".bmp"]))
    def copy(self, number, folder, extension):
        old = self.pick(number)
        new = Photo(old.picture, self.new_path(self.folder(folder), old.picture, extension))
        if extension == old.path.suffix:
            shutil.copy(old.path, new.path)
        else:
            Image.open(old.path).save(new.path, quality=95)
        self.photos.append(new)
        if old.label:
            self.save_label(new, old.label)

    @rule(number=PICK, quality=st.sampled_from([70, 90]))
    def save_again(self, number, quality):
        path = self.pick(number).path
        Image.open(io.BytesIO(path.read_bytes())).save(path, quality=quality)

    @rule(number=PICK)
    def rename(self, number):
        photo = self.pick(number)
        photo.was_offered = False  # It may have been saved again too, and then nothing knows it.
        self.relocate(photo, self.new_path(photo.path.parent, photo.picture, photo.path.suffix))

    @rule(number=PICK, folder=FOLDERS)
    def move(self, number, folder):
        photo = self.pick(number)
        photo.was_offered = False
        self.folder(folder).mkdir(parents=True, exist_ok=True)
        self.relocate(photo, self.folder(folder) / photo.path.name)

    @rule(folder=FOLDERS, kind=st.sampled_from(list(WRITERS)), shows=CLASSES, is_cut=st.booleans())
    def prelabel(self, folder, kind, shows, is_cut):
        for name in (shows, "cat"):
            self.add(folder, name, None)
        theirs = {one.label_file: one.label_file.read_bytes() for one in self.photos if one.label}
        with contextlib.suppress(KeyboardInterrupt):
            detector = sets.Detector("cat", "dog", stop_after=1 if is_cut else None)
            sets.prelabel(self.folder(folder), kind, detector)
        assert theirs == {path: path.read_bytes() for path in theirs}
        for photo in self.photos:
            photo.was_offered |= self.folder(folder) in photo.path.parents

    @rule(number=PICK, name=CLASSES, tool=st.sampled_from(["in place", "CVAT", "Label Studio"]))
    def correct(self, number, name, tool):
        self.save_label(self.pick(number), name, tool)

    def check_records(self, written):
        found = {split: {} for split in ("train", "test", "holdout")}
        for path in Path(written.folder).glob("*.record"):
            for _, _, features in records.examples(str(path)):
                classes = [one.decode() for one in features["object/class/text"]]
                found[path.stem][features["filename"][0].decode()] = classes
        train, held = found["train"], found["test"] | found["holdout"]
        for photo in self.photos:
            name = photo.path.name
            assert (name in train) + (name in held) + (str(photo.path) in written.left_out) == 1
            if photo.label:
                assert (train | held).get(name, [photo.label]) == [photo.label]
                assert photo.picture in map(self.pictures.get, train | held)
            elif photo.was_offered:
                assert name not in held and train.get(name) != []
        learnt = set(map(self.pictures.get, train))
        assert (learnt | self.trained).isdisjoint(map(self.pictures.get, held))
        return learnt

    def train(self, written, starting_weights=""):
        self.trained |= self.check_records(written)
        run = self.project / "run"
        make(
            run, {"pipeline.config": CONFIG.replace('"data/', f'"{self.project.as_posix()}/data/')}
        )
        paths = {split: [f"{written.folder}/{split}.record"] for split in written.images}
        trained_photos.note(str(run), paths["train"], starting_weights)
        bundle.write({"global_step": np.array(1)}, self.weights, f"{self.weights}.meta")
        assert "test" not in paths or not trained_photos.names_among(str(run), paths["test"])

    @property
    def weights(self):
        return str(self.project / "run/model.ckpt-1")

    @rule()
    def make_records(self):
        """A new split may test on trained photos, so this keeps the project's own."""
        self.train(od.make_records(self.set, self.project / "data", overwrite=True))

    @rule(fraction=st.sampled_from([None, 0.3]))
    def start_a_round(self, fraction):
        earlier = self.project and EarlierRun.of(self.weights)
        assert earlier or not self.project
        known = {"known": earlier.known, "trained": earlier.trained} if earlier else {}
        self.project = self.home / f"round{next(self.numbers)}"
        options = conversion.Options(split=SplitOptions(fraction, **known))
        with conversion.prepared(str(self.set), options) as prepared:
            written = prepared.write(str(self.project / "data"))
        self.train(written, earlier.copy_into(str(self.project)) if earlier else "")
        if not earlier:
            self.export()

    @rule()
    def export(self):
        manifest = json.loads(json.dumps(provenance.facts(self.weights)))
        self.exports.append((provenance.photos_of_export(manifest, None), set(self.trained)))

    @precondition(lambda self: self.exports)
    @rule(number=PICK, is_export=st.booleans())
    def score(self, number, is_export):
        known, pictures = self.exports[-1 - number % len(self.exports)]
        if not is_export:
            known, pictures = trained_photos.of(str(self.project / "run")), self.trained
        model = TrainedModel("m", Predictor(), label_map.from_names([*sets.COLOURS]), None, known)
        fair = {one.path.name for one in self.photos if one.label and one.picture not in pictures}
        scored = set()
        with scoring_set.at(str(self.set), None) as images:
            try:
                scored = {
                    one.name for one in model_scores.score_on(images, [model], False).results[0]
                }
            except od.InputError as error:
                assert "trained on all" in str(error) or "no objects" in str(error)
        assert pictures.isdisjoint(map(self.pictures.get, scored))
        assert fair <= scored and not any(
            one.path.name in scored - fair for one in self.photos if one.was_offered
        )

    @invariant()
    def no_label_of_the_users_has_changed_its_meaning(self):
        findings = Findings()
        pairs = {
            p.path: p.annotation
            for p in discovery.discover(str(self.set), None, None, findings).pairs
        }
        assert not findings.errors
        for photo in self.photos:
            labels = pairs.get(str(photo.path))
            if photo.label:
                assert [box.name for box in labels.boxes] == [
                    photo.label
                ] and not labels.is_prelabel
            elif labels and labels.boxes:
                shown = sets.seen(np.asarray(Image.open(photo.path)), sets.COLOURS)
                assert labels.is_prelabel and [box.name for box in labels.boxes] == shown


TestRounds = Rounds.TestCase
TestRounds.settings = settings(
    max_examples=20,
    stateful_step_count=20,
    phases=[Phase.generate],  # Shrinking takes minutes.
)
