"""The jobs that make what a run trains on, is validated on and is scored on."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from figureground import registry
from figureground.data.sources import catalogue
from figureground.plan.job import Job
from figureground.plan.studies import BiasStudy, DomainStudy, Study, TemplateStudy
from figureground.settings import MethodSettings

#: The share of each class that a bias study holds out when it is scored on development data.
DEVELOPMENT_SHARE = 0.1

Span = tuple[float, float]


@dataclass(frozen=True)
class Run:
    study: str
    setting: str
    experiment: str
    seed: int


@dataclass(frozen=True)
class Data:
    train: Job
    #: The inputs of the evaluation: `test`, and perhaps `validation` or `templates`.
    scoring: dict[str, Job]
    #: Held-out training images with balanced contexts, for a method that asks.
    balanced: Job | None = None


def data_of(run: Run, study: Study, method: type[MethodSettings], validates: bool) -> Data:
    if isinstance(study, TemplateStudy):
        return _templates(study, method)
    if isinstance(study, DomainStudy):
        return _domains(run, study, validates)
    assert isinstance(study, BiasStudy)
    return _biased(run, study, method, validates)


def _templates(study: TemplateStudy, method: type[MethodSettings]) -> Data:
    drawings = _decoded(study.templates, "templates")
    settings = study.model_dump(include={"mask" if study.artwork == "sign" else "stroke_width"})
    templates = Job("render", {"source": study.templates}, settings, {"data": drawings})
    scoring = {"test": _decoded(study.data, study.scored_part), "templates": templates}
    return Data(_decoded(study.data, "train") if method.real else templates, scoring)


def _domains(run: Run, study: DomainStudy, validates: bool) -> Data:
    source = _decoded(study.data, "all", study.size)
    if study.cached:
        source = Job("freeze", {"source": study.data}, {"network": study.cached}, {"data": source})

    def part(name: str) -> Job:  # as in Qi et al., all seeds share one split
        return _dealt(run, 0, source, "domains", {"held_out": run.setting, "part": name})

    scoring = {"test": part(study.scored_on)}
    if validates:
        scoring["validation"] = part("validation" if study.scored_on == "test" else "choosing")
    return Data(part("train"), scoring)


def _biased(run: Run, study: BiasStudy, method: type[MethodSettings], validates: bool) -> Data:
    aligned, is_natural = study.settings[run.setting], study.context == "natural"

    def part(name: str, span: Span, setting: str = run.setting, seed: int = run.seed) -> Job:
        if is_natural:
            options = {"part": name, "span": span, "aligned": aligned, "seed": run.seed}
            return _dealt(
                run, run.seed, _decoded(study.data, "all", study.size), "natural", options
            )
        bias = {"context": study.context, "severity": study.severity, "seed": seed}
        bias |= {"reverse": True} if study.reverse else {}
        return Job(
            "split",
            {"study": run.study, "setting": setting, "seed": seed},
            {"span": span, "bias": bias | {"aligned": study.settings.get(setting)}},
            {"data": _decoded(study.data, name, study.size)},
            (registry.module_name("bias", study.context),),
        )

    end = 1 - DEVELOPMENT_SHARE if study.scored_on == "development" else 1
    scoring = {"test": part(study.scored_part, (end if end < 1 else 0, 1), study.scored_on, 0)}
    # Training, validation and balanced images never overlap.
    balanced = None
    if method.balanced_set:
        balanced = part("train", (end - study.validation, end), "balanced")
        end -= study.validation
    if validates:
        setting = "balanced" if study.balanced_validation else run.setting
        scoring["validation"] = part("train", (end - study.validation, end), setting)
        end -= study.validation
    return Data(part("train", (0, end)), scoring, balanced)


def _dealt(run: Run, seed: int, source: Job, dealer: str, options: dict[str, Any]) -> Job:
    return Job(
        "split",
        {"study": run.study, "setting": run.setting, "seed": seed},
        {"dealer": dealer, "options": options},
        {"data": source},
        (registry.module_name("bias", dealer),),
    )


@cache
def _decoded(name: str, part: str, size: int | None = None) -> Job:
    source = catalogue()[name]
    listed = source.parts[part]
    # Parts that are in the same files share their download.
    first = next(key for key, other in source.parts.items() if other.files == listed.files)
    fetched = {"source": name, "part": first}
    checksums = {file.name: file.checksum for file in listed.files}
    options = source.options | listed.options | ({"size": size} if size else {})
    return Job(
        "decode",
        {"source": name, "part": part},
        {
            "reader": source.reader,
            "options": options,
            "span": listed.span,
            "files": list(checksums),
        },
        {"download": Job("download", fetched, {**fetched, "files": checksums})},
        (registry.module_name("data.readers", source.reader),),
    )
