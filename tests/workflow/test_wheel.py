import os
import subprocess
import sys
import zipfile
from pathlib import Path

from figureground import layout


def test_the_wheel_runs_the_workflow_in_an_empty_folder(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=layout.ROOT, check=True, capture_output=True)
    site, empty = tmp_path / "site", tmp_path / "empty"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    empty.mkdir()

    preset = Path(__file__).with_name("tiny.yaml")
    program = "from figureground.cli import app; app()"
    done = subprocess.run(
        [
            sys.executable,
            "-c",
            program,
            "run",
            "-p",
            "--config",
            f"preset={preset}",
            "experiments=full",
        ],
        cwd=empty,
        env=os.environ | {"PYTHONPATH": str(site), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert str(site / "figureground" / "_workflow" / "workflow" / "scripts") in done.stderr
    assert "90.2" in (empty / "results" / "report.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in empty.iterdir()) == [".snakemake", "results"]
