"""A new detector of cues is one file."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from figureground.data.store import Store
from figureground.engine.job import Job
from figureground.report import audit
from figureground.report.findings import Shown
from figureground.shortcuts import detectors, search
from figureground.shortcuts.cues import Cue, Images
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.findings import Findings
from figureground.shortcuts.forests import Forest
from figureground.shortcuts.verdict import strongest
from figureground.support import layout, messages, registry


@pytest.fixture
def with_the_docs_detector(tmp_path, monkeypatch):
    """A copy of the package's detectors, and beside them the one that the docs show."""
    text = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
    (code,) = re.findall(r"## A detector of cues.*?```python\n(.*?)```", text, re.DOTALL)
    package = shutil.copytree(layout.PACKAGE, tmp_path / "figureground")
    folder = package / "shortcuts" / "detectors"
    (folder / "borders.py").write_text(code)
    with monkeypatch.context() as patch:
        patch.setattr(layout, "PACKAGE", package)
        patch.setattr(detectors, "__path__", [*detectors.__path__, str(folder)])
        registry.members.cache_clear()
        yield
    registry.members.cache_clear()


def letterboxed(seed):
    """Noise. Nearly all of the second class has black bars, and so have a few of the first."""
    rng, labels = np.random.default_rng(seed), np.arange(200) % 2
    has_bars = (labels == 1) ^ (np.arange(200) < 10)
    images = rng.integers(0, 256, (200, 3, 16, 16), "u1")
    images[has_bars, :, :2] = 0
    return Store(images, labels, ("a", "b")), has_bars


def test_the_detector_of_the_docs_is_found_hashed_and_reported(with_the_docs_detector, tmp_path):
    assert "borders" in set(registry.names("detectors")) - set(registry.names("probes"))
    probe = Job("probe", {}, {"forest": 1, "backbone": None, "seed": 0})
    assert registry.source("probes", "colour") in probe.sources
    assert registry.source("detectors", "borders") not in probe.sources

    (store, has_bars), (new, new_bars) = letterboxed(0), letterboxed(1)
    sought = Search(Images(store), range(200), Forest(2, 999, 0))
    cue = strongest(search.find(["borders"], sought, tmp_path))
    assert (cue.reading.probabilities.argmax(1) == has_bars).all()
    cue = Cue.restored(cue.description(), cue.reading)
    assert (search.reader(cue, sought)(Images(new)).probabilities.argmax(1) == new_bars).all()
    found = Findings([cue], {"cue-1": cue}, cue, None, store.labels, store.classes, range(200))
    finding = audit.finding(found, Shown.all(found, {}))
    assert finding == "Yes. 95% of 'b' has the borders typical of 'b', and 5% of 'a'."


@pytest.mark.parametrize(
    ("start", "path", "word"),
    [
        ("home/user/work", "home/user/work/my photos", "'my photos'"),
        ("home/user/work", "home/user/photos", "../photos"),
        ("scratch", "home/user/my photos", "~/'my photos'"),
        ("scratch", "scratch/-x", "./-x"),
    ],
)
def test_a_suggested_path_does_not_name_the_user(tmp_path, monkeypatch, start, path, word):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home" / "user")
    monkeypatch.setenv(messages.CALLER, str(tmp_path / start))
    assert messages.shell_path(tmp_path / path) == word
