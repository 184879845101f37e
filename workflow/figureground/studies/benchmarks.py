"""Public data sets as the source of a study: the jobs that download, decode and split them."""

from dataclasses import replace
from functools import cache

from figureground.data.benchmarks.sources import Source, catalogue, shipped
from figureground.engine.job import Job
from figureground.specs import backbones
from figureground.specs.settings import MethodSettings
from figureground.specs.studies import BiasStudy, DomainStudy, RealStudy, SetsStudy, TemplateStudy
from figureground.studies import cues
from figureground.studies.data import Data, Encoding, Run, listed, with_composites, with_masks
from figureground.studies.experiments import Experiment
from figureground.studies.needs import backbone_job
from figureground.support import registry

#: The share of each class that a bias study holds out when it is scored on development data.
DEVELOPMENT_SHARE = 0.1

Span = tuple[float, float]


def data_of(run: Run, experiment: Experiment, validates: bool) -> Data:
    study, method = experiment.study, experiment.method
    if isinstance(study, TemplateStudy):
        return _templates(run, study, experiment)
    if isinstance(study, SetsStudy):
        return _set(run, study)
    if isinstance(study, DomainStudy):
        data = _domains(run, study, method, validates)
    else:
        assert isinstance(study, BiasStudy)
        split = _labelled if study.context == "labelled" else _biased
        data = split(run, study, method, validates)
    if not study.backbone:
        return data
    # The splits list rows of one store, which is passed through the encoder once for all of them.
    encoding = Encoding(backbone_job(study.backbone), "figure")
    tokens = encoding.tokens(_photos(study), study.shards)
    return with_masks(data, encoding, lambda _: tokens)


def _templates(run: Run, study: TemplateStudy, experiment: Experiment) -> Data:
    drawings = {"data": _decoded(study.templates, "templates")}
    templates = Job("render", {"source": study.templates}, study.rendering, drawings)
    if not study.kind_of_artwork.backbone:
        scoring = {"test": _decoded(study.data, study.scored_part), "templates": templates}
        return Data(_decoded(study.data, "train") if experiment.method.real else templates, scoring)

    options = experiment.recipes["train"].options
    side = None if "scenes" in study.analyses else options["size"]
    test = _decoded(study.data, study.scored_part, side)
    data = Data(templates, {"test": test, "templates": templates})
    if count := options["photos"]:
        photos = _decoded(study.data, "train", options["size"])
        shots = listed(run, run.seed, photos, "shots", {"count": count, "seed": run.seed})
        data = replace(data, more=(shots,))
    return with_composites(data, run, experiment)


def _set(run: Run, study: SetsStudy) -> Data:
    """One of a study's sets. Its cues are sought in the training images, without their contexts."""
    whole = _decoded(study.data, run.setting, study.size)

    def part(split: str) -> Job:
        options = whole.settings["options"] | {"split": split}
        names = {"source": f"{study.data}-{run.setting}", "part": split}
        return replace(whole, names=names, settings=whole.settings | {"options": options})

    photos, encoding = part("train"), Encoding(backbone_job(study.backbone), "figure")
    data = with_masks(
        Data(photos, {"test": part("test")}),
        encoding,
        lambda store: encoding.shared(store, study.shards),
    )
    if not study.remove_cues:
        return data
    found = cues.search_in({"train": photos}, {"train": data.train}, run.shared, data)
    return replace(data, removing=cues.removing(found))


def _photos(study: RealStudy) -> Job:
    if not study.backbone:
        return _decoded(study.data, "all", study.size)
    whole = _decoded(study.data, "all", study.size or backbones.SIDE)
    options = {key: value for key, value in whole.settings["options"].items() if key != "centre"}
    return replace(whole, settings=whole.settings | {"options": options})


def _domains(run: Run, study: DomainStudy, method: type[MethodSettings], validates: bool) -> Data:
    source, encoder = _photos(study), {}
    if study.cached:
        backbone = backbone_job(study.cached, "cached")
        source = Encoding(backbone, "pooled").features(source)
        encoder = {"backbone": backbone, "features": source}

    def part(name: str) -> Job:  # as in Qi et al., all seeds share one split
        return listed(run, 0, source, "domains", {"held_out": run.setting, "part": name})

    held = part("validation" if study.scored_on == "test" else "choosing")
    return Data(
        part("train"),
        {"test": part(study.scored_on)},
        validation=held if validates else None,
        balanced=held if method.balanced_set else None,
        encoder=encoder,
    )


def _labelled(run: Run, study: BiasStudy, method: type[MethodSettings], validates: bool) -> Data:
    """Split a data set that has context labels and published splits, such as Waterbirds.

    Its validation split is balanced. A development run is scored on that split, or on its second
    half if the first is needed as a balanced set.
    """

    def part(name: str, span: Span = (0, 1)) -> Job:
        return listed(run, 0, _photos(study), "labelled", {"part": name, "span": span})

    is_tested, end, validation = study.scored_on == "test", 1.0, None
    balanced = part("validation", (0, 1 if is_tested else 0.5))
    takes_balanced = method.balanced_set or (validates and study.balanced_validation)
    test = part("test") if is_tested else part("validation", (0.5 if takes_balanced else 0.0, 1))
    if validates and study.balanced_validation:
        validation = balanced
    elif validates:
        end -= study.validation
        validation = part("train", (end, 1))
    train = part("train", (0, end))
    return Data(train, {"test": test}, validation, balanced if method.balanced_set else None)


def _biased(run: Run, study: BiasStudy, method: type[MethodSettings], validates: bool) -> Data:
    aligned, is_natural = study.settings[run.setting], study.context == "natural"

    def part(name: str, span: Span, setting: str = run.setting, seed: int = run.seed) -> Job:
        if is_natural:
            seed = 0 if aligned == 100 else run.seed  # where no image moves, seeds share a split
            options = {"part": name, "span": span, "aligned": aligned, "seed": seed}
            return listed(run, seed, _photos(study), "natural", options)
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
    validation = balanced = None
    if method.balanced_set:
        balanced = part("train", (end - study.validation, end), "balanced")
        end -= study.validation
    if validates:
        setting = "balanced" if study.balanced_validation else run.setting
        validation = part("train", (end - study.validation, end), setting)
        end -= study.validation
    train = part("train", (0, end))
    if study.copies > 1 and not is_natural:
        train = replace(train, settings=train.settings | {"copies": study.copies})
    return Data(train, scoring, validation, balanced)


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
