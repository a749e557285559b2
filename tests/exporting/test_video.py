"""`detect` on videos, and on a stand-in for a camera."""

import json

import cv2
import numpy as np
import pytest

import object_detection as od
from tests import support
from tests.support import cli

pytestmark = pytest.mark.usefixtures("shallow_backbone")


@pytest.fixture
def folder(trained):
    """A folder with an export and clip.avi, in which squares and discs take turns."""
    od.export(trained.run, trained.folder / "export", self_check=False)
    fourcc = cv2.VideoWriter.fourcc(*"MJPG")
    writer = cv2.VideoWriter(str(trained.folder / "clip.avi"), fourcc, 5, (80, 64))
    for seed in range(100, 106):
        writer.write(np.asarray(support.decoded(support.features(seed)["encoded"][0]))[:, :, ::-1])
    writer.release()
    return trained.folder


def detect(folder, *sources, code=0):
    flags = ("--output_dir", folder / "found", "--min_score=0.1")
    return cli("detect", folder / "export", *sources, *flags, code=code).err


def frames_in(path):
    return cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT)


def test_a_video_gives_a_video_and_a_line_a_frame_and_a_broken_one_a_message(folder):
    (folder / "broken.mp4").write_bytes(b"junk")
    log = detect(folder, folder / "broken.mp4", folder / "clip.avi", code=2)
    assert "6 frames at" in log and "broken.mp4: the video does not decode" in log
    text = (folder / "found/clip_detections.jsonl").read_text()
    lines = list(map(json.loads, text.splitlines()))
    assert [line["detections"][0]["name"] for line in lines] == ["square", "disc"] * 3
    assert [line["seconds"] for line in lines] == [0, 0.2, 0.4, 0.6, 0.8, 1]
    assert frames_in(folder / "found/clip_detections.mp4") == 6


def test_ctrl_c_ends_a_recording_whole_and_the_next_one_spares_it(folder, monkeypatch):
    capture = cv2.VideoCapture

    class Camera:
        def __init__(self, number):
            assert number == 0
            self.file = capture(str(folder / "clip.avi"))
            self.get, self.set, self.release = self.file.get, self.file.set, self.file.release

        def read(self):
            if not (result := self.file.read())[0]:
                raise KeyboardInterrupt
            return result

    with monkeypatch.context() as patch:
        patch.setattr(cv2, "VideoCapture", Camera)
        assert all("Camera 0: 6 frames" in detect(folder, "0") for _ in range(2))
    assert all(frames_in(folder / f"found/camera0-{n}_detections.mp4") >= 6 for n in (1, 2))


def test_videos_of_one_stem_keep_their_own_results(folder):
    (folder / "other").mkdir()
    (folder / "other/clip.avi").write_bytes((folder / "clip.avi").read_bytes() + bytes(2))
    for path in ("clip.avi", "other/clip.avi", "clip.avi", "other/clip.avi"):
        assert f"clip{'-2' * ('/' in path)}_detections.mp4" in detect(folder, folder / path)
    assert len(list((folder / "found").rglob("clip*"))) == 4
