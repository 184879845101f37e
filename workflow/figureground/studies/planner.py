"""Plans every job that a config asks for."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from figureground.engine import delivery
from figureground.engine.graph import Graph
from figureground.engine.job import Job, digest, in_precision, needed
from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.specs.studies import folder_name
from figureground.specs.validation import validate
from figureground.studies.drawing_studies import learn
from figureground.studies.folders import Workspace
from figureground.studies.options import Audit, Debias, Learn, Training, is_compared, own_study
from figureground.studies.pages import templates
from figureground.studies.photo_studies import audit, debias
from figureground.studies.prerequisites import (
    fetching,
    require_extras,
    runnable,
    stand_ins,
)
from figureground.studies.runs import Runs
from figureground.support import extras, files, layout, messages
from figureground.support.jobs import RECORD


class Plan(Graph):
    def __init__(self, values: Mapping[str, Any]) -> None:
        config = validate(Config, dict(values))
        super().__init__(config)
        if config.tensorboard:
            extras.require("tensorboard")
        for name in config.own or ():
            try:
                folder_name(name)
            except ValueError as error:
                raise FiguregroundError(f"own.{name}: {error}.") from None
        own = {k: values for k, values in (config.own or {}).items() if not is_compared(values)}
        others = tuple(name for name in config.studies or config.own or () if name not in own)
        if others or not own:
            changes = {"studies": others or None, "sources": stand_ins(config)}
            self._plan_preset(config.model_copy(update=changes))
        with in_precision(config.precision):
            self.own = self._plan_own({k: own[k] for k in own if k in (config.studies or own)})

        self.by_folder = needed([*self.own, *self.evaluations, *self.singles.values()])
        self.singles["fetch"] = fetching(self.jobs)

    def _plan_preset(self, config: Config) -> None:
        self.check_report_folders()
        runs = Runs(config)
        possible, self.notice = runnable(runs)
        require_extras(runs, possible)
        requested = {run: runs.job(run) for run in possible}
        self.evaluations = list(requested.values())

        # The tables cover finished runs outside this request too, so narrowing wipes nothing.
        covered = {job.folder for job in self.evaluations}
        for run, job in runs.on_disk(self.root):
            if run not in requested:
                covered.add(job.folder if job else f"outdated {run}")
        studies = {name: study.model_dump() for name, study in runs.preset.studies.items()}
        captions = [each.source.model_dump(mode="json") for each in runs.own.values()]
        quoted = [files.sha256(path) for path in (layout.PUBLISHED, layout.SOURCES)]
        shown = [sorted(covered), studies, runs.preset.about, quoted, captions]
        defining = config.model_dump(
            mode="json", include={"preset", "overrides", "selection", "sources", "precision", "own"}
        )
        settings = {"config": defining, "content": digest([shown, config.tensorboard])}
        tables = Job("tables", {}, settings, after=tuple(self.evaluations))
        self.singles = {"tables": tables, "figures": Job("figures", {}, {}, {"tables": tables})}
        self.singles["report"] = Job("report", {}, {"page": templates()}, dict(self.singles))

    def _plan_own(self, studies: Mapping[str, dict[str, Any]]) -> list[Job]:
        jobs = []
        for name, values in studies.items():
            where = "" if messages.is_for_command() else f"own.{name}."
            jobs += targets(name, own_study(values, where.rstrip(".")), self.root, where)
        return jobs


def targets(name: str, options: Learn | Audit | Debias, root: Path, where: str) -> list[Job]:
    """The last jobs of a command: its pages, each of which hands its files over when it runs.

    If they are finished and the output folder lacks their files, a job copies those again.
    """
    workspace = Workspace(name, options, root, where)
    delivery.check(workspace.output, options.command)
    if isinstance(options, Learn):
        pages = learn(workspace, options)
    elif isinstance(options, Debias):
        pages = debias(workspace, options)
    else:
        pages = audit(workspace, options)
    if isinstance(options, Training) and options.preview:
        pages = pages[:1]

    folders = [root / job.folder for job in pages]
    is_finished = (folders[-1] / RECORD).is_file()
    if not is_finished or not any(delivery.outdated(f, workspace.output) for f in folders):
        return pages
    # No earlier copy may count, as undoing a change must bring the earlier files back.
    settings = {"command": options.command, "asked": time.time_ns()}
    inputs = {job.stage: job for job in pages}
    return [*pages, Job("deliver", {"study": name}, settings, inputs, places=workspace.places)]
