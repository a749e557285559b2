"""`detect` on videos, and on a stand-in for a camera."""

import csv
import json
import signal
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from object_detection.detecting import video
from object_detection.storage import files
from tests.support import ROOT, cli
from tools import deployment_page

pytestmark = pytest.mark.usefixtures("model")


def scene(number):
    """Red crosses from left to right. Green comes for frames 5 to 11, and blue for one frame."""
    pixels = np.zeros((64, 160, 3), np.uint8)
    pixels[4:24, 4 + 4 * number : 28 + 4 * number, 0] = 255
    pixels[40:60, 20:40, 1] = 255 * (5 <= number < 12)
    pixels[40:60, 100:120, 2] = 255 * (number == 8)
    return pixels


def film(path, times=None, codec="mpeg4", sound=None, rotation=0):
    """Writes the scene, by default in 30 frames of a tenth of a second."""
    Path(path).parent.mkdir(exist_ok=True)
    with av.open(str(path), "w") as file:
        stream = file.add_stream(codec, 10, width=160, height=64, bit_rate=10**6)
        stream.codec_context.time_base = Fraction(1, 1000 if times else 10)
        if rotation:
            stream.set_display_rotation(rotation)
        audio = sound and file.add_stream(sound, 16_000, layout="mono")
        for number, time in enumerate(times or range(30)):
            frame = av.VideoFrame.from_ndarray(scene(number), "rgb24")
            frame.pts, frame.time_base = time, stream.codec_context.time_base
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
        if audio:
            tone = (9000 * np.sin(2 * np.pi * 440 * np.arange(48_000) / 16_000)).astype(np.int16)
            tone[:16_000] = 0
            frame = av.AudioFrame.from_ndarray(tone[None], "s16", "mono")
            frame.sample_rate, frame.pts = 16_000, 0
            file.mux(audio.encode(frame) + audio.encode(None))


def frames_in(name):
    with av.open(f"detections/{name}_detections.mp4") as file:
        stream = file.streams.video[0]
        assert (stream.codec_context.name, stream.pix_fmt) == ("h264", "yuv420p")
        return list(file.decode(stream))


def lines_of(name):
    return list(
        map(json.loads, Path(f"detections/{name}_detections.jsonl").read_text().splitlines())
    )


def table(name):
    with open(f"detections/{name}.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_a_video_gives_a_video_and_tables_and_a_broken_one_a_message():
    film("clip.avi")
    Path("broken.mp4").write_bytes(b"junk")
    log = cli("detect", "export", "broken.mp4", "clip.avi", code=2).err
    assert "30 frames at" in log and "broken.mp4: the video does not decode" in log
    assert [line["seconds"] for line in lines_of("clip")] == [n / 10 for n in range(30)]
    assert table("clip_counts")[0] == ["frame", "seconds", "red", "green", "blue"]
    assert table("clip_counts")[9] == ["8", "0.8", "1", "1", "1"]
    assert len(table("clip_detections")) == 1 + 30 + 7 + 1
    drawn = frames_in("clip")
    assert len(drawn) == 30 and drawn[8].to_ndarray(format="rgb24")[
        50, 30
    ].tolist() == pytest.approx([0, 255, 0], abs=12)


def test_uneven_times_and_rotation_are_kept():
    times = [0, 30, 70, 500, 530, 900]
    film("phone.mp4", times, rotation=90)
    cli("detect", "export", "phone.mp4")
    drawn = frames_in("phone")
    assert [round(1000 * frame.time) for frame in drawn] == times
    assert (drawn[0].width, drawn[0].height, drawn[0].rotation) == (64, 160, 0)
    box = lines_of("phone")[0]["detections"][0]["pixels"]
    assert list(box.values()) == pytest.approx([132, 4, 156, 24], abs=1), "turned anticlockwise"


@pytest.mark.parametrize(
    ("name", "sound"), [("a.mp4", "aac"), ("a.avi", "pcm_s16le"), ("a.mkv", "flac")]
)
def test_the_sound_is_kept_in_step_also_with_a_stride(name, sound):
    film(name, sound=sound)
    cli("detect", "export", name, "--stride=4")
    assert [line["frame"] for line in lines_of("a")] == list(range(0, 30, 4))
    assert [frame.time for frame in frames_in("a")] == pytest.approx(np.arange(0, 3, 0.4), abs=0.01)
    with av.open("detections/a_detections.mp4") as file:
        assert file.streams.audio[0].codec_context.name == "aac"
        loud = [one.time for one in file.decode(audio=0) if abs(one.to_ndarray()).max() > 0.1]
    assert [loud[0], loud[-1]] == pytest.approx([1, 3], abs=0.05)


def test_a_video_that_is_cut_off_gives_its_start_and_a_warning():
    film("cut.avi")
    content = Path("cut.avi").read_bytes()
    Path("cut.avi").write_bytes(content[: len(content) * 3 // 4])
    assert "it may be cut off" in cli("detect", "export", "cut.avi").err
    assert 0 < len(frames_in("cut")) == len(lines_of("cut")) < 30


def test_odd_sides_and_an_object_store():
    files.make_folder("ram://films")
    writer = video.Writer("ram://films/odd.mp4", video.Video(iter([]), Fraction(10)))
    writer.write(scene(0)[:33, :77], 0)
    writer.close()
    cli("detect", "export", "ram://films/odd.mp4", "--crops", "--nodraw")
    assert len(lines_of("odd")) == 1 and Path("detections/crops/red/odd_0-1.jpg").exists()
    assert not Path("detections/odd_detections.mp4").exists()


def test_ctrl_c_within_a_write_leaves_a_video_that_plays(monkeypatch):
    film("clip.mp4", sound="aac")
    write = video.Writer.write

    def interrupted(self, pixels, seconds):
        if seconds > 1.05:
            signal.raise_signal(signal.SIGINT)
        write(self, pixels, seconds)

    monkeypatch.setattr(video.Writer, "write", interrupted)
    assert "12 frames at" in cli("detect", "export", "clip.mp4", code=130).err
    assert len(frames_in("clip")) == len(lines_of("clip")) == len(table("clip_counts")) - 1 == 12


def test_ctrl_c_ends_a_recording_whole_and_the_next_one_spares_it(monkeypatch):
    class Camera:
        def __init__(self, number):
            assert number == 0
            self.frames = map(scene, range(6))
            self.get, self.release = lambda name: 0, lambda: None

        def read(self):
            if (pixels := next(self.frames, None)) is None:
                raise KeyboardInterrupt
            return True, pixels[:, :, ::-1]

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    assert all("Camera 0: 6 frames" in cli("detect", "export", "0").err for _ in range(2))
    assert [len(frames_in(f"camera0-{n}")) for n in (1, 2)] == [6, 6]
    assert lines_of("camera0-1")[0]["detections"][0]["name"] == "red"


def test_videos_of_one_stem_keep_their_own_results():
    film("clip.avi")
    film("other/clip.avi", sound="pcm_s16le")
    for path in ("clip.avi", "other/clip.avi", "clip.avi", "other/clip.avi"):
        assert f"clip{'-2' * ('/' in path)}_detections.mp4" in cli("detect", "export", path).err
    assert len(list(Path("detections").rglob("clip*.mp4"))) == 2


def test_tracking_counts_each_object_once_and_no_flicker():
    pytest.importorskip("trackers")
    film("clip.mp4")
    log = cli("detect", "export", "clip.mp4", "--track").err
    assert table("clip_tracks")[1:] == [
        ["1", "red", "0.0", "2.9", "30"],
        ["2", "green", "0.5", "1.1", "7"],
    ]
    assert [one["track"] for one in lines_of("clip")[8]["detections"]] == [1, 2, None]
    assert [line.split()[::2] for line in log.splitlines()[-3:]] == [
        ["red", "1"],
        ["green", "1"],
        ["blue", "0"],
    ]
    assert len(frames_in("clip")) == 30


def test_a_track_outlasts_weak_frames_and_a_wavering_class(model):
    pytest.importorskip("trackers")
    run = model.runner.run

    def wavering(image):
        found = run(image).select([0])
        number = round((found.boxes[0, 1] * 160 - 4) / 4)
        found.scores[0], found.classes[0] = 0.2 if 8 <= number < 22 else 0.9, 3 if number < 4 else 1
        return found

    model.runner.run = wavering
    film("clip.mp4")
    cli("detect", "export", "clip.mp4", "--track", "--nodraw")
    assert table("clip_tracks")[1:] == [["1", "red", "0.0", "2.9", "16"]]


def test_the_manuals_line_counter(capsys):
    pytest.importorskip("trackers")
    film("tank.mp4")
    (code,) = deployment_page.sections(ROOT / "docs/counting.md").values()
    exec(code, {})
    assert capsys.readouterr().out == "1 went right, and 0 went left\n"
