import os
import shutil
import signal
import subprocess
import sys

import pytest

from figureground import locks

STAGES = ["decode", "split", "score", "context", "train", "evaluate", "tables", "figures", "report"]

#: Kills the whole workflow, once in each stage, just as that is about to put a file in place.
KILLER = """
import os, signal, sys

def kill(event, arguments):
    if event == "os.rename" and "résultats" in str(arguments[1]):
        mark = os.path.join(os.path.dirname(__file__), "killed", os.path.basename(sys.argv[0]))
        if "scripts" in sys.argv[0] and not os.path.exists(mark):
            open(mark, "w").close()
            os.killpg(0, signal.SIGKILL)

sys.addaudithook(kill)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGKILL")
def test_after_a_kill_in_every_stage_the_same_command_gives_the_same_result(project, tmp_path):
    expected = project.rows()[-1]
    shutil.rmtree(project.results)
    (tmp_path / "sitecustomize.py").write_text(KILLER, encoding="utf-8")
    (tmp_path / "killed").mkdir()
    plain = {"colored-mnist": {"analyses": []}}
    command = project.command("--cores", "1", experiments="irmcon-ipw", overrides=plain)
    environment = os.environ | {"PYTHONPATH": str(tmp_path), "PYTHONUTF8": "1"}
    done = ""
    for _ in range(len(STAGES) + 2):
        attempt = subprocess.run(
            command,
            cwd=project.folder,
            env=environment,
            start_new_session=True,
            capture_output=True,
            encoding="utf-8",
        )
        done += attempt.stderr
        if attempt.returncode != -signal.SIGKILL:
            break
    assert attempt.returncode == 0, attempt.stderr
    assert {path.stem for path in (tmp_path / "killed").iterdir()} >= set(STAGES)
    assert done.count("[context colored-mnist 95 seed 0] done") == 1
    (row,) = project.rows()
    assert row["accuracy"] == expected["accuracy"]
    assert not [*project.results.rglob(".[0-9]*"), *project.results.rglob(locks.NAME)]


def test_a_second_run_in_the_same_folder_is_turned_away(project):
    (project.results / "report.html").unlink()
    lock = locks.claim(project.results)
    output = project.snakemake(fails=True)
    assert f"Another run (process {os.getpid()}" in output
    assert "Traceback" not in output
    assert lock.is_mine()
    assert not (project.results / "report.html").exists()
