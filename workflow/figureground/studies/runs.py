"""Which runs a config asks for, and which are already finished."""

import re
from collections.abc import Iterator
from pathlib import Path

from figureground.data.benchmarks import sources
from figureground.engine.job import Job, in_precision
from figureground.errors import FiguregroundError
from figureground.specs.config import Config
from figureground.specs.studies import DEFAULT_SETTING
from figureground.specs.validation import require
from figureground.studies import cues, graph
from figureground.studies.benchmarks import data_of
from figureground.studies.checks import check_labels
from figureground.studies.data import Run
from figureground.studies.experiments import Experiment, resolve
from figureground.studies.options import is_compared
from figureground.studies.photo_studies import Comparison
from figureground.studies.presets import load_preset
from figureground.support import registry
from figureground.support.jobs import RECORD


class Runs:
    """Every run that a config defines, for any seed. Building it validates the whole config."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.own = {
            name: Comparison(name, values, Path(config.results))
            for name, values in (config.own or {}).items()
            if is_compared(values)
        }
        own = {f"own/{name}": each.source for name, each in self.own.items()}
        sources.declare(config.sources or {}, config.mirror_folder, own)
        self.preset = load_preset(config, {name: each.values() for name, each in self.own.items()})
        #: (study, setting, experiment) -> what it trains, in the preset's order.
        self.cells = {
            (name, setting, experiment): resolved
            for name, study in self.preset.studies.items()
            for setting in study.all_settings
            for experiment, resolved in resolve(study, setting, self.preset.keys[name]).items()
        }

    def job(self, run: Run) -> Job:
        source = cues.source(self.own[run.study].folder) if run.study in self.own else data_of
        with in_precision(self.config.precision):
            return graph.evaluation(run, self.experiment(run), self.config.selection, source)

    def experiment(self, run: Run) -> Experiment:
        return self.cells[run.study, run.setting, run.experiment]

    def requested(self) -> list[Run]:
        """The preset's runs, narrowed by `studies`, `settings`, `experiments` and `seeds`."""
        config, cells = self.config, list(self.cells)
        axes = {"studies": "study", "settings": "setting", "experiments": "experiment"}
        named = [
            (n, key, name) for n, key in enumerate(axes) for name in getattr(config, key) or ()
        ]
        for axis, key, name in named:
            require(name, dict.fromkeys(cell[axis] for cell in cells), key, axes[key])
        self._check_pairings()
        chosen = [cell for cell in cells if self._is_chosen(*cell)]
        for axis, key, name in named:
            if not any(cell[axis] == name for cell in chosen):
                raise FiguregroundError(
                    f"{key}: '{name}' has no run within the other choices of studies, "
                    "settings and experiments. Widen those, or leave it out."
                )
        return [
            Run(*cell, seed)
            for cell in chosen
            for seed in dict.fromkeys(
                config.seeds or self.cells[cell].study.seeds or self.preset.seeds
            )
        ]

    def _check_pairings(self) -> None:
        """Raise if a method under `experiments` needs labels that a named study lacks."""
        studies = {name: self.preset.studies[name] for name in self.config.studies or ()}
        defined = {name for study in studies.values() for name in study.experiments}
        for name in set(self.config.experiments or ()) - defined:
            if studies and name in registry.names("methods"):
                for study in studies.values():
                    check_labels(study, name, "experiments")

    def _is_chosen(self, study: str, setting: str, experiment: str) -> bool:
        config = self.config
        if config.experiments:
            is_wanted = experiment in config.experiments
        else:
            is_wanted = self._is_usual(study, setting, experiment)
        # A study without settings stays beside `settings=95` if it was asked for in another way.
        exempt = setting == DEFAULT_SETTING and bool(config.studies or config.experiments)
        return (
            study in (config.studies or [study])
            and is_wanted
            and (exempt or setting in (config.settings or [setting]))
        )

    def _is_usual(self, study: str, setting: str, experiment: str) -> bool:
        """Whether an experiment runs where `experiments` names none."""
        overrides = (self.config.overrides or {}).get(study) or {}
        if experiment in (overrides.get("experiments") or {}):
            return True
        if only := self.preset.studies[study].only:
            return experiment in only
        return not self.cells[study, setting, experiment].optional

    def on_disk(self, root: Path) -> Iterator[tuple[Run, Job | None]]:
        """Each run that was ever finished under `root`, in the preset's order.

        Its job is None if no result matches today's settings, code and data.
        """
        for cell in self.cells:
            found = root.joinpath("runs", *cell).glob(f"seed*/evaluation-*/{RECORD}")
            matches = (re.fullmatch(r"seed(\d+)-\w+", path.parts[-3]) for path in found)
            for seed in sorted({int(match[1]) for match in matches if match}):
                job = self.job(Run(*cell, seed))
                yield Run(*cell, seed), job if (root / job.folder / RECORD).is_file() else None
