"""Adjusts Snakemake's scheduler to this machine or to a cluster. It reaches into its internals."""

import signal
import sys
from collections import Counter
from contextlib import suppress
from typing import Any

import psutil
from joblib import cpu_count
from snakemake.exceptions import WorkflowError
from snakemake.logging import logger

from figureground.engine import forkserver
from figureground.engine.graph import Graph
from figureground.engine.rules import MODULE, rules

#: The checks in a row after which a pre-empted job counts as cancelled, and not as requeued.
PREEMPTED_CHECKS = 3


def limit_cores(workflow: Any) -> None:
    """Cap `--cores 8` on a machine with two, before any rule's threads are worked out.

    The executor is not known yet. With `--jobs` it may be a cluster's, so `adjust` caps them.
    """
    asked, real = workflow.resource_settings.cores, cpu_count()
    if workflow.resource_settings.nodes is None and asked is not None and asked > real:
        logger.info(f"Using the {real} cores that this machine offers, not {asked}.")
        workflow.register_resource("_cores", real)


def adjust(workflow: Any, plan: Graph) -> None:
    """Make the changes that depend on the executor, just before the first job starts."""
    calm_scheduler(workflow)
    _end_jobs_on_sigterm(workflow)
    if workflow.is_main_process and workflow.local_exec:
        _share_machine(workflow, plan)
        _fork_jobs(workflow, plan)
    elif workflow.executor_plugin.name == "slurm":
        _retry_preempted(sys.modules[workflow.executor_plugin.executor.__module__])


def _share_machine(workflow: Any, plan: Graph) -> None:
    """Let jobs share a GPU, and restore the limit on cores that `--jobs` makes Snakemake drop."""
    scheduler = workflow.scheduler
    for resources in (scheduler.global_resources, scheduler.resources):
        if workflow.resource_settings.nodes is not None:
            widest = max((job.threads for job in workflow.dag.needrun_jobs()), default=1)
            resources["_cores"] = max(min(workflow.cores, cpu_count()), widest)
        if resources.get("gpu"):
            resources["gpu"] *= plan.config.jobs_per_gpu
    if plan.config.jobs_per_gpu > 1 and (slots := scheduler.resources.get("gpu")):
        logger.info(f"Up to {slots} jobs share the GPUs.")


def _retry_preempted(plugin: Any) -> None:
    """Count a job as cancelled if it stays pre-empted, so that Snakemake submits it again.

    The plugin waits for SLURM to requeue it, which never happens where the site cancels such jobs.
    """
    query, seen = plugin.query_job_status, Counter[str]()

    async def query_job_status(*arguments: Any) -> Any:
        statuses, seconds = await query(*arguments)
        for job, status in (statuses or {}).items():
            seen[job] = seen[job] + 1 if status == "PREEMPTED" else 0
            if seen[job] >= PREEMPTED_CHECKS:
                statuses[job] = "CANCELLED"
        return statuses, seconds

    plugin.query_job_status = query_job_status


def _fork_jobs(workflow: Any, plan: Graph) -> None:
    """Fork jobs in place of their shell commands, where they run in this Python and it is safe."""
    if sys.platform != "linux" or workflow.deployment_settings.deployment_method:
        return

    def run(*given: Any) -> None:
        params, _, threads, resources, log = given[2:7]  # after the input and output
        words = [*params.command, "--threads", str(threads), "--log", str(log)]
        arguments = words[words.index(MODULE) + 1 :]
        if status := forkserver.start(threads).run(arguments, resources.tmpdir):
            raise WorkflowError(f"The job ended with status {status}.")

    may_use_gpu = plan.config.device != "cpu" and forkserver.has_gpu_driver()
    for rule in rules(plan):
        if not (rule.stage.gpu and may_use_gpu):
            workflow.get_rule(rule.name).run_func = run


def _end_jobs_on_sigterm(workflow: Any) -> None:
    """End the jobs at once, as on Ctrl-C. By itself, Snakemake would wait for them."""

    def end(*_: object) -> None:
        # Snakemake cancels a cluster's jobs by itself.
        for process in psutil.Process().children(recursive=True) if workflow.local_exec else ():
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
