"""What the studies of `learn`, `audit` and `debias` share: their runs and their pages."""

from collections.abc import Mapping, Sequence
from typing import Any

from figureground.engine.job import Job, digest
from figureground.specs.studies import DEFAULT_SETTING, Study
from figureground.studies import graph
from figureground.studies.data import Run, Source
from figureground.studies.experiments import Experiment, resolve
from figureground.studies.folders import Workspace
from figureground.studies.recipes import recipes
from figureground.support import files, layout


def checked(workspace: Workspace, method: str, settings: dict[str, Any]) -> dict[str, Any]:
    """An experiment's keys, validated so that a mistake is named under the user's `settings`."""
    recipes(method, settings, DEFAULT_SETTING, f"{workspace.where}settings")
    return {"method": method, **settings}


def experiments(workspace: Workspace, study: Study) -> dict[str, Experiment]:
    return resolve(study, DEFAULT_SETTING, workspace.name, f"{workspace.where}settings")


def run_of(workspace: Workspace, experiment: str, seed: int) -> Run:
    return Run(workspace.name, DEFAULT_SETTING, experiment, seed)


def evaluations(workspace: Workspace, study: Study, source: Source) -> dict[tuple[str, int], Job]:
    """The last job of each of the study's runs, by experiment and seed."""
    return {
        (name, seed): graph.evaluation(run_of(workspace, name, seed), experiment, "last", source)
        for name, experiment in experiments(workspace, study).items()
        for seed in experiment.study.seeds or ()
    }


def preview(
    workspace: Workspace,
    settings: dict[str, Any],
    stores: Mapping[str, Job],
    modules: Sequence[str] = (),
    after: tuple[Job, ...] = (),
) -> Job:
    """The job that shows what will be trained on, and stops at broken files."""
    writer = f"figureground.report.previews::{workspace.options.command}"
    return _job("preview", workspace, settings, stores, (writer, *modules), after)


def page(
    workspace: Workspace,
    settings: dict[str, Any],
    inputs: Mapping[str, Job],
    modules: Sequence[str] = (),
) -> Job:
    """The job that writes the command's report and hands its files to the user."""
    writer = f"figureground.report.{workspace.options.command}::write"
    return _job("page", workspace, settings, inputs, (writer, *modules), ())


def templates() -> list[str]:
    """The checksums of the HTML templates, which every page depends on."""
    return [files.sha256(path) for path in sorted(layout.PACKAGE.glob("report/*.html"))]


def _job(
    stage: str,
    workspace: Workspace,
    settings: dict[str, Any],
    inputs: Mapping[str, Job],
    modules: tuple[str, ...],
    after: tuple[Job, ...],
) -> Job:
    parts = workspace.parts.values()
    described = digest([[(e.item, e.split, e.metadata) for e in part] for part in parts])
    common = {"command": workspace.options.command, "described": described, "pages": templates()}
    names = {"study": workspace.name}
    return Job(stage, names, settings | common, dict(inputs), modules, workspace.places, after)
