import logging

import pytest
import torch

from figureground.support import files
from figureground.support.messages import Progress
from figureground.support.seeding import Streams, uniform


def test_a_failed_write_leaves_the_old_file_and_no_scraps(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), files.atomic(path) as scratch:
        scratch.write_text("half")
        raise OSError("full")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_stream_depends_on_seed_name_and_step_alone():
    keys = [(0, "a", 1), (1, "a", 1), (0, "b", 1), (0, "a", 2), (0, "a", 1)]
    draws = [uniform(Streams(seed, torch.device("cpu"))(*name), 1).item() for seed, *name in keys]
    assert draws[0] == draws[-1]
    assert len(set(draws)) == 4


def test_time_left_counts_only_the_steps_of_this_attempt(monkeypatch, caplog):
    clock = iter([0, 5, 30])
    monkeypatch.setattr(
        "figureground.support.messages.time", type("Clock", (), {"monotonic": clock.__next__})
    )
    progress = Progress(total=100, done=50)
    with caplog.at_level(logging.INFO):
        progress.update(52)
        progress.update(60, "loss 1")
    assert caplog.messages == ["step 60/100 (60%), 0:02:00 left  loss 1"]
