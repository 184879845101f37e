"""The jobs behind one run, from its data to its evaluation."""

from dataclasses import replace
from itertools import product
from typing import Any

from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.specs.studies import RealStudy, Study, TemplateStudy
from figureground.studies.datasets import Data, DataSource, Run, data_of, products
from figureground.studies.experiments import Experiment
from figureground.studies.needs import CHOOSING
from figureground.studies.recipes import Recipe
from figureground.studies.training import training
from figureground.support import extras, registry

__all__ = ["Run", "analyses", "evaluation", "without_extras"]

#: The analyses that need the `saliency` extra.
SALIENCY = ("saliency", "attention")
#: The most images that a probe is grown on.
FOREST = 6000


def evaluation(
    run: Run, experiment: Experiment, selection: str, source: DataSource = data_of
) -> Job:
    """The last job of `run`. Only it has test data among its inputs."""
    study, kind = experiment.study, settings_class(experiment.recipes["train"].method)
    if isinstance(study, TemplateStudy) and "composites" in kind.needs:
        data = products(run, study, experiment.recipes["train"].options)
    else:
        data = source(run, study, kind, study.validates(selection))
    rule = study.rule(selection)
    settings: dict[str, Any] = {"selection": rule, "oracle_holdout": study.oracle_holdout}
    trials = {"train": _training(run, study, experiment.recipes, data)}
    for number, (change, recipes) in enumerate(experiment.trials, 1):
        trials[f"trial{number}"] = _training(run, study, recipes, data)
        settings.setdefault("trials", {})[f"trial{number}"] = change
    inputs = trials | data.frozen | {k: v for k, v in data.scoring.items() if k != "validation"}
    for name, job in trials.items():
        inputs |= {f"{name}-{key}": job.inputs[key] for key in CHOOSING if key in job.inputs}
    inputs |= _selection(run, rule, trials, data)
    wanted = [name for name in analyses(run, experiment) if name not in without_extras()]
    # Diagnosing rebuilds the method, from all that it was trained on.
    diagnoses = bool(wanted) and isinstance(study, RealStudy)
    return Job(
        "evaluate",
        {**vars(run), "run": trials["train"].fingerprint},
        settings | {"analyses": wanted},
        inputs,
        tuple(registry.source("analyses", name) for name in wanted),
        after=tuple(job for t in trials.values() for job in t.inputs.values() if diagnoses),
    )


def analyses(run: Run, experiment: Experiment) -> tuple[str, ...]:
    study = experiment.study
    if isinstance(study, TemplateStudy):
        return study.analyses
    assert isinstance(study, RealStudy)
    is_chosen = study.analysed is None or run.setting in study.analysed
    reweights = settings_class(experiment.recipes["train"].method).reweights
    return study.analyses if is_chosen and reweights else ()


def without_extras() -> tuple[str, ...]:
    """The analyses that cannot be made here."""
    return () if extras.installed("saliency") else SALIENCY


def _training(run: Run, study: Study, recipes: dict[str, Recipe], data: Data) -> Job:
    recipe = recipes["train"]
    # Before its last step, a method that refits on balanced images is only ERM.
    settings = {"snapshots": 1 if data.balanced else study.snapshots, "may_diverge": True}
    labels = {"labels": study.labels} if settings_class(recipe.method).labels else {}
    inputs = {"data": data.train} | ({"balanced": data.balanced} if data.balanced else {})
    inputs |= recipe.needs(data.train, _probe(run, data))
    return training(dict(vars(run)), recipes, inputs, settings | labels | _episodes(run, study))


def _shared_names(run: Run) -> dict[str, Any]:
    return {"study": run.study, "setting": run.setting, "seed": run.seed}


def _probe(run: Run, data: Data) -> Job:
    settings = {"forest": FOREST, "backbone": None, "seed": run.seed}
    return data.probe or Job("probe", _shared_names(run), settings, {"data": data.train})


def _selection(run: Run, rule: str, trials: dict[str, Job], data: Data) -> dict[str, Job]:
    """A job to select, if that takes more than the trainings' records."""
    held = {key: job for key, job in data.scoring.items() if key == "validation"}
    if rule == "rare-contexts" and (len(trials) > 1 or trials["train"].settings["snapshots"] > 1):
        held = {"data": data.train, "probe": (probe := _probe(run, data))}
        for (name, job), fold in product(trials.items(), range(2)):
            settings, inputs = job.settings | {"fold": fold}, job.inputs | {"probe": probe}
            held[f"{name}-fold{fold}"] = replace(job, settings=settings, inputs=inputs)
    settings = {"rule": rule, "trials": list(trials)}
    return {"select": Job("select", _shared_names(run), settings, trials | held)} if held else {}


def _episodes(run: Run, study: Study) -> dict[str, Any]:
    if not isinstance(study, TemplateStudy):
        return {}
    if not study.ways:
        return {"known": study.known} if study.known < 1 else {}
    classes = {"groups": study.development, "inside": study.scored_on == "development"}
    return {"episodes": {"ways": study.settings[run.setting], "count": study.episodes, **classes}}
