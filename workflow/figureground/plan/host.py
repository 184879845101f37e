"""The plan's dealings with Snakemake itself."""

import atexit
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from joblib import cpu_count
from snakemake.logging import logger

from figureground import layout, messages
from figureground.errors import FiguregroundError
from figureground.plan.config import read_yaml
from figureground.plan.presets import merge
from figureground.plan.workflow import Plan


def _config_file() -> Path:
    """The working folder's config.yaml, or else the one beside the Snakefile."""
    local = Path("config.yaml")
    return local if local.is_file() else layout.ROOT / "config.yaml"


def start(workflow: Any, config: Mapping[str, Any]) -> Plan:
    """Plan the jobs, or stop with a message and no traceback."""
    try:
        plan = Plan(merge(read_yaml(_config_file()), config))
    except (FiguregroundError, OSError) as error:
        if messages.is_relayed():
            messages.send("error", str(error))
        sys.exit(f"Error: {error}")
    if workflow.is_main_process:
        _limit_cores(workflow)
        if plan.notice:
            logger.warning(plan.notice)
        atexit.register(_show_results, workflow, plan)
    return plan


def _limit_cores(workflow: Any) -> None:
    """Snakemake believes `--cores 8` on a machine with two. Affinity and quotas count here."""
    asked, real = workflow.resource_settings.cores, cpu_count()
    if workflow.local_exec and asked is not None and asked > real:
        logger.info(f"Using the {real} cores that this machine offers, not {asked}.")
        workflow.register_resource("_cores", real)


def _show_results(workflow: Any, plan: Plan) -> None:
    """At exit, because `onsuccess` is skipped when there was nothing to do."""
    executed = workflow.scheduler is not None and not workflow.dryrun
    if executed and plan.has_report and Path(plan.record(plan.report)).is_file():
        summary = plan.root / plan.tables.folder / "summary.txt"
        sys.stdout.write(summary.read_text(encoding="utf-8"))
        if plan.notice:
            print(f"\n{plan.notice}")
        print(f"\nReport: {Path(plan.path('report.html')).absolute()}")
