import contextlib
import functools
import importlib
import shutil
import signal

import hypothesis
import pytest

from object_detection.common import console
from object_detection.storage import files
from object_detection.zoo import download
from tests import shallow_backbones, support, toy_detector

ops = importlib.import_module("tensorflow.python.framework.ops")  # After our own, quiet import.
hypothesis.settings.register_profile(
    "quick", derandomize=True, deadline=None, max_examples=60, database=None
)
hypothesis.settings.load_profile("quick")
# TensorFlow would record pytest's deep stack with each op, which is a tenth of building a graph.
ops._create_c_op = functools.partial(ops._create_c_op, extract_traceback=False)
# A shell starts a background job with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _plenty_of_disk(monkeypatch):
    """No test may depend on the host's free space. A test of a full disk patches this again."""
    monkeypatch.setattr(files, "free_bytes", lambda folder: 10**15)


@pytest.fixture(autouse=True)
def _log_to_stderr(request):
    """Tests of single parts read the log as a command's user would see it."""
    with console.logged if "capsys" in request.fixturenames else contextlib.nullcontext():
        yield


@pytest.fixture(autouse=True)
def _no_real_zoo(request, monkeypatch):
    """No test may reach the real zoo, or the user's cache."""
    monkeypatch.setenv(download.MIRROR, "none://zoo")
    monkeypatch.setattr(
        download, "cache", lambda: str(request.getfixturevalue("tmp_path") / "cache")
    )


@pytest.fixture
def project(request, tmp_path):
    """A project of the SSD, or of the quicker toy detector under the mark `on_toy`."""
    marked = request.node.get_closest_marker
    needs_ssd = marked("on_ssd") or {"launch", "trained"} & set(request.fixturenames)
    if marked("on_toy") and not needs_ssd:
        request.getfixturevalue("toy")
        return support.Project(tmp_path, toy_detector.MODEL).configure()
    return support.Project(tmp_path).configure()


@pytest.fixture
def shallow_backbone(request, monkeypatch):
    """Makes models quick to build, except beside launched processes and under two marks."""
    marks = map(request.node.get_closest_marker, ("exhaustive", "real_backbone"))
    if "launch" in request.fixturenames or any(marks):
        return False
    shallow_backbones.install(monkeypatch)
    return True


@pytest.fixture
def toy(monkeypatch):
    """Adds the toy detector's rows to the catalog."""
    toy_detector.install(monkeypatch)


def _train(folder):
    project = support.Project(folder)
    support.write_records(project.folder / "train.record", map(support.features, range(200, 400)))
    project.configure(
        "num_steps: 200 seed: 1 save_interval_steps: 50 eval_interval_steps: 50"
        " save_summaries_steps: 20",
        "num_visualizations: 2",
        batch=16,
    )
    project.train()
    return project


@pytest.fixture(scope="session")
def _trained(tmp_path_factory):
    return _train(tmp_path_factory.mktemp("trained"))


@pytest.fixture(scope="session")
def _trained_shallow(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        shallow_backbones.install(patch)
        return _train(tmp_path_factory.mktemp("trained"))


@pytest.fixture
def trained(request, project):
    """A copy of a run of 200 steps that has learnt something, saved every 50."""
    fixture = request.getfixturevalue
    is_shallow = "shallow_backbone" in request.fixturenames and fixture("shallow_backbone")
    source = fixture("_trained_shallow" if is_shallow else "_trained")
    shutil.copytree(source.run, project.run)
    text = source.config.read_text()
    project.config.write_text(text.replace(source.folder.as_posix(), project.folder.as_posix()))
    return project


@pytest.fixture
def launch(tmp_path):
    """Starts scripts in the background, and ends those that a failed test leaves running."""
    started = []

    def start(*words, **variables):
        started.append(
            support.Process(tmp_path / f"process-{len(started)}.log", *words, **variables)
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture(autouse=True)
def _free_the_disk(request):
    """Real models' checkpoints are large, and pytest keeps every test's folder."""
    folder = request.getfixturevalue("tmp_path") if "tmp_path" in request.fixturenames else None
    yield
    for path in folder.rglob("*") if folder else ():
        if path.is_file() and path.stat().st_size > 10**7:
            path.unlink()
