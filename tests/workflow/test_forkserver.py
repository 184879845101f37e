import os
import shutil
import subprocess
import sys

import pytest

from figureground.support import layout

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="jobs are forked on Linux alone")

#: Notes how each job was started. A forked one has the command line of its server.
WATCHER = """
import os, signal, sys

def watch(event, arguments):
    if event == "os.rename" and any(word.startswith("--spec=") for word in sys.argv):
        with open("started.txt", "a") as file:
            print(sys.orig_argv[3], os.environ["OMP_NUM_THREADS"], file=file)
        os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(watch)
"""


def test_a_job_is_forked_and_its_death_stops_the_workflow(project, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(WATCHER, encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    shutil.rmtree(project.results / "cache" / "report")
    output = project.snakemake(fails=True)
    assert "status -9" in output
    assert "Traceback" not in output
    started = (project.folder / "started.txt").read_text("utf-8")
    assert started == "figureground.engine.forkserver 1\n"


def test_no_module_starts_a_thread_pool_when_it_is_imported():
    """A fork would wait for ever for OpenMP's threads. OpenBLAS starts its own again."""
    script = """
import importlib, pkgutil, psutil, figureground.engine.runner
figureground.engine.runner.prepare()
for module in pkgutil.walk_packages(figureground.__path__, "figureground."):
    if module.name.split(".")[1] in ("stages", "methods", "model", "evaluation", "data"):
        module.name.endswith("__main__") or importlib.import_module(module.name)
import onnxruntime  # whose telemetry is one
print(psutil.Process().num_threads())
"""
    threads = {"OMP_NUM_THREADS": "2", "MKL_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "1"}
    environment = os.environ | threads | {"PYTHONPATH": str(layout.PACKAGE.parent)}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=environment)) == 1
