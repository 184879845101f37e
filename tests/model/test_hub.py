"""Downloading a backbone, from a small server on this machine that answers as the hub does."""

import hashlib
import json
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer

import huggingface_hub
import pytest

from figureground import FiguregroundError
from figureground.specs import backbones

COMMIT = "a" * 40
CONFIG = {"config.json": b'{"model_type": "dinov2"}'}
INDEX = {"weight_map": {"x": "1.safetensors", "y": "2.safetensors"}}
REPOSITORIES = {
    "me/sharded": CONFIG
    | {"model.safetensors.index.json": json.dumps(INDEX).encode()}
    | {"1.safetensors": b"one", "2.safetensors": b"two", "preprocessor_config.json": b"{}"},
    "me/pickled": CONFIG | {"pytorch_model.bin": b"pickle"},
    "me/text": {"config.json": b'{"model_type": "bert"}'},
}


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        repository, _, rest = self.path[1:].partition("/resolve/")
        commit, _, name = rest.partition("/")
        content, status, headers = b"", 404, {"X-Repo-Commit": COMMIT}
        if repository == "me/gated":
            status, headers = 401, {"X-Error-Code": "GatedRepo"}
        elif repository == "me/blocked":
            status, headers = 403, {}
        elif repository not in REPOSITORIES:
            status, headers = 401, {"X-Error-Code": "RepoNotFound"}
        elif commit != COMMIT:
            headers = {"X-Error-Code": "RevisionNotFound"}
        elif name not in REPOSITORIES[repository]:
            headers["X-Error-Code"] = "EntryNotFound"
        else:
            content, status = REPOSITORIES[repository][name], 200
            headers["ETag"] = hashlib.sha256(content).hexdigest()
        self.send_response(status)
        for key, value in (headers | {"Content-Length": len(content)}).items():
            self.send_header(key, str(value))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        own = {"endpoint": f"http://127.0.0.1:{server.server_port}", "token": False}
        download = partial(huggingface_hub.hf_hub_download, **own)
        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        yield
        server.shutdown()


@pytest.mark.parametrize(
    ("repository", "commit", "cause"),
    [
        ("me/gated", COMMIT, "is a gated model. Accept its terms"),
        ("me/shraded", COMMIT, "no public model me/shraded. Check the spelling"),
        ("me/blocked", COMMIT, r"refused to give me/blocked \(status 403\)"),
        ("me/sharded", "b" * 40, "has no commit bbb"),
        ("me/pickled", COMMIT, "no weights as safetensors"),
        ("me/text", COMMIT, "it is a 'bert' model"),
    ],
)
def test_a_failed_download_names_its_cause(repository, commit, cause):
    with pytest.raises(FiguregroundError, match=cause):
        backbones.download(repository, commit)


def test_shards_are_downloaded_once_and_then_need_no_network(monkeypatch):
    folder = backbones.download("me/sharded", COMMIT)
    assert [path.read_bytes() for path in backbones.weight_files(folder)] == [b"one", b"two"]
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert backbones.download("me/sharded", COMMIT) == folder

    (folder / "preprocessor_config.json").unlink()  # it may differ from its family's values
    with pytest.raises(FiguregroundError, match=r"(?s)not on this machine.*hf download"):
        backbones.download("me/sharded", COMMIT)
