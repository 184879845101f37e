import hashlib
import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from PIL import Image

from figureground.data.benchmarks import photos
from figureground.data.benchmarks.download import obtain
from figureground.data.benchmarks.sources import File, catalogue, members_sha256
from figureground.errors import FiguregroundError

CONTENT = bytes(range(256)) * 40
FILE = File(path="set/data.gz", sha256=hashlib.sha256(CONTENT).hexdigest())


def png_edition():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for level, name in enumerate(("train/cat/1", "train/dog/2", "test/dog/3")):
            with archive.open(f"top/{name}.png", "w") as file:
                Image.new("RGB", (32, 32), (level, 7, 9)).save(file, "PNG")
    return buffer.getvalue()


ZIP = png_edition()
#: Status, promised length and body.
REPLIES = {
    "good": (200, len(CONTENT), CONTENT),
    "truncated": (200, len(CONTENT), CONTENT[:1000]),
    "altered": (200, len(CONTENT), CONTENT[::-1]),
    "page": (200, 37, b"\n<!DOCTYPE html><title>Log in</title>"),
    "missing": (404, 0, b""),
    "busy": (503, 0, b""),
    "zip": (200, len(ZIP), ZIP),
}


@pytest.fixture
def server(monkeypatch):
    """Answers with `server.replies` in turn, repeating the last."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, length, body = REPLIES[httpd.replies[: len(httpd.asked) + 1][-1]]
            httpd.asked.append(self.path)
            self.send_response(status)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.replies, httpd.asked = ["good"], []
        httpd.url = f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def target(tmp_path):
    return tmp_path / "my downloads" / "data.gz"


@pytest.fixture
def mirror(tmp_path):
    (tmp_path / "mirror" / "set").mkdir(parents=True)
    return tmp_path / "mirror"


def test_a_download_shows_a_progress_bar(server, target, capsys):
    obtain(FILE, [server.url], target, None)
    assert target.read_bytes() == CONTENT
    assert "100%" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("reply", "reason", "attempts"),
    [
        ("truncated", "cut short", 3),
        ("altered", "wrong checksum", 3),
        ("busy", "HTTP 503", 3),
        ("missing", "HTTP 404", 1),
        ("page", "a web page came in place of the file", 1),
    ],
)
def test_a_failure_says_which_file_to_put_where(server, target, mirror, reply, reason, attempts):
    server.replies = [reply]
    with pytest.raises(FiguregroundError) as failure:
        obtain(FILE, [server.url], target, mirror, pause=0)
    for part in (reason, f"{server.url}/data.gz", target, mirror / "set" / "data.gz", FILE.sha256):
        assert str(part) in str(failure.value)
    assert len(server.asked) == attempts
    assert list(target.parent.iterdir()) == []


def test_passing_faults_are_retried(server, target):
    server.replies = ["truncated", "busy", "good"]
    obtain(FILE, [server.url], target, None, pause=0)
    assert target.read_bytes() == CONTENT


def test_the_next_address_is_tried(server, target):
    server.replies = ["missing", "good"]
    obtain(FILE, [f"{server.url}/a", f"{server.url}/b/"], target, None)
    assert server.asked == ["/a/data.gz", "/b/data.gz"]


def test_a_server_that_is_gone(server, target):
    server.shutdown()
    server.server_close()
    with pytest.raises(FiguregroundError, match=r"no answer(.|\n)*FIGUREGROUND_MIRROR"):
        obtain(FILE, [server.url], target, None, pause=0)


@pytest.mark.parametrize(
    ("mirrored", "requests"), [(CONTENT, 0), (b"damaged", 1)], ids=["ok", "bad"]
)
def test_the_mirror_comes_first_if_its_copy_is_right(server, target, mirror, mirrored, requests):
    (mirror / FILE.path).write_bytes(mirrored)
    obtain(FILE, [server.url], target, mirror)
    assert target.read_bytes() == CONTENT
    assert len(server.asked) == requests


def test_a_file_put_in_place_is_checked_and_never_lost(target):
    target.parent.mkdir()
    target.write_bytes(b"another file")
    with pytest.raises(FiguregroundError, match="wrong checksum"):
        obtain(FILE, [], target, None)
    assert target.read_bytes() == b"another file"
    target.write_bytes(CONTENT)
    assert obtain(FILE, [], target, None) == "already in place"


def test_a_file_known_by_its_published_md5_is_not_replaced_by_another_edition(server, target):
    file = File(path=FILE.path, upstream_md5=hashlib.md5(CONTENT[::-1]).hexdigest())
    server.replies = ["good"]
    with pytest.raises(FiguregroundError, match="wrong checksum"):
        obtain(file, [server.url], target, None, pause=0)
    server.replies = ["altered"]
    obtain(file, [server.url], target, None)
    assert target.read_bytes() == CONTENT[::-1]


def test_cifar_falls_back_on_its_png_edition(server, target, tmp_path, monkeypatch):
    (binary,) = catalogue()["cifar10"].parts["train"].files
    edition, _ = binary.other_edition()
    (tmp_path / "a.zip").write_bytes(ZIP)
    edition = edition.model_copy(update={"members_sha256": members_sha256(tmp_path / "a.zip")})
    monkeypatch.setattr(File, "other_edition", lambda _: (edition, [server.url]))
    server.replies = ["missing", "zip"]
    obtain(binary, [server.url], target, None)
    assert server.asked == [f"/{binary.name}", f"/{edition.name}"]
    assert not binary.matches(target)
    assert obtain(binary, [], target, None) == "already in place"
    train, test = (
        photos.read_cifar([target], **p.options) for p in catalogue()["cifar10"].parts.values()
    )
    assert sorted(zip(train.labels, train.images[:, 0, 0, 0], strict=True)) == [(0, 0), (1, 1)]
    assert test.images[:, :, 0, 0].tolist() == [[2, 7, 9]]
