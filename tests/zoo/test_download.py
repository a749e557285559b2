"""Pretrained weights by name, from a mirror on loopback."""

import dataclasses
import gzip
import hashlib
import http.server
import io
import os
import tarfile
import threading
from pathlib import Path

import pytest

from object_detection.common.errors import RunError
from object_detection.runs import zoo_weights
from object_detection.zoo import catalog, download
from tests import support
from tests.support import cli

NAME = "ssd_inception_v2_coco_2018_01_28"
pytestmark = pytest.mark.usefixtures("shallow_backbone")


def packed(contents):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


class Mirror(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append(self.path)
        self.send_response(200 if server.body else 404)
        self.send_header("Content-Length", str(len(server.body)))
        if server.encoding:
            self.send_header("Content-Encoding", server.encoding)
        self.end_headers()
        self.wfile.write(server.body[: server.cut])
        if server.stalls:
            self.wfile.flush()
            server.released.wait(60)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def mirror(trained, monkeypatch):
    contents = {
        f"{NAME}/{p.name.replace('-200', '')}": p.read_bytes() for p in trained.run.glob("*-200.*")
    }
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
    server.body = packed(contents | {f"{NAME}/pipeline.config": trained.config.read_bytes()})
    server.requests, server.cut, server.stalls, server.released = [], None, False, threading.Event()
    server.encoding = ""
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    monkeypatch.setenv(download.MIRROR, f"http://127.0.0.1:{server.server_port}/zoo/")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    trained.configure(
        f'num_steps: 1 fine_tune_checkpoint: "zoo:{NAME}" from_detection_checkpoint: true'
    )
    trained.run = trained.folder / "new"
    yield server
    server.released.set()
    server.shutdown()
    server.server_close()


def with_checksum(monkeypatch, checksum, name=NAME):
    archive = dataclasses.replace(catalog.archives()[name], checksum=checksum)
    archives = catalog.archives() | {name: archive}
    monkeypatch.setattr(catalog, "archives", lambda: archives)
    return archive


def test_it_downloads_once_and_check_does_not(trained, mirror, monkeypatch):
    with_checksum(monkeypatch, "sha256:" + hashlib.sha256(mirror.body).hexdigest())
    assert "will first download" in cli("check", trained.config).out and not mirror.requests
    assert "Fine-tuning from" in trained.train().err
    assert "Fine-tuning from" in cli("check", trained.config).err
    assert mirror.requests == [f"/zoo/{NAME}.tar.gz"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "Could not download"),
        ("slow", "Could not download"),
        ("absent", "404"),
        ("corrupt", "damaged"),
        ("checksum", "its checksum is"),
        ("escapes", "leaves its folder"),
    ],
)
def test_a_bad_reply_keeps_nothing_and_says_where_to_put_the_file(
    trained, mirror, monkeypatch, fault, cause
):
    whole = mirror.body
    mirror.cut, mirror.stalls = 1000 if fault in ("cut", "slow") else None, fault == "slow"
    bodies = {
        "absent": b"",
        "corrupt": whole[:9000] + b"xx" + whole[9002:],
        "escapes": packed({"../a.ckpt.index": b""}),
    }
    mirror.body = bodies.get(fault, whole)
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.2 if fault == "slow" else 60)
    if fault == "checksum":
        with_checksum(monkeypatch, "git:0")
    log, cache = trained.train(code=1).err, trained.folder / "cache"
    assert cause in log and f"/zoo/{NAME}.tar.gz" in log and str(cache / f"{NAME}.tar.gz") in log
    assert not trained.run.exists() and not any(support.contents(cache).values())
    with_checksum(
        monkeypatch, "git:" + hashlib.sha1(b"blob %d\0%s" % (len(whole), whole)).hexdigest()
    )
    (cache / f"{NAME}.tar.gz").write_bytes(whole)
    assert (
        zoo_weights.fetch(catalog.archives()[NAME]) == str(cache / NAME)
        and len(mirror.requests) == 1
    )


@pytest.mark.parametrize("is_compressed_again", [False, True])
def test_a_mirror_may_say_that_it_sends_gzip(mirror, monkeypatch, is_compressed_again):
    archive = with_checksum(monkeypatch, "sha256:" + hashlib.sha256(mirror.body).hexdigest())
    mirror.encoding = "gzip"
    if is_compressed_again:
        mirror.body = gzip.compress(mirror.body)
    assert (Path(zoo_weights.fetch(archive)) / "model.ckpt.index").exists()


@pytest.mark.parametrize("part", ["index", "data-00000-of-00001"])
def test_a_broken_checkpoint_does_not_stay_in_the_cache(mirror, monkeypatch, part):
    archive = with_checksum(monkeypatch, "")
    path = Path(zoo_weights.fetch(archive)) / f"model.ckpt.{part}"
    whole, good_archive = path.read_bytes(), mirror.body
    path.write_bytes(whole[:100])
    mirror.body = packed({one.name: one.read_bytes() for one in path.parent.iterdir()})
    with pytest.raises(RunError, match=r"cut off.*Nothing was kept"):
        zoo_weights.fetch(archive)
    assert not path.parent.exists()
    mirror.body = good_archive
    zoo_weights.fetch(archive)
    assert path.read_bytes() == whole and len(mirror.requests) == 3


def test_an_onnx_file_is_kept_as_it_is_and_named_when_another_download_fails(mirror, monkeypatch):
    checksum = "sha256:" + hashlib.sha256(b"weights").hexdigest()
    archive = with_checksum(monkeypatch, checksum, "yolox_nano")
    mirror.body, mirror.encoding = gzip.compress(b"weights"), "gzip"
    assert [Path(zoo_weights.fetch(archive)).read_bytes() for _ in range(2)] == [b"weights"] * 2
    assert mirror.requests == ["/zoo/yolox_nano.onnx"]
    mirror.body = b""
    monkeypatch.setenv(download.MIRROR, os.environ[download.MIRROR] + "x" * 200)
    with pytest.raises(RunError, match=r"404.*x{200}/yolox_s\.onnx\).*download: zoo:yolox_nano"):
        zoo_weights.fetch(catalog.archives()["yolox_s"])


def test_an_unknown_name_is_refused_with_the_nearest(project):
    log = (
        project.configure('fine_tune_checkpoint: "zoo:ssdlite_mobilenet_v2_coco"').train(code=2).err
    )
    assert 'Did you mean "ssdlite_mobilenet_v2_coco_2018_05_09"' in log


def test_models_lists_every_starting_config_and_archive():
    words = cli("models").out.split()
    assert set(words) >= {*catalog.starting_configs(), *catalog.archives(), "51.0", "22.2"}
