"""`figureground run` on a terminal that is small, a home that is closed and a disk that is full."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from figureground.cli.display import Display
from figureground.errors import FiguregroundError
from figureground.support import files

COMMAND = [sys.executable, "-c", "from figureground.cli import app; app()"]


def environment(project, **more):
    return os.environ | {"PYTHONPATH": str(project.folder / "workflow"), "PYTHONUTF8": "1", **more}


def test_it_is_brief_and_needs_no_home_folder(project):
    shutil.rmtree(project.results / "cache" / "report")
    (project.folder / "file").touch()
    closed = environment(project, HOME=str(project.folder / "file" / "home"))
    closed.pop("XDG_CACHE_HOME", None)
    done = subprocess.run(
        [*COMMAND, "run"], cwd=project.folder, env=closed, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    lines = (done.stderr + done.stdout).splitlines()
    assert lines[-1] == f"Report: {project.results / 'report.html'}"
    assert " left" in done.stderr
    assert len(lines) < 40
    (log,) = project.folder.glob(".snakemake/log/*.figureground.log")
    assert "rule report" in log.read_text("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGTERM")
def test_sigterm_ends_the_jobs_of_a_command_that_no_profile_reaches(unstarted, write_images):
    write_images(unstarted.folder / "photos", *(f"{c}/{n}.png" for c in "ab" for n in range(9)))
    running = subprocess.Popen(
        [*COMMAND, "audit", "photos", "-o", "out"],
        cwd=unstarted.folder,
        env=environment(unstarted, SNAKEMAKE_PROFILE="nowhere"),
        stderr=subprocess.DEVNULL,
    )
    while not any(unstarted.folder.glob("out/**/ingest/**/log.txt")):
        assert running.poll() is None
        time.sleep(0.02)
    started = psutil.Process(running.pid).children(recursive=True)
    running.send_signal(signal.SIGTERM)
    assert running.wait() == 128 + signal.SIGTERM
    assert len(started) > 1
    alive = psutil.wait_procs(started, timeout=30)[1]
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []
    assert not any(unstarted.folder.glob("out/**/probe/**/record.json"))


def test_a_full_disk_is_named_by_the_users_path(tmp_path):
    with pytest.raises(FiguregroundError, match="no room") as caught, files.atomic(tmp_path / "a"):
        raise OSError(errno.ENOSPC, "No space left on device", "/elsewhere/scratch")
    assert str(tmp_path / "a") in str(caught.value)
    assert "elsewhere" not in str(caught.value)


def test_the_time_left_follows_the_clock():
    display = Display()
    display.seconds, display.shares = {"a": 300, "b": 300}, {"a": 1, "b": 0}
    assert display.position(300) == (0.5, "1 of 2 jobs, about 0:05:00 left", "about")
    assert display.position(630)[1].endswith("about 0:10:00 left")


def test_no_time_is_given_for_untimed_trainings_until_one_shows_its_rate():
    display = Display()
    display.seconds, display.shares = {"a": "training", "b": "training"}, {"a": 0, "b": 0}
    display.advance("a", 0.01, now=36)
    assert display.position(36)[1] == "0 of 2 jobs, time left unknown"
    display.advance("a", 0.02, now=72)
    assert display.position(72)[1] == "0 of 2 jobs, about 1:58:48 left"


@pytest.mark.parametrize(("training", "words"), [(4, "about"), ("training", "at least")])
def test_the_rate_of_a_backbones_pass_times_the_other_passes_and_no_training(training, words):
    display = Display()
    display.seconds = {"a": "pass", "b": "pass", "c": training}
    display.shares = dict.fromkeys("abc", 0)
    assert display.position(1)[1] == "0 of 3 jobs, time left unknown"
    display.advance("a", 0.25, now=150)
    display.advance("a", 0.5, now=300)
    assert display.position(300)[1].startswith(f"0 of 3 jobs, {words} 0:15:0")
