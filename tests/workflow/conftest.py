import contextlib
import csv
import json
import os
import re
import shutil
import subprocess
import sys
from argparse import Namespace
from pathlib import Path

import pytest
import torch
import yaml
from filelock import FileLock

from figureground.engine import fingerprints, launch, runner
from figureground.specs.settings import PRECISION
from figureground.studies.planner import Plan
from figureground.support import layout, messages

BASE = {
    "preset": "tiny.yaml",
    "experiments": "full,erm,lff,irmcon-ipw",
    "results": "other disk/résultats (it's new)",
    "device": "cpu",
}


def read_runs(results):
    with (results / "tables" / "runs.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Project:
    """A copy of the repository in which Snakemake runs for real."""

    def __init__(self, folder):
        self.folder = folder
        self.results = folder / BASE["results"]

    def command(self, *arguments, **config):
        text = yaml.safe_dump(BASE | config, allow_unicode=True)
        (self.folder / "config.yaml").write_text(text, encoding="utf-8")
        return [sys.executable, "-m", "snakemake", "--cores", "2", *arguments]

    def snakemake(self, *arguments, fails=False, **config):
        done = subprocess.run(
            self.command(*arguments, **config),
            cwd=self.folder,
            env=os.environ | {"PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
        )
        assert bool(done.returncode) == fails, done.stdout + done.stderr
        return done.stdout + done.stderr

    def pending(self, *arguments, **config):
        """The jobs of a dry run, sorted, each as its rule and its experiment and seed if any."""
        output = self.snakemake("--dry-run", *arguments, **config)
        jobs = []
        for rule, body in re.findall(r"^(?:local)?rule (\w+):\n((?: .*\n)+)", output, re.MULTILINE):
            names = re.findall(r"\b(?:experiment|seed)=([\w-]+)", body)
            jobs.append(" ".join([rule, *names]))
        assert jobs or "Nothing to be done" in output
        return sorted(jobs)

    def edit(self, path, old, new):
        file = self.folder / path
        text = file.read_text(encoding="utf-8")
        assert old in text
        file.write_text(text.replace(old, new), encoding="utf-8")

    def rows(self):
        return read_runs(self.results)


def checkout(folder):
    for name in ("workflow", "profiles", "envs", "results/reference"):
        skip = shutil.ignore_patterns("__pycache__", "laptop")
        shutil.copytree(layout.ROOT / name, folder / name, ignore=skip)
    shutil.copy(layout.SNAKEFILE, folder)
    shutil.copy(Path(__file__).with_name("tiny.yaml"), folder)
    return Project(folder)


@pytest.fixture
def unstarted(tmp_path):
    return checkout(tmp_path / "project")


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One real run of the tiny preset. Tests that change anything use `project`."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    project, output = Project(shared / "my project"), shared / "output.txt"
    with FileLock(shared / "finished.lock"):  # the first worker to ask runs it for all
        if not output.exists():
            arguments = "--cores", "512", "--resources", "gpu=2"
            output.write_text(
                checkout(project.folder).snakemake(*arguments, device="auto"), "utf-8"
            )
    project.output = output.read_text("utf-8")
    return project


@pytest.fixture
def project(finished, tmp_path):
    folder = shutil.copytree(finished.folder, tmp_path / "my project")
    yield Project(folder)
    shutil.rmtree(folder)


@pytest.fixture
def run_here(tmp_path, monkeypatch):
    """Runs a config's jobs in this process, which spares each the import of torch.

    It gives the plan, with the jobs that `ran`, the `rows` of runs.csv, and what it `said`.
    """
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(PRECISION, "mixed")

    def run(last="tables", **config):
        fingerprints.forget()
        plan = Plan({"device": "cpu"} | config)
        places = {"results": plan.root, "mirror": plan.config.mirror_folder}
        machine = {"device": "cpu", "threads": 1, "checkpoint_seconds": 60}
        arguments = Namespace(**places, **machine, tensorboard=plan.config.tensorboard)
        plan.ran = []

        def make(job):
            if not plan.is_done(job):
                for earlier in (*job.inputs.values(), *job.after):
                    make(earlier)
                (plan.root / job.folder).mkdir(parents=True, exist_ok=True)
                runner._execute(json.loads(json.dumps(job.spec())), arguments)
                plan.ran.append(job.label)

        for job in [*plan.own, plan.singles[last]] if plan.has_report else plan.own:
            make(job)
        if plan.has_report:
            plan.rows = read_runs(plan.root)
            summary = plan.root / plan.singles["tables"].folder / "summary.txt"
            plan.said = " ".join(summary.read_text("utf-8").split())
        return plan

    yield run
    torch.set_flush_denormal(False)
    fingerprints.forget()


@pytest.fixture
def commands_run_here(run_here, monkeypatch):
    """The same for the jobs of `learn`, `audit` and `debias`."""

    def snakemake(arguments, folder, *_):
        monkeypatch.setenv(messages.CALLER, str(Path.cwd()))
        with contextlib.chdir(folder):
            run_here(**yaml.safe_load(Path("config.yaml").read_bytes()))

    monkeypatch.setattr(launch, "snakemake", snakemake)
