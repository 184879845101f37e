"""Runs `learn`, `audit` or `debias`: writes its config, starts Snakemake, relays its messages."""

import logging
from pathlib import Path
from typing import Any

import yaml
from joblib import cpu_count

from figureground.data.layouts.names import WORK
from figureground.engine import delivery, launch
from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.specs.validation import validate
from figureground.studies.options import Debias, own_study
from figureground.support import files, layout, locks

log = logging.getLogger("figureground")

#: What the jobs of a command import, besides its page.
USUAL_MODULES = ("stages.train", "stages.evaluate")
HEADER = "# Written by `figureground {}`, and written again by every run. Edit a copy.\n"


def run_study(command: str, output: Path, options: dict[str, Any]) -> None:
    """Run a command into `output`. `options` are its study's keys, and `cores` and `device`."""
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
    for key in ("backbone", "namer", "method"):  # a name, or a path
        place = Path(values.get(key, "")).expanduser()
        if key in values and (place.suffix == ".py" if key == "method" else place.is_dir()):
            values[key] = str(place.absolute())
    side_by_side = 2 if isinstance(study, Debias) else 1  # it trains two models at once
    threads = max(1, cores // side_by_side)
    config = {"own": {command: values}, "device": device, "threads": threads}
    validate(Config, config)

    work = output / WORK
    delivery.claim(output, command)
    lock = locks.claim(work)
    try:
        text = yaml.safe_dump(config, allow_unicode=True, sort_keys=False)
        files.write_text(work / "config.yaml", HEADER.format(command) + text)
        arguments = ["--snakefile", str(layout.SNAKEFILE), "--cores", str(cores)]
        modules = [f"figureground.{name}" for name in (*USUAL_MODULES, f"report.{command}")]
        expected = (threads, modules) if cores > 1 else None
        launch.snakemake(arguments, work, work / "snakemake.log", command, _show, expected)
    finally:
        lock.release()


def _show(message: launch.Message) -> None:
    if message["level"] != "plan":
        level = logging.WARNING if message["level"] == "warning" else logging.INFO
        log.log(level, "%s", message["text"])
