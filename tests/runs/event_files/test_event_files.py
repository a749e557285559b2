import json
import re
import struct
import sys
import urllib.parse
import urllib.request
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from object_detection.runs.event_files import events, manifest, shrink
from object_detection.runs.event_files.writer import EventWriter
from object_detection.storage import tfrecord
from tests import support
from tests.support import cli

pytestmark = pytest.mark.on_toy

NOISE = events.Picture(
    support.encoded(
        Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 64, 3), np.uint8))
    ),
    64,
    64,
)


def values(folder):
    found = (
        event for path in sorted(folder.glob("*tfevents*")) for event in events.read(str(path))
    )
    return [(event.step, value) for event in found for value in event.summary.value]


def size(folder):
    return sum(path.stat().st_size for path in folder.glob("**/media/*"))


def test_200_evaluations_stay_within_the_budget_and_keep_every_scalar(project):
    project.configure(
        "num_steps: 200 eval_interval_steps: 1 histogram_interval_steps: 50 max_event_disk_mb: 0.5"
        " save_graph: true",
        "num_examples: 2",
    ).train()
    assert 0.4e6 < size(project.run) <= 0.5e6
    assert [step for step, value in values(project.run / "eval_0") if value.tag == "mAP"] == list(
        range(1, 201)
    )
    assert {
        value.WhichOneof("value")
        for folder in (project.run, project.run / "eval_0")
        for _, value in values(folder)
    } == {"simple_value"}
    step, picture = values(project.run / "eval_0/media")[-1]
    assert (
        step == 200
        and picture.image.width == 640
        and picture.image.encoded_image_string.startswith(b"\xff\xd8")
    )
    assert (
        values(project.run / "media")[-1][1].histo.num > 0
        and (project.run / "graph.pbtxt").exists()
    )


def test_deleted_files_are_refilled_from_the_history(trained):
    for path in list(trained.run.glob("**/*tfevents*")):
        path.unlink()
    trained.edit("num_steps: 200", "num_steps: 220").train()
    assert [step for step, value in values(trained.run) if value.tag == "Losses/TotalLoss"] == list(
        range(20, 221, 20)
    )
    assert [step for step, value in values(trained.run / "eval_0") if value.tag == "mAP"] == [
        50,
        100,
        150,
        200,
        220,
    ]


@pytest.mark.parametrize("fast", ["true", "false"])
def test_tensorboard_serves_each_scalar_once_and_the_images(tmp_path, launch, fast):
    if fast == "true" and sys.platform == "win32":
        pytest.skip("TensorBoard has no fast loader on Windows")
    run, recorded = tmp_path / "run", []

    def start(resumed_from):
        goes_back = any(event["step"] > resumed_from for event in recorded)
        recorded[:] = [event for event in recorded if event["step"] <= resumed_from]
        writer = EventWriter(
            manifest.read(str(run), manifest.TRAINER), lambda inner: recorded, 40_000
        )
        writer.resume(resumed_from, goes_back)
        return writer

    def write(writer, steps):
        for step in steps:
            recorded.append({"step": step, "time": 1.0, "metrics": {"mAP": step / 128}})
            writer.scalars("eval_0", step, recorded[-1]["metrics"])
            writer.media("eval_0", step, [events.image(step, "picture", NOISE)])

    def served(path, **query):
        try:
            with opener.open(
                f"{address}data/plugin/{path}?{urllib.parse.urlencode(query)}", timeout=10
            ) as reply:
                return reply.read()
        except OSError:
            return b"[]"

    def expect(last):
        def current():
            images = json.loads(
                served("images/images", run=str(Path("eval_0/media")), tag="picture")
            )
            curve = [
                point[1:]
                for point in json.loads(served("scalars/scalars", run="eval_0", tag="mAP"))
            ]
            return (
                curve == [[step, step / 128] for step in range(1, last + 1)]
                and images
                and images[-1]["step"] == last
                and images[-1]
            )

        support.wait_for(current, 60)
        assert (
            served("images/individualImage", **dict(urllib.parse.parse_qsl(current()["query"])))
            == NOISE.jpeg
        )

    writer, opener = start(-1), urllib.request.build_opener(urllib.request.ProxyHandler({}))
    write(writer, range(1, 6))
    board = launch(
        "-m",
        "tensorboard.main",
        f"--logdir={run}",
        "--host=127.0.0.1",
        "--port=0",
        "--reload_interval=1",
        f"--load_fast={fast}",
    )
    address = board.expect(r"http://127\.0\.0\.1:\d+/")[0]
    expect(5)
    write(writer, range(6, 41))
    expect(40)
    for path in list(run.glob("**/*tfevents*")):
        path.unlink()
    write(writer, range(41, 46))
    expect(45)
    write(start(42), [43, 44])
    expect(44)


@pytest.fixture
def bloated(tmp_path):
    path = tmp_path / "eval" / "events.out.tfevents.1500000000.old"
    path.parent.mkdir()
    records = [events.header(0), events.graph(b"\0" * 9000)]
    for step in range(50):
        records += [
            events.scalars(step, {"mAP": step}, 1.0),
            *(events.image(step, f"image-{n}", NOISE) for n in range(2)),
        ]
    path.write_bytes(b"".join(records) + records[-1][:100])
    return path


def test_shrinking_keeps_every_scalar_and_the_last_images(bloated):
    before = bloated.read_bytes()
    assert re.search(
        r"kB of images, 9.0 kB of graphs.*torn", cli("shrink-events", bloated.parent.parent).out
    )
    assert bloated.read_bytes() == before
    cli("shrink-events", bloated, "--apply")
    assert [(step, value.tag) for step, value in values(bloated.parent)] == [
        *((n, "mAP") for n in range(50)),
        (49, "image-0"),
        (49, "image-1"),
    ]
    assert bloated.stat().st_size < len(before) / 30 and list(bloated.parent.iterdir()) == [bloated]


DIES_WHILE_REWRITING = """
import itertools, os, sys
from object_detection.storage import tfrecord
from object_detection.cli.main import main
frame, count = tfrecord.frame, itertools.count()
tfrecord.frame = lambda data: frame(data) if next(count) < 25 else os._exit(9)
main(sys.argv[1:])
"""


def test_a_kill_while_shrinking_leaves_the_original_whole(bloated):
    before = bloated.read_bytes()
    support.script("-c", DIES_WHILE_REWRITING, "shrink-events", bloated, "--apply", code=9)
    (leftover,) = set(bloated.parent.iterdir()) - {bloated}
    assert bloated.read_bytes() == before and "tfevents" not in leftover.name
    cli("shrink-events", bloated, "--apply")
    assert list(bloated.parent.iterdir()) == [bloated]


def test_a_file_that_grows_is_left_alone(bloated, monkeypatch):
    survey = shrink.survey

    def survey_and_grow(path):
        found = survey(path)
        bloated.write_bytes(bloated.read_bytes() + b"more")
        return found

    monkeypatch.setattr(shrink, "survey", survey_and_grow)
    assert "still being written" in cli("shrink-events", bloated, "--apply").out
    assert bloated.read_bytes().endswith(b"more")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:20000] + struct.pack("<I", 7) + data[20004:], "damaged at byte"),
        (
            lambda data: tfrecord.frame(support.example_bytes(support.features(0))),
            "not an event file",
        ),
    ],
)
def test_what_cannot_be_shrunk_safely_is_not(bloated, damage, cause):
    bloated.write_bytes(before := damage(bloated.read_bytes()))
    assert (
        cause in cli("shrink-events", bloated, "--apply", code=2).err
        and bloated.read_bytes() == before
    )
