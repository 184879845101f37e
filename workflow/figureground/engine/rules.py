"""A stage as Snakemake sees it: paths, resources, and each job's inputs and command line."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import cpu_count

from figureground.engine.declarations import declaration
from figureground.engine.graph import Graph
from figureground.engine.job import Job
from figureground.engine.syntax import parse
from figureground.errors import FiguregroundError
from figureground.support import registry
from figureground.support.jobs import LOG, RECORD, pack

Wildcards = Mapping[str, str]
#: The module that runs a job.
MODULE = "figureground.stages"


@dataclass
class Rule:
    plan: Graph
    name: str

    def __post_init__(self) -> None:
        plan, self.stage = self.plan, declaration(self.name)
        # A stage with a single job gets no wildcards, and so can be a target.
        only = plan.singles.get(self.name)
        folder = only.folder if only else self.stage.folder
        self.record, self.log = plan.path(folder, RECORD), plan.path(folder, LOG)
        self.published = [plan.path(name) for name in self.stage.publishes]
        self.about = ast.get_docstring(parse(registry.source("stages", self.name)))
        self.resources = {"gpu": self.gpus} if self.stage.gpu else {}

    def gpus(self, wildcards: Wildcards) -> int:
        """How many GPUs the job asks for. None is detected here, as this may be a login node."""
        if self.plan.config.device in ("auto", "cuda") and self._job(wildcards).takes_gpu:
            return 1
        return 0

    def threads(self, workflow: Any) -> int:
        configured = self.plan.config.threads
        if self.stage.threads == "all":
            return max(configured, min(workflow.cores or 1, cpu_count()))
        return configured if self.stage.threads == "configured" else 1

    def followed(self, wildcards: Wildcards) -> list[str]:
        return [self.plan.record(j) for j in self._read(wildcards) if j.stage in self.stage.follows]

    def other_inputs(self, wildcards: Wildcards) -> list[str]:
        read = self._read(wildcards)
        return [self.plan.record(job) for job in read if job.stage not in self.stage.follows]

    def command(self, wildcards: Wildcards, output: Any, resources: Any) -> list[str]:
        """The words of a job's command line.

        Snakemake does not track a param that takes `output`. That suits us: a job's folder names
        all that its result depends on, and another device or mirror should rerun nothing.
        """
        config, job = self.plan.config, self._job(wildcards)
        # `--resources gpu=0` asks for the CPU, but a site may hand out its GPUs by another name.
        elsewhere = (str(resources.get(key)) for key in ("gres", "slurm_extra"))
        is_refused = self.gpus(wildcards) and not resources.get("gpu")
        is_refused = is_refused and not any("gpu" in request for request in elsewhere)
        options = {
            "results": config.results,
            "device": "cpu" if is_refused else config.device,
            "checkpoint-seconds": config.checkpoint_seconds,
            "mirror": config.mirror_folder if self.stage.downloads else None,
            "spec": pack(job.spec()),
        }
        return [
            *self.plan.python,
            *("-P", "-m", MODULE),
            *(f"--{key}={value}" for key, value in options.items() if value is not None),
            *(["--tensorboard"] if config.tensorboard else []),
            job.folder,
        ]

    def _read(self, wildcards: Wildcards) -> list[Job]:
        job = self._job(wildcards)
        # Snakemake would run a finished job again, after a new one that it only waits for.
        is_done = Path(self.plan.record(job)).is_file()
        waits = (each for each in job.after if not is_done or each.stage in self.stage.follows)
        return [*job.inputs.values(), *waits]

    def _job(self, wildcards: Wildcards) -> Job:
        if self.name in self.plan.singles:
            return self.plan.singles[self.name]
        folder = self.stage.folder.format(**dict(wildcards.items()))
        if folder not in self.plan.by_folder:
            raise FiguregroundError(
                f"{folder} is not in the plan: its config or code has changed. "
                "Start the workflow again."
            )
        return self.plan.by_folder[folder]


def rules(plan: Graph) -> list[Rule]:
    absent = () if plan.has_report else ("tables", "figures", "report")
    return [Rule(plan, name) for name in registry.names("stages") if name not in absent]
