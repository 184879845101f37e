"""Gathers finished runs into one document, from which every table and figure is made.

Each run stands beside its paper's figure, from `results/reference/published.csv`.
"""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from figureground.data.benchmarks.sources import catalogue
from figureground.engine.declarations import settings_class
from figureground.engine.estimate import FITTED
from figureground.report.budgets import budget
from figureground.specs.studies import DEFAULT_SETTING, BiasStudy, Study, TemplateStudy
from figureground.studies.data import Run
from figureground.studies.experiments import Experiment
from figureground.studies.needs import needs_of
from figureground.studies.runs import Runs
from figureground.support import layout
from figureground.support.jobs import verified_record

Summary = dict[str, Any]
#: A published mean and its spread.
Published = tuple[float | None, float | None]

#: What a method that probes for the context is given: on pixels, and on a backbone's features.
PIXEL_PRIOR = "a prior: the context shows in the surround, colour or texture"
FEATURE_PRIOR = "a prior: the context is the surround"


@cache
def _published_rows() -> list[dict[str, str]]:
    with layout.PUBLISHED.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def published(study: Study, setting: str) -> dict[str, Published]:
    """Method -> mean and spread, for all that the study's paper reports in this setting."""
    if study.published is None:
        return {}
    if isinstance(study, BiasStudy):
        setting = f"{100 - float(setting):g}%"  # that file counts the conflicting images
    setting = study.published.names.get(setting, setting)
    wanted = study.published.dataset, setting.replace(DEFAULT_SETTING, "")
    papers = {study.published.study: ""} | {k: f" ({v})" for k, v in study.published.later.items()}
    return {
        row["method"] + papers[row["study"]]: (float(row["mean"]), float(row["std"] or 0) or None)
        for row in _published_rows()
        if row["study"] in papers and (row["dataset"], row["setting"]) == wanted
    }


def counterpart(study: Study, setting: str, experiment: str) -> Published:
    """The published figure of one of our experiments, where there is one."""
    figures = {method.lower(): figure for method, figure in published(study, setting).items()}
    name = study.published.names.get(experiment, experiment) if study.published else experiment
    return figures.get(name.lower(), (None, None))


def gather(runs: Runs, root: Path) -> Summary:
    """Every run under `root` that today's config, code and data would produce."""
    found = dict(runs.on_disk(root))
    records = {run: verified_record(root / job.folder) for run, job in found.items() if job}
    summary = summarise(runs, records)
    summary["outdated"] = [vars(run) for run, job in found.items() if not job]
    return summary


def summarise(runs: Runs, records: Mapping[Run, dict[str, Any]]) -> Summary:
    studies = dict.fromkeys(run.study for run in records)
    return {
        "preset": runs.preset.name if studies.keys() - runs.preset.theirs else "",
        "about": "" if runs.preset.theirs & studies.keys() else _about(runs, records),
        "selection": runs.config.selection,
        "studies": {name: _describe(runs, name, records) for name in studies},
        "runs": [
            _row(run, runs.experiment(run), record)
            | {"control": _control(runs, run)}
            | {"budget": budget(_training(record), record["upstream"])}
            for run, record in records.items()
        ],
    }


def _about(runs: Runs, finished: Iterable[Run]) -> str:
    """What the preset says of itself, and how many seeds have finished."""
    counts = Counter((run.study, run.setting, run.experiment) for run in finished).values()
    if not counts:
        return runs.preset.about
    fewest, most = min(counts), max(counts)
    if most == 1:
        seeds = "one seed"
    else:
        seeds = f"{most} seeds" if fewest == most else f"{fewest} to {most} seeds"
    return f"{runs.preset.about} Each figure is of {seeds}.".strip()


def _control(runs: Runs, run: Run) -> str:
    """The experiment that is ordinary training on the same backbone."""
    backbone = runs.experiment(run).backbone
    alike = (
        name
        for (study, setting, name), other in runs.cells.items()
        if (study, setting) == (run.study, run.setting) and other.backbone == backbone
        if other.recipes["train"].method == "erm"
    )
    return next(alike, "erm") if backbone else "erm"


def _sources(runs: Runs, name: str, finished: Iterable[Run]) -> dict[str, str]:
    """The sources of a study's data and templates, each with the words that introduce it."""
    study = runs.preset.studies[name]
    labels = {study.data: "Data"}
    for run in finished:
        scoped = runs.experiment(run).study
        if isinstance(scoped, TemplateStudy):
            is_usual = scoped.templates == getattr(study, "templates", None)
            label = "Templates" if is_usual else f"Templates of {run.experiment}"
            labels.setdefault(scoped.templates, label)
    return labels


def _data_notes(sources: Mapping[str, str], records: Iterable[dict[str, Any]]) -> list[str]:
    """Sentences on where a study's images came from, and on what is wrong with them."""
    data, *templates = (f"{label}: {catalogue()[key].title}." for key, label in sources.items())
    notes = [data]
    results = [[job["results"] for job in record["upstream"].values()] for record in records]
    if unreadable := max(sum(each.get("unreadable", 0) for each in jobs) for jobs in results):
        notes.append(f"{unreadable:,} of those cannot be read, and are left out.")
    if any(each.get("repacked") for jobs in results for each in jobs):
        notes.append("It was read from a repacked copy, not from the original archive.")
    return notes + templates


def _caveats(runs: Runs, name: str, beside_own_studies: bool) -> list[str]:
    study, caveats = runs.preset.studies[name], []
    if beside_own_studies and name not in runs.preset.theirs:
        caveats.append(runs.preset.about)  # which then cannot head the whole report
    if (copies := getattr(study, "copies", 1)) > 1:
        caveats.append(f"Each training image is taken {copies} times, in a context drawn anew.")
    caveats.append(runs.preset.changes.get(name, ""))
    if search := getattr(study, "search", None):
        is_validated = study.validates(runs.config.selection)
        judge = "validation images" if is_validated else "held-out rare contexts"
        caveats.append(f"Each run is the best of {search.trials} trials on {judge}.")
    if study.scored_on == "development":
        caveats.append("Scored on development images, not on the test set.")
    return caveats


def _describe(runs: Runs, name: str, every: Mapping[Run, dict[str, Any]]) -> dict[str, Any]:
    """All that the summary holds of one study, apart from its runs' rows."""
    study = runs.preset.studies[name]
    records = {run: record for run, record in every.items() if run.study == name}
    sources = _sources(runs, name, records)
    notes = _data_notes(sources, records.values())
    caveats = _caveats(runs, name, any(run.study in runs.preset.theirs for run in every))

    def noted(own: str = "") -> str:
        size = getattr(study, "size", None)  # a grid with its own note may have another
        general = f"{study.note} Images have {size} pixels a side.".strip() if size else study.note
        return " ".join(filter(None, [*notes, own or general, *caveats]))

    def results(key: str) -> list[dict[str, Any]]:
        """What each run that has `key` recorded under it, with the run's names."""
        return [vars(run) | r["results"][key] for run, r in records.items() if key in r["results"]]

    credited = [source for key in sources if (source := catalogue()[key]).credit]
    return {
        "kind": study.kind,
        "title": study.title,
        "about": study.about,
        "note": noted(),
        "citation": study.published.citation if study.published else None,
        "prior_work_note": study.published.note if study.published else "",
        "oracle_holdout": study.oracle_holdout,
        "credits": [f"{source.title}: {source.credit}" for source in credited],
        "experiments": {run.experiment: runs.experiment(run).about for run in records},
        "selection": study.rule(runs.config.selection),
        "grids": [
            {"name": key, **grid.model_dump(), "note": noted(grid.note)}
            for key, grid in getattr(study, "tables", {}).items()
        ],
        "diagnostics": results("diagnostics"),
        "auditions": results("audition"),
        # Where cues are removed, the fallback's choice is only one candidate.
        "fallbacks": results("fallback") if study.kind != "sets" else [],
        "search": [
            vars(run) | trial | {"chosen": trial["trial"] == record["results"].get("trial")}
            for run, record in records.items()
            for trial in record["results"].get("trials", ())
        ],
        "prior_work": [
            {"setting": setting, "method": method, "accuracy": mean}
            for setting in dict.fromkeys(run.setting for run in records)
            for method, (mean, _) in published(study, setting).items()
            if study.kind == "template" and method.lower() not in study.experiments
        ],
        "theory": results("theory"),
        "auc": results("ranking") if study.kind == "sets" else [],
        "scenes": results("scenes"),
        "rejection": results("rejection"),
        "attack": [
            vars(run) | point | {"images": attack["images"]}
            for run, record in records.items()
            if (attack := record["results"].get("attack"))
            for point in attack["curve"]
        ],
    }


def _given(experiment: Experiment, rule: str) -> str:
    """What an experiment had beyond class labels, in words."""
    study, recipe = experiment.study, experiment.recipes["train"]
    kind, given = settings_class(recipe.method), []
    if isinstance(study, TemplateStudy) and not kind.real and recipe.options.get("pictures", True):
        given.append(catalogue()[study.templates].drawings)
    if count := recipe.options.get("photos"):
        given.append(f"{count} real photos a class" if count > 1 else "1 real photo a class")
    if recipe.options.get("names") == "own":
        given.append("the classes' names")
    if kind.labels:
        given.append(f"{str(study.labels).removesuffix('s')} labels")
    is_balanced = isinstance(study, BiasStudy) and study.balanced_validation
    if rule == "worst-group" and study.labels:
        given.append(f"validation images with {study.labels.removesuffix('s')} labels")
    elif kind.balanced_set or (is_balanced and study.validates(rule)):
        given.append("held-out images with balanced contexts")
    if experiment.needs_timm or experiment.backbone:
        given.append("pretrained weights")
    is_probed = "probe" in needs_of(recipe.method) or rule == "rare-contexts"
    if not experiment.backbone:  # features cannot be cropped, so the method's own prior is void
        given.append(kind.given)
    if getattr(study, "ignore", ()):
        given.append("the user's word that the first cue is a shortcut")
    if is_probed and not getattr(study, "remove_cues", False):
        given.append(FEATURE_PRIOR if experiment.backbone else PIXEL_PRIOR)
    return "; ".join(filter(None, given)) or "nothing"


def _training(record: dict[str, Any]) -> dict[str, Any]:
    """The training job that an evaluation scored."""
    return record["upstream"][record["job"]["inputs"][record["results"].get("trial", "train")]]


def _row(run: Run, experiment: Experiment, record: dict[str, Any]) -> dict[str, Any]:
    """One run's row of runs.csv."""
    job, results, study = record["job"], record["results"], experiment.study
    train = _training(record)
    method, machine = train["settings"]["method"], train["provenance"]
    fitted = [up["provenance"] for up in record["upstream"].values() if up["stage"] in FITTED]
    mean, spread = counterpart(study, run.setting, run.experiment)
    kinds = ("", "oracle_", "aligned_", "conflicting_", "worst_group_", "validation_")
    return {
        **vars(run),
        "selection": job["settings"]["selection"],
        **{f"{kind}accuracy": results.get(f"{kind}accuracy") for kind in kinds},
        "last_accuracy": results.get("snapshots", [{}])[-1].get("accuracy"),
        "diverged": "diverged" in results,
        "published": mean,
        "published_spread": spread,
        "step": results.get("step"),
        "oracle_step": results.get("oracle_step"),
        "method": method,
        "backbone": experiment.backbone,
        "given": _given(experiment, job["settings"]["selection"]),
        "data": catalogue()[study.data].title,
        "scored_on": study.scored_on,
        "episodes": train["settings"].get("episodes", {}).get("count", 0),
        "test_images": results.get("test_images"),
        "device": machine.get("gpu", machine.get("device", "none")),
        "seconds": round(sum(cost["seconds"] for cost in fitted), 1),
        "cpu_seconds": round(sum(cost["cpu_seconds"] for cost in fitted), 1),
        "peak_memory_mb": max(cost["peak_memory_mb"] for cost in fitted),
        "commit": machine["commit"],
        "folder": job["folder"],
    }
