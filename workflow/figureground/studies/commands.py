"""Runs `learn`, `audit` or `debias`: writes its config, starts Snakemake, and plans its jobs."""

import logging
import time
from pathlib import Path
from typing import Any

import yaml
from joblib import cpu_count

from figureground.data.layouts.names import WORK
from figureground.engine import delivery, launch
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.specs.validation import validate
from figureground.studies.drawing_studies import learn
from figureground.studies.folders import Workspace
from figureground.studies.options import Audit, Debias, Learn, Training, own_study
from figureground.studies.photo_studies import audit, debias
from figureground.support import files, layout, locks
from figureground.support.jobs import RECORD

log = logging.getLogger("figureground")

HEADER = "# Written by `figureground {}`, and written again by every run. Edit a copy.\n"


def run_study(command: str, output: Path, options: dict[str, Any]) -> None:
    """`options` are the study's keys, and `cores` and `device`."""
    cores, device = options.pop("cores", None) or cpu_count(), options.pop("device", "auto")
    if isinstance(cores, bool) or not isinstance(cores, int) or cores < 1:
        raise FiguregroundError(f"cores: should be a whole number from 1 (got {cores!r}).")
    study = own_study({"command": command, "output": output, **options}, "")
    values = study.model_dump(mode="json", exclude_defaults=True)
    for key, value in vars(study).items():
        if isinstance(value, Path):
            if key != "output" and not value.exists():
                raise FiguregroundError(f"{value} does not exist. Check the path.")
            values[key] = str(value.absolute())  # Snakemake runs elsewhere
    for key in ("backbone", "method"):  # a name, or a path
        place = Path(values.get(key, "")).expanduser()
        if key in values and (place.is_dir() if key == "backbone" else place.suffix == ".py"):
            values[key] = str(place.absolute())
    side_by_side = 2 if isinstance(study, Debias) else 1  # it trains two models at once
    config = {"own": {command: values}, "device": device, "threads": max(1, cores // side_by_side)}
    validate(Config, config)

    work = output / WORK
    delivery.claim(output, command)
    lock = locks.claim(work)
    try:
        text = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
        files.write_text(work / "config.yaml", HEADER.format(command) + text)
        arguments = ["--snakefile", str(layout.SNAKEFILE), "--cores", str(cores)]
        launch.snakemake(arguments, work, work / "snakemake.log", command, _show)
    finally:
        lock.release()


def _show(message: launch.Message) -> None:
    if message["level"] != "plan":
        level = logging.WARNING if message["level"] == "warning" else logging.INFO
        log.log(level, "%s", message["text"])


def targets(name: str, options: Learn | Audit | Debias, root: Path, where: str) -> list[Job]:
    """The command's pages. Each hands its files over when it runs.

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
