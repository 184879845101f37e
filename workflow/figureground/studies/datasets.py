"""The jobs that make what a run trains on, is validated on and is scored on."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from figureground.data.benchmarks.sources import Source, catalogue, shipped
from figureground.engine.job import Job
from figureground.specs import backbones
from figureground.specs.settings import MethodSettings
from figureground.specs.studies import BiasStudy, DomainStudy, RealStudy, Study, TemplateStudy
from figureground.studies.needs import Passed, backbone_job
from figureground.studies.products import Products
from figureground.support import registry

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
    #: Where the stores hold cached features, what a model needs to read a photograph.
    frozen: dict[str, Job] = field(default_factory=dict)
    #: Where the usual one would not do, as several images may show one item.
    probe: Job | None = None


DataSource = Callable[[Run, Study, type[MethodSettings], bool], Data]


def data_of(run: Run, study: Study, method: type[MethodSettings], validates: bool) -> Data:
    if isinstance(study, TemplateStudy):
        return _templates(study, method)
    if isinstance(study, DomainStudy):
        data = _domains(run, study, method, validates)
    else:
        assert isinstance(study, BiasStudy)
        data = (_labelled if study.context == "labelled" else _biased)(
            run, study, method, validates
        )
    return _pooled(data, study) if study.backbone else data


def _pooled(data: Data, study: RealStudy) -> Data:
    """The same splits, as rows of the source that are pooled under the training images' masks."""
    assert study.backbone
    passed = Passed(_photos(study), backbone_job(study.backbone), study.shards)

    def pool(split: Job, masks: Job | None = None) -> Job:
        return passed.pooled(split.names, split, masks)

    train = pool(data.train)
    scoring = {name: pool(split, train) for name, split in data.scoring.items()}
    balanced = pool(data.balanced, train) if data.balanced else None
    return Data(train, scoring, balanced, {"backbone": passed.backbone, "features": train})


def _photos(study: RealStudy) -> Job:
    if not study.backbone:
        return _decoded(study.data, "all", study.size)
    whole = _decoded(study.data, "all", study.size or backbones.SIDE)
    options = {key: value for key, value in whole.settings["options"].items() if key != "centre"}
    return replace(whole, settings=whole.settings | {"options": options})


def _templates(study: TemplateStudy, method: type[MethodSettings]) -> Data:
    drawings = _decoded(study.templates, "templates")
    settings = study.model_dump(include={"mask" if study.artwork == "sign" else "stroke_width"})
    templates = Job("render", {"source": study.templates}, settings, {"data": drawings})
    scoring = {"test": _decoded(study.data, study.scored_part), "templates": templates}
    return Data(_decoded(study.data, "train") if method.real else templates, scoring)


def products(run: Run, study: TemplateStudy, options: dict[str, Any]) -> Data:
    """`options` are the method's, which say what composites and real photos it gets."""
    assert study.backbone
    names = {"study": run.study, "setting": run.setting, "seed": run.seed}
    jobs, size = Products(names, backbone_job(study.backbone), study.shards), options["size"]
    pictures = {"data": _decoded(study.templates, "templates")}
    templates = Job("render", {"source": study.templates}, {"product": True}, pictures)
    parts = {"pictures": jobs.composed({"data": templates}, options)} if options["pictures"] else {}
    if count := options["photos"]:
        drawn = {"count": count, "seed": run.seed}
        shots = _listed(run, run.seed, _decoded(study.data, "train", size), "shots", drawn)
        parts["photos"] = jobs.described(shots)
    test, train = jobs.described(_decoded(study.data, study.scored_part, size)), jobs.joined(parts)
    frozen = {"backbone": jobs.backbone, "features": next(iter(parts.values()))}
    return Data(train, {"test": test, "templates": templates}, frozen=frozen)


def _domains(run: Run, study: DomainStudy, method: type[MethodSettings], validates: bool) -> Data:
    source, frozen = _photos(study), {}
    if name := study.cached:
        names, backbone = {"study": study.data, "setting": "all", "seed": 0}, backbone_job(name)
        inputs = {"data": source, "backbone": backbone}
        source = Job("features", names, {"pooling": "pooled"}, inputs, backbone.modules)
        frozen = {"backbone": backbone, "features": source}

    def part(name: str) -> Job:  # as in Qi et al., all seeds share one split
        return _listed(run, 0, source, "domains", {"held_out": run.setting, "part": name})

    scoring = {"test": part(study.scored_on)}
    held = part("validation" if study.scored_on == "test" else "choosing")
    if validates:
        scoring["validation"] = held
    return Data(part("train"), scoring, held if method.balanced_set else None, frozen)


def _labelled(run: Run, study: BiasStudy, method: type[MethodSettings], validates: bool) -> Data:
    """The published validation split is balanced. Development scores what is left of it."""

    def part(name: str, span: Span = (0, 1)) -> Job:
        return _listed(run, 0, _photos(study), "labelled", {"part": name, "span": span})

    is_tested, end = study.scored_on == "test", 1.0
    takes_balanced = method.balanced_set or (validates and study.balanced_validation)
    balanced = part("validation", (0, 1 if is_tested else 0.5))
    scoring = {"test": part("test") if is_tested else part("validation", (0.5 * takes_balanced, 1))}
    if validates:
        end -= 0 if study.balanced_validation else study.validation
        scoring["validation"] = balanced if study.balanced_validation else part("train", (end, 1))
    return Data(part("train", (0, end)), scoring, balanced if method.balanced_set else None)


def _biased(run: Run, study: BiasStudy, method: type[MethodSettings], validates: bool) -> Data:
    aligned, is_natural = study.settings[run.setting], study.context == "natural"

    def part(name: str, span: Span, setting: str = run.setting, seed: int = run.seed) -> Job:
        if is_natural:
            seed = 0 if aligned == 100 else run.seed  # where no image moves, seeds share a split
            options = {"part": name, "span": span, "aligned": aligned, "seed": seed}
            return _listed(run, seed, _photos(study), "natural", options)
        bias = {"context": study.context, "severity": study.severity, "seed": seed}
        bias |= {"reverse": True} if study.reverse else {}
        return Job(
            "split",
            {"study": run.study, "setting": setting, "seed": seed},
            {"span": span, "bias": bias | {"aligned": study.settings.get(setting)}},
            {"data": _decoded(study.data, name, study.size)},
            (registry.source("contexts", study.context),),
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
    train = part("train", (0, end))
    if study.copies > 1 and not is_natural:
        train = replace(train, settings=train.settings | {"copies": study.copies})
    return Data(train, scoring, balanced)


def _listed(run: Run, seed: int, source: Job, splitter: str, options: dict[str, Any]) -> Job:
    return Job(
        "split",
        {"study": run.study, "setting": run.setting, "seed": seed},
        {"splitter": splitter, "options": options},
        {"data": source},
        (registry.source("splitters", splitter),),
    )


def _decoded(name: str, part: str, size: int | None = None) -> Job:
    return _decoding(name, catalogue()[name], part, size)


@cache
def _decoding(name: str, source: Source, part: str, size: int | None) -> Job:
    listed = source.parts[part]
    # Parts that are in the same files share their download.
    first = next(key for key, other in source.parts.items() if other.files == listed.files)
    fetched = {"source": name, "part": first}
    checksums = {file.name: file.checksum for file in listed.files}
    options = source.options | listed.options | ({"size": size} if size else {})
    places = (
        {}
        if name in shipped() and shipped()[name] is source
        else {"source": source.model_dump_json()}
    )
    return Job(
        "decode",
        {"source": name, "part": part},
        {
            "reader": source.reader,
            "options": options,
            "span": listed.span,
            "files": list(checksums),
        },
        {"download": Job("download", fetched, {**fetched, "files": checksums}, places=places)},
        (registry.source("readers", source.reader),),
    )
