"""The jobs behind one run, from its downloads to its evaluation."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from figureground import extras, registry
from figureground.data.sources import catalogue
from figureground.plan.experiments import Experiment
from figureground.plan.job import Job
from figureground.plan.method_settings import settings_class
from figureground.plan.presets import BiasStudy, Study, TemplateStudy

#: The share of each class that a bias study holds out when it is scored on development data.
DEVELOPMENT_SHARE = 0.1


@dataclass(frozen=True)
class Run:
    study: str
    setting: str
    experiment: str
    seed: int


def evaluation(run: Run, experiment: Experiment, selection: str) -> Job:
    """The last job of `run`. Only it has test data among its inputs."""
    study = experiment.study
    data, test = _data(run, study)
    templates = data
    if settings_class(experiment.recipes["train"].method).real:
        data = _decoded(study.data, "train")
    earlier: dict[str, Job] = {}
    for stage, recipe in experiment.recipes.items():
        names: dict[str, Any] = dict(vars(run))
        settings: dict[str, Any] = {
            "method": recipe.method,
            "options": recipe.options,
            "seed": run.seed,
        }
        if stage == "train":
            settings["snapshots"] = study.snapshots
            settings |= _episodes(run, study)
        else:  # experiments that agree on this stage share it
            del names["experiment"]
        job = Job(stage, names, settings, {"data": data, **earlier}, recipe.modules)
        earlier = {stage: job}
    train = earlier["train"]
    analyses = list(study.analyses) if isinstance(study, TemplateStudy) else []
    analyses = [name for name in analyses if name != "saliency" or extras.installed(name)]
    return Job(
        "evaluate",
        {**vars(run), "run": train.fingerprint},
        {"selection": selection, "oracle_holdout": study.oracle_holdout, "analyses": analyses},
        {"train": train, "test": test}
        | ({"templates": templates} if isinstance(study, TemplateStudy) else {}),
        tuple(registry.module_name("analysis", name) for name in analyses),
    )


def _episodes(run: Run, study: Study) -> dict[str, Any]:
    if not isinstance(study, TemplateStudy) or not study.ways:
        return {}
    classes = {"groups": study.development, "inside": study.scored_on == "development"}
    return {"episodes": {"ways": study.settings[run.setting], "count": study.episodes, **classes}}


def _data(run: Run, study: Study) -> tuple[Job, Job]:
    """What the run trains on, and what it is scored on."""
    developing = study.scored_on == "development"
    scored = _decoded(study.data, study.scored_part)
    if isinstance(study, TemplateStudy):
        drawings = _decoded(study.templates, "templates")
        settings = study.model_dump(include={"mask" if study.artwork == "sign" else "stroke_width"})
        return Job("render", {"source": study.templates}, settings, {"data": drawings}), scored

    assert isinstance(study, BiasStudy)

    def split(setting: str, seed: int, source: Job, span: tuple[float, float]) -> Job:
        bias = {"context": study.context, "severity": study.severity, "seed": seed}
        return Job(
            "split",
            {"study": run.study, "setting": setting, "seed": seed},
            {"span": span, "bias": bias | {"aligned": study.settings.get(setting)}},
            {"data": source},
            (registry.module_name("bias", study.context),),
        )

    cut = 1 - DEVELOPMENT_SHARE if developing else 1
    return (
        split(run.setting, run.seed, _decoded(study.data, "train"), (0, cut)),
        split(study.scored_on, 0, scored, (cut if developing else 0, 1)),
    )


@cache
def _decoded(name: str, part: str) -> Job:
    source = catalogue()[name]
    listed = source.parts[part]
    names = {"source": name, "part": part}
    checksums = {file.name: file.checksum for file in listed.files}
    reading = {"reader": source.reader, "options": source.options, "span": listed.span}
    return Job(
        "decode",
        names,
        {**reading, "files": list(checksums)},
        {"download": Job("download", names, {**names, "files": checksums})},
        (registry.module_name("data.readers", source.reader),),
    )
