"""What the Snakefile calls: it plans the jobs, starts the run, and reports how that ended."""

import atexit
import os
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NoReturn

import yaml
from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod

from figureground.engine import scheduling
from figureground.engine.changes import explanation
from figureground.engine.estimate import estimate, expected_seconds
from figureground.engine.graph import Graph
from figureground.errors import FiguregroundError
from figureground.specs.config import merge, read_yaml
from figureground.specs.settings import SHARING
from figureground.support import files, layout, locks, messages
from figureground.support.allocator import collect_rarely
from figureground.support.jobs import FAILURE

#: When this run began. It is taken on import, before Snakemake looks for finished jobs.
BEGAN = time.monotonic()
#: The most lines that say why jobs will run.
REASONS = 6


def _config_file() -> Path:
    """The working folder's config.yaml, or else the one beside the Snakefile."""
    local = Path("config.yaml")
    return local if local.is_file() else layout.ROOT / "config.yaml"


def _stop(error: Exception) -> NoReturn:
    if messages.is_relayed():
        messages.send("error", str(error))
    sys.exit(f"Error: {error}")


def start(
    workflow: Any, config: Mapping[str, Any], planner: Callable[[Mapping[str, Any]], Graph]
) -> Graph:
    """Plan the jobs, or stop with a message and no traceback."""
    collect_rarely()
    try:
        plan = planner(merge(read_yaml(_config_file()), config))
    except (FiguregroundError, OSError) as error:
        _stop(error)
    if DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method:
        _use_conda(plan)
    _pass_on(plan)
    if workflow.is_main_process:
        scheduling.limit_cores(workflow)
        if plan.notice:
            logger.warning(plan.notice)
        atexit.register(_show_results, workflow, plan)
    return plan


def begin(workflow: Any, plan: Graph) -> None:
    """Lock the results folder, adjust Snakemake's scheduler, and say why jobs will run."""
    try:  # Snakemake's own lock would outlive a killed run
        atexit.register(locks.claim(plan.root, time.monotonic() - BEGAN).release)
    except (FiguregroundError, OSError) as error:
        _stop(error)
    plan.code.keep()
    scheduling.adjust(workflow, plan)
    lines = explanation(plan)
    if len(lines) > REASONS:
        lines[REASONS:] = ["  and more; a dry run lists all"]
    if messages.is_relayed():
        messages.send(
            "plan", "\n".join(lines), seconds=expected_seconds(plan), cores=workflow.cores
        )
    elif lines:
        print(*lines, sep="\n", file=sys.stderr)


def show_failures(plan: Graph) -> None:
    """Print why each job of this run failed, as a cluster job's own messages reach no terminal."""
    lock = plan.root / locks.NAME
    for job in plan.jobs if lock.exists() else ():
        path = plan.root / job.folder / FAILURE
        if path.is_file() and path.stat().st_mtime_ns >= lock.stat().st_mtime_ns:
            cause = path.read_text(encoding="utf-8")
            print(f"{job.label} failed: {cause}", file=sys.stderr)
            if messages.is_relayed():
                messages.send(
                    "error", cause if messages.is_for_command() else f"{job.label}: {cause}"
                )


def _pass_on(plan: Graph) -> None:
    """Set the environment that jobs inherit."""
    if layout.IS_CHECKOUT:
        os.environ["PYTHONPATH"] = layout.python_path()
    os.environ[SHARING] = str(plan.config.jobs_per_gpu)


def _use_conda(plan: Graph) -> None:
    """Write a conda environment file with our pins in it, and make the jobs use it.

    Snakemake builds from a copy of the file, which could not find the pins beside it.
    """
    if not layout.IS_CHECKOUT:
        _stop(FiguregroundError("--sdm conda needs a checkout of figureground. Run it from one."))
    environment = read_yaml(layout.ENVIRONMENT)
    lines = layout.ENVIRONMENT.with_name("requirements.txt").read_text("utf-8").splitlines()
    environment["dependencies"][-1]["pip"] = [line for line in lines if line[:1].isalnum()]
    path = plan.root.absolute() / "cache" / "environment.yaml"
    files.write_text(path, yaml.safe_dump(environment))
    # Under conda, Snakemake takes PYTHONPATH away.
    plan.python = ["env", f"PYTHONPATH={layout.PACKAGE.parent}", "python"]
    plan.environment = str(path)


def _show_results(workflow: Any, plan: Graph) -> None:
    """Print a dry run's estimate, or a real run's summary and the path of its report.

    It runs at exit, because Snakemake skips `onsuccess` when there was nothing to do.
    """
    if workflow.scheduler is not None and workflow.dryrun:
        print("", *explanation(plan), "", estimate(plan), sep="\n")
    executed = workflow.scheduler is not None and not workflow.dryrun
    if executed and plan.root.is_dir():
        plan.code.keep()
    if executed and plan.has_report and plan.is_done(plan.singles["report"]):
        summary = plan.root / plan.singles["tables"].folder / "summary.txt"
        sys.stdout.write(summary.read_text(encoding="utf-8"))
        if plan.notice:
            print(f"\n{plan.notice}")
        print(f"\nReport: {Path(plan.path('report.html')).absolute()}")
