"""Checks that runs have the fonts, data and packages that they need, and plans the `fetch` job.

That job gathers everything for which other jobs would need a network or a home folder.
"""

from collections.abc import Sequence
from typing import Any

from figureground.data.benchmarks.sources import File, catalogue, shipped
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.config import Config
from figureground.specs.studies import TemplateStudy
from figureground.studies.data import Run
from figureground.studies.runs import Runs
from figureground.support import extras


def runnable(runs: Runs) -> tuple[list[Run], str]:
    """The requested runs that can be done here, and a notice about the others, if any.

    Losing a study or an experiment that the user named is an error instead.
    """
    requested = runs.requested()
    fonts = {run: missing for run in requested if (missing := _missing(runs, run))}
    copies = {run: advice for run in requested if (advice := _lacking_copy(runs, run))}
    kept = [run for run in requested if run not in fonts and run not in copies]
    if len(kept) == len(requested):
        return kept, ""
    notices = [_notice(fonts)] if fonts else []
    notice = "\n".join([*notices, *dict.fromkeys(copies.values())])
    named = {*(runs.config.studies or ()), *(runs.config.experiments or ())}
    if not kept or named - {name for run in kept for name in (run.study, run.experiment)}:
        raise FiguregroundError(notice)
    return kept, f"Skipped, until you run again: {notice}"


def stand_ins(config: Config) -> dict[str, Any]:
    """The config's `sources`, and the smaller copies that the mirror has in place of full ones."""
    mirror, sources = config.mirror_folder, shipped()
    found = {
        name: source.stand_in
        for name, source in sources.items()
        if mirror and source.stand_in and sources[source.stand_in].is_in(mirror)
        if sources[source.stand_in].repacked or not source.is_in(mirror)
    }
    return found | (config.sources or {})


def require_extras(runs: Runs, wanted: Sequence[Run]) -> None:
    for run in wanted:
        if runs.experiment(run).needs_timm and not extras.installed("pretrained"):
            raise FiguregroundError(
                f"{run.study} needs the timm package. {extras.advice('pretrained')}"
            )


def _missing(runs: Runs, run: Run) -> Sequence[File]:
    study = runs.experiment(run).study
    return catalogue()[study.templates].missing_fonts() if isinstance(study, TemplateStudy) else []


def _lacking_copy(runs: Runs, run: Run) -> str:
    """How to get the run's data set, if users must do that themselves and the mirror lacks it."""
    source, mirror = catalogue()[runs.experiment(run).study.data], runs.config.mirror_folder
    if not source.own_copy or (mirror and source.is_in(mirror)):
        return ""
    paths = dict.fromkeys(file.path for part in source.parts.values() for file in part.files)
    return (
        f"{run.study} needs your own copy of {source.title}, from {source.own_copy}. Put these "
        f"files in {mirror or 'a folder named by FIGUREGROUND_MIRROR'}:\n  {' '.join(paths)}"
    )


def _notice(missing: dict[Run, Sequence[File]]) -> str:
    fonts = [font for fonts in missing.values() for font in fonts]
    studies = ", ".join(dict.fromkeys(run.study for run in missing))
    return (
        f"{len(missing)} run(s) of {studies} need fonts that are not installed. "
        "On Debian or Ubuntu:\n"
        f"  sudo apt-get install {' '.join(sorted({str(font.debian) for font in fonts}))}\n"
        "Elsewhere, install these files, or put them in a folder named by FIGUREGROUND_FONTS:\n"
        f"  {' '.join(dict.fromkeys(font.name for font in fonts))}"
    )


def fetching(jobs: Sequence[Job]) -> Job:
    downloads = {job.folder: job for job in jobs if job.stage == "download"}
    parts = (
        catalogue()[j.settings["source"]].parts[j.settings["part"]] for j in downloads.values()
    )
    fonts = {file.path for part in parts for file in part.files if file.debian}
    pretrained = {name for job in jobs for name in job.modules if backbones.is_timm(name)}
    downloads |= {job.folder: job for job in jobs if job.stage in ("backbone", "proposer")}
    return Job("fetch", {}, {"fonts": sorted(fonts), "weights": sorted(pretrained)}, downloads)
