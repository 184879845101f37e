import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from figureground.data.download import obtain
from figureground.data.sources import File
from figureground.errors import FiguregroundError

CONTENT = bytes(range(256)) * 40
FILE = File(path="set/data.gz", sha256=hashlib.sha256(CONTENT).hexdigest())
#: Status, promised length and body.
REPLIES = {
    "good": (200, len(CONTENT), CONTENT),
    "truncated": (200, len(CONTENT), CONTENT[:1000]),
    "altered": (200, len(CONTENT), CONTENT[::-1]),
    "page": (200, 37, b"\n<!DOCTYPE html><title>Log in</title>"),
    "missing": (404, 0, b""),
    "busy": (503, 0, b""),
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


@pytest.mark.parametrize(("reply", "is_upstream"), [("good", False), ("altered", True)])
def test_a_repacked_copy_and_the_original_are_accepted_and_told_apart(
    server, target, reply, is_upstream
):
    file = FILE.model_copy(update={"upstream_md5": hashlib.md5(CONTENT[::-1]).hexdigest()})
    server.replies = [reply]
    obtain(file, [server.url], target, None)
    assert file.is_upstream(target) == is_upstream
