"""The plan's dealings with Snakemake itself."""

import atexit
import os
import signal
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import psutil
import yaml
from joblib import cpu_count
from snakemake.exceptions import WorkflowError
from snakemake.logging import logger
from snakemake.settings.types import DeploymentMethod

from figureground.engine import forkserver
from figureground.engine.changes import explanation
from figureground.engine.estimate import estimate, expected_seconds
from figureground.engine.graph import Graph
from figureground.engine.rules import MODULE, rules
from figureground.errors import FiguregroundError
from figureground.specs.config import merge, read_yaml
from figureground.specs.settings import SHARING
from figureground.support import files, layout, locks, messages
from figureground.support.allocator import collect_rarely
from figureground.support.jobs import FAILURE

#: Before Snakemake looks for finished jobs.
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


def _is_local(workflow: Any) -> bool:
    """Whether jobs run on this machine. The executor itself is not known while planning."""
    return workflow.resource_settings.nodes is None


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
        if _is_local(workflow):
            _limit_cores(workflow)
            _share_gpus(workflow, plan.config.jobs_per_gpu)
        if plan.notice:
            logger.warning(plan.notice)
        atexit.register(_show_results, workflow, plan)
    return plan


def begin(workflow: Any, plan: Graph) -> None:
    calm_scheduler(workflow)
    try:  # Snakemake's own lock would outlive a killed run
        atexit.register(locks.claim(plan.root, time.monotonic() - BEGAN).release)
    except (FiguregroundError, OSError) as error:
        _stop(error)
    plan.code.keep()
    _end_jobs_on_sigterm(workflow)
    _fork_jobs(workflow, plan)
    lines = explanation(plan)
    lines[REASONS:] = ["  and more; a dry run lists all"] * (len(lines) > REASONS)
    if messages.is_relayed():
        messages.send(
            "plan", "\n".join(lines), seconds=expected_seconds(plan), cores=workflow.cores
        )
    elif lines:
        print(*lines, sep="\n", file=sys.stderr)


def _fork_jobs(workflow: Any, plan: Graph) -> None:
    """Where a job would run on this machine and in this Python, and a fork is safe."""
    is_local = workflow.is_main_process and _is_local(workflow)
    if sys.platform != "linux" or not is_local or workflow.deployment_settings.deployment_method:
        return
    servers = forkserver.Servers()

    def run(*given: Any) -> None:
        params, _, threads, resources, log = given[2:7]  # after the input and output
        words = [*params.command, "--threads", str(threads), "--log", str(log)]
        if status := servers.run(words[words.index(MODULE) + 1 :], threads, resources.tmpdir):
            raise WorkflowError(f"The job ended with status {status}.")

    may_use_gpu = plan.config.device != "cpu" and forkserver.has_gpu_driver()
    for rule in rules(plan):
        if not (rule.stage.gpu and may_use_gpu):
            workflow.get_rule(rule.name).run_func = run


def _end_jobs_on_sigterm(workflow: Any) -> None:
    """As on Ctrl-C. By itself, Snakemake would wait for them to finish."""

    def end(*_: object) -> None:
        is_local = _is_local(workflow)  # a cluster's are cancelled
        for process in psutil.Process().children(recursive=True) if is_local else ():
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        raise KeyboardInterrupt

    with suppress(ValueError):  # outside the main thread
        signal.signal(signal.SIGTERM, end)


def calm_scheduler(workflow: Any) -> None:
    """Drop Snakemake's default limit of 100 submissions a second, but not a user's own.

    With a limit, each finished job leaves a timer that wakes the scheduler every second from then
    on, and a few hundred of them take a whole core.
    """
    limiter = getattr(workflow.scheduler, "job_rate_limiter", None)
    if limiter and (limiter.max_jobs, limiter.timespan) == (100, 1):
        workflow.scheduler.job_rate_limiter = None


def show_failures(plan: Graph) -> None:
    """Last, where it is seen. A cluster job's own messages reach no terminal."""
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
        paths = [str(layout.PACKAGE.parent), os.environ.get("PYTHONPATH")]
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.environ[SHARING] = str(plan.config.jobs_per_gpu)


def _use_conda(plan: Graph) -> None:
    """Snakemake builds from a copy of the file, which could not find the pins beside it."""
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


def _share_gpus(workflow: Any, jobs_per_gpu: int) -> None:
    gpus = workflow.global_resources.get("gpu")
    if jobs_per_gpu > 1 and gpus and gpus.value:
        workflow.register_resource("gpu", gpus.value * jobs_per_gpu)


def _limit_cores(workflow: Any) -> None:
    """Snakemake believes `--cores 8` on a machine with two. Affinity and quotas count here."""
    asked, real = workflow.resource_settings.cores, cpu_count()
    if asked is not None and asked > real:
        logger.info(f"Using the {real} cores that this machine offers, not {asked}.")
        workflow.register_resource("_cores", real)


def _show_results(workflow: Any, plan: Graph) -> None:
    """At exit, because `onsuccess` is skipped when there was nothing to do."""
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
