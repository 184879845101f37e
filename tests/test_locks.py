import os
import subprocess
import sys
import threading
import time

import pytest

from figureground.errors import FiguregroundError
from figureground.support import layout, locks

#: Lock files as filelock writes them on another host.
RUN_ELSEWHERE = "filelock/2\npid=1\nhost=node7\nmode=exclusive\n"
JOB_ELSEWHERE = "filelock/2\npid=1\nhost=node7\nmode=lease\ntoken=a\nduration=1.0\n"


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    for name, seconds in {"BEAT": 0.02, "SILENCE": 1.0, "PATIENCE": 0.1}.items():
        monkeypatch.setattr(locks, name, seconds)


@pytest.fixture
def holder(tmp_path):
    code = (
        "import pathlib, sys; from figureground.support import locks\n"
        "lock = locks.claim(pathlib.Path(sys.argv[1])); print(flush=True); sys.stdin.read()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", code, tmp_path],
        env=os.environ | {"PYTHONPATH": str(layout.PACKAGE.parent)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:
        process.stdout.readline()
        yield process


def enter(folder):
    """Starts a job, and gives the event of its getting the lock."""
    entered = threading.Event()

    def job():
        with locks.sole_writer(folder):
            entered.set()

    threading.Thread(target=job, daemon=True).start()
    return entered


def test_a_live_runs_lock_stays_and_a_killed_ones_is_cleared(holder, tmp_path):
    with pytest.raises(FiguregroundError, match=rf"Another run \(process {holder.pid} on"):
        locks.claim(tmp_path)
    holder.kill()
    holder.wait()
    locks.claim(tmp_path).release()
    assert list(tmp_path.iterdir()) == []


def test_another_hosts_run_keeps_its_lock_however_old(tmp_path):
    (tmp_path / locks.NAME).write_text(RUN_ELSEWHERE)
    os.utime(tmp_path / locks.NAME, (0, 0))
    with pytest.raises(FiguregroundError, match=r"on node7.*If it has ended, delete"):
        locks.claim(tmp_path)


def test_a_reused_process_id_or_an_empty_lock_holds_nothing(holder, tmp_path):
    started_at_another_time = (tmp_path / locks.NAME).read_text()
    reused = started_at_another_time.replace(f"pid={holder.pid}", f"pid={os.getpid()}")
    for name, content in {"reused": reused, "empty": ""}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / locks.NAME).write_text(content)
        assert locks.claim(tmp_path / name).is_mine()


def test_a_job_waits_for_a_survivor_on_this_host(holder, tmp_path):
    entered = enter(tmp_path)
    assert not entered.wait(0.3)
    holder.kill()  # and nobody waits for it, so it stays a zombie
    assert entered.wait(30)


def test_a_job_waits_for_one_on_another_host_until_that_falls_silent(tmp_path):
    (tmp_path / locks.NAME).write_text(JOB_ELSEWHERE)
    entered = enter(tmp_path)
    for beat in range(30):  # by a clock that is years behind
        os.utime(tmp_path / locks.NAME, (beat, beat))
        assert not entered.wait(0.05)
    assert entered.wait(30)


def test_a_job_shows_signs_of_life_and_leaves_a_successors_lock_alone(tmp_path):
    with locks.sole_writer(tmp_path / "new" / "job") as lock:
        os.utime(lock.path, (0, 0))
        deadline = time.monotonic() + 30
        while lock.path.stat().st_mtime == 0:
            assert time.monotonic() < deadline
        assert lock.is_mine()
        (tmp_path / "successor").write_text(JOB_ELSEWHERE)
        (tmp_path / "successor").replace(lock.path)
        assert not lock.is_mine()
    assert lock.path.read_text() == JOB_ELSEWHERE
