import os
import shutil
import signal
import subprocess
import sys

import pytest
from PIL import Image

from figureground import Classifier
from figureground.support import layout, locks

STAGES = ["decode", "split", "score", "context", "train", "evaluate", "tables", "figures", "report"]

#: Kills the whole workflow, once in each given stage, just as that is about to put a file in place.
KILLER = """
import os, signal, sys

def kill(event, arguments):
    specs = [word[7:] for word in sys.argv if word.startswith("--spec=")]
    if event == "os.rename" and specs and "résultats" in os.path.abspath(arguments[1]):
        from figureground.support.jobs import unpack

        stage = unpack(specs[0])["stage"]
        mark = os.path.join(os.path.dirname(__file__), "killed", stage)
        if stage in os.environ["STAGES_TO_KILL"].split() and not os.path.exists(mark):
            open(mark, "w").close()
            os.killpg(0, signal.SIGKILL)

sys.addaudithook(kill)
"""


needs_signals = pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")


def killed_until_done(command, folder, scratch, stages):
    """Repeats the command while it gets killed, and returns its messages."""
    (scratch / "sitecustomize.py").write_text(KILLER, encoding="utf-8")
    (scratch / "killed").mkdir()
    paths = os.pathsep.join(map(str, (scratch, layout.PACKAGE.parent)))
    environment = os.environ | {"PYTHONPATH": paths, "PYTHONUTF8": "1"}
    environment["STAGES_TO_KILL"] = " ".join(stages)
    done = ""
    for _ in range(len(stages) + 1):
        attempt = subprocess.run(
            command,
            cwd=folder,
            env=environment,
            start_new_session=True,
            capture_output=True,
            encoding="utf-8",
        )
        done += attempt.stderr
        if attempt.returncode != -signal.SIGKILL:
            break
    assert attempt.returncode == 0, attempt.stderr
    assert {path.stem for path in (scratch / "killed").iterdir()} >= set(stages)
    assert not [*folder.rglob(".[0-9]*"), *folder.rglob(locks.NAME)]
    return done


@needs_signals
def test_after_a_kill_in_every_stage_the_same_command_gives_the_same_result(project, tmp_path):
    expected = project.rows()[-1]
    shutil.rmtree(project.results)
    plain = {"colored-mnist": {"analyses": []}}
    command = project.command("--cores", "1", experiments="irmcon-ipw", overrides=plain)
    done = killed_until_done(command, project.folder, tmp_path, STAGES)
    assert done.count("[context colored-mnist 95 seed 0] done") == 1
    (row,) = project.rows()
    assert row["accuracy"] == expected["accuracy"]


@needs_signals
def test_debias_outlives_a_kill_in_each_of_its_own_stages(biased, tmp_path):
    for row in range(0, len(biased), 5):
        path = tmp_path / "digits" / str(biased.labels[row]) / f"{row}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(biased.images[row].transpose(1, 2, 0)).save(path)
    command = [sys.executable, "-c", "from figureground.cli import app; app()", "debias", "digits"]
    command += ["-o", "résultats", "--cores", "1", "--effort", "quick"]
    command += ["--set", "network=mlp", "--set", "epochs=2"]
    stages = ["ingest", "preview", "probe", "audition", "select", "page"]  # those of no benchmark
    killed_until_done(command, tmp_path, tmp_path, stages)
    assert len(Classifier.load(tmp_path / "résultats").classes) == 10
    assert len((tmp_path / "résultats" / "splits.csv").read_bytes().splitlines()) == 201


def test_a_second_run_in_the_same_folder_is_turned_away(project):
    (project.results / "report.html").unlink()
    lock = locks.claim(project.results)
    output = project.snakemake(fails=True)
    assert f"Another run (process {os.getpid()}" in output
    assert "Traceback" not in output
    assert lock.is_mine()
    assert not (project.results / "report.html").exists()
