"""Plans the jobs of one run, from its data to its evaluation, for every study and command."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.specs.settings import REMOVAL
from figureground.specs.studies import CueStudy, RealStudy, Study, TemplateStudy
from figureground.studies.data import Data, Removing, Run, Source, as_inputs, listed
from figureground.studies.experiments import Experiment
from figureground.studies.needs import CHOOSING, network_sources, own_needs
from figureground.studies.recipes import Recipe
from figureground.support import registry


def evaluation(run: Run, experiment: Experiment, selection: str, source: Source) -> Job:
    """The job that scores `run`. Its training and selection jobs are given no test data."""
    study = experiment.study
    data = source(run, experiment, study.validates(selection) or study.calibrate)
    if study.rule(selection) == "rare-contexts":  # its folds hold out no mirrored copies
        data = replace(data, more=())
    settings: dict[str, Any] = {
        "selection": study.rule(selection),
        "oracle_holdout": study.oracle_holdout,
    }
    trials = {"train": training(run, experiment, data)}
    for number, (change, recipes) in enumerate(experiment.trials, 1):
        trials[f"trial{number}"] = training(run, replace(experiment, recipes=recipes), data)
        settings.setdefault("trials", {})[f"trial{number}"] = change

    inputs = trials | data.encoder | data.scoring | _selection(run, study, selection, trials, data)
    for name, job in trials.items():
        inputs |= {f"{name}-{key}": job.inputs[key] for key in CHOOSING if key in job.inputs}
    if study.calibrate:
        is_trained = isinstance(study, TemplateStudy) and study.train_on_photos
        settings["calibration"] = {"reject": study.reject, "trained_on_test": is_trained}
        if isinstance(study, TemplateStudy):  # with fewer classes, some test images have none
            settings["calibration"]["held_out"] = study.known < 1
        inputs |= {key: job for key, job in data.given.items() if is_trained and key == "captions"}
        inputs |= {"validation": data.validation} if data.validation else {}
    if study.standalone:
        settings["standalone"] = True
    if data.everything:
        last = replace(experiment, control=None)
        inputs["refit"] = training(replace(run, experiment="refit"), last, data, data.everything)

    wanted = list(analyses(run, experiment))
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
    return study.analyses if is_chosen and experiment.method.reweights else ()


def training(run: Run, experiment: Experiment, data: Data, stores: Sequence[Job] = ()) -> Job:
    """The job that trains the run's classifier on `stores`, by default on its training images."""
    study, recipe = experiment.study, experiment.recipes["train"]
    stores = stores or (data.train, *data.more)
    fitted = as_inputs(*(_of_classes(run, study, store) for store in stores))
    inputs = fitted | data.given | recipe.needs(fitted, data.probe(run, fitted))
    modules = recipe.modules
    if data.encoder:
        # Mirrored copies and a refit follow the one choice that a report can explain.
        plain = {"data": data.train}
        chosen = recipe.needs(plain, data.probe(run, plain))
        inputs |= {key: chosen[key] for key in CHOOSING if key in chosen}
        if data.removing:
            inputs["removal"] = _removal(
                experiment, data.removing, data.encoder["backbone"], plain | chosen
            )
            modules += (
                registry.source("methods", REMOVAL),
                *network_sources(settings_class(REMOVAL)().model_dump()),
            )
    if data.balanced:
        inputs["balanced"] = _of_classes(run, study, data.balanced)
    if experiment.control and inputs.keys() & CHOOSING:
        name, control = experiment.control
        if control.recipes["train"].options.items() <= recipe.options.items():
            plain_data = replace(data, removing=None)
            inputs["control"] = training(replace(run, experiment=name), control, plain_data)

    # Before its last step, a method that refits on balanced images is only ERM.
    settings: dict[str, Any] = {"snapshots": 1 if data.balanced else study.snapshots}
    settings |= {"labels": study.labels} if experiment.method.labels else {}
    inputs |= _preparations(run, experiment, fitted, data.after)
    settings |= _fitting(run, study, recipe) | _episodes(run, study)
    return Job("train", dict(vars(run)), settings, inputs, modules, after=data.after)


def _removal(
    experiment: Experiment, removing: Removing, backbone: Job, inputs: dict[str, Job]
) -> Job:
    """The job that decides whether removing cues beats the method, given the training's inputs."""
    study, recipe, probe = experiment.study, experiment.recipes["train"], inputs["probe"]
    assert isinstance(study, CueStudy)
    settings = {"method": recipe.method, "options": recipe.options, "seed": probe.settings["seed"]}
    settings["ignore"] = study.ignore
    inputs = inputs | removing.inputs | {"backbone": backbone}
    return Job(
        "removal",
        probe.names,
        settings,
        inputs,
        (*recipe.modules, *backbone.modules),
        removing.places,
    )


def _fitting(run: Run, study: Study, recipe: Recipe) -> dict[str, Any]:
    settings = {"method": recipe.method, "options": recipe.options, "seed": run.seed}
    return settings | ({"may_diverge": True} if study.may_diverge else {})


def _preparations(
    run: Run, experiment: Experiment, stores: dict[str, Job], after: tuple[Job, ...]
) -> dict[str, Job]:
    """The jobs that a method needs first: earlier trainings, and its own functions.

    They carry no experiment's name, so experiments that agree on one share it.
    """
    jobs: dict[str, Job] = {}
    for stage, recipe in experiment.recipes.items():
        if stage != "train":
            settings = _fitting(run, experiment.study, recipe)
            inputs = stores | jobs
            jobs[stage] = Job(stage, run.shared, settings, inputs, recipe.modules, after=after)
    recipe = experiment.recipes["train"]
    for need in own_needs(recipe.method):
        jobs[f"need {need.function}"] = need.job(run.shared, recipe.options, stores, after)
    return jobs


def _of_classes(run: Run, study: Study, store: Job) -> Job:
    """The rows of `store` that show the classes which the study learns."""
    if not (isinstance(study, RealStudy) and study.classes):
        return store
    return listed(run, 0, store, "classes", {"classes": study.classes})


def _selection(
    run: Run, study: Study, asked: str, trials: Mapping[str, Job], data: Data
) -> dict[str, Job]:
    """The job that picks a trial and a checkpoint, unless the trainings' records suffice."""
    rule, held = study.rule(asked), {}
    has_choice = len(trials) > 1 or trials["train"].settings["snapshots"] > 1
    probed = {"data": data.train, "probe": data.probe(run, {"data": data.train})}
    if data.validation and study.validates(asked):
        held = {"validation": data.validation}
    if rule == "rare-validation":
        held = held | probed if has_choice else {}
    if rule == "rare-contexts" and has_choice:
        held = dict(probed)
        for (name, job), fold in product(trials.items(), range(2)):
            settings, inputs = job.settings | {"fold": fold}, job.inputs | {"probe": held["probe"]}
            held[f"{name}-fold{fold}"] = replace(job, settings=settings, inputs=inputs)
    if not held:
        return {}
    settings = {"rule": rule, "trials": list(trials)}
    return {"select": Job("select", run.shared, settings, {**trials, **held})}


def _episodes(run: Run, study: Study) -> dict[str, Any]:
    if not isinstance(study, TemplateStudy):
        return {}
    if not study.ways:
        return {"known": study.known} if study.known < 1 else {}
    classes = {"groups": study.development, "inside": study.scored_on == "development"}
    return {"episodes": {"ways": study.settings[run.setting], "count": study.episodes, **classes}}
