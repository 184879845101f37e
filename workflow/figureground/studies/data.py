"""The data of a run, whatever its source, and the jobs that turn its images into features."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.artwork import PROPOSER, pooling_for
from figureground.specs.studies import TemplateStudy
from figureground.studies.experiments import Experiment
from figureground.studies.needs import backbone_job, network_sources
from figureground.support import registry

#: The most images that the forest of a benchmark's probe is fitted on.
FOREST = 6000
#: The settings of a method that its composites depend on.
COMPOSING = ("size", "composites", "rotation")


@dataclass(frozen=True)
class Run:
    study: str
    setting: str
    experiment: str
    seed: int

    @property
    def shared(self) -> dict[str, Any]:
        """The `names` of a job that the experiments of this study, setting and seed share."""
        return {"study": self.study, "setting": self.setting, "seed": self.seed}


@dataclass(frozen=True)
class Removing:
    """The jobs that list and name a folder's cues, and where that folder's listing is."""

    inputs: dict[str, Job]
    places: dict[str, str]


@dataclass(frozen=True)
class Data:
    """The jobs that make a run's stores. A benchmark and a user's folder both give one."""

    #: The training images, or in a template study the templates.
    train: Job
    #: What the evaluation reads: `test`, and perhaps `templates`, `backgrounds` and `unknown`.
    scoring: dict[str, Job] = field(default_factory=dict)
    #: Held-out training images, to choose a checkpoint or to calibrate on.
    validation: Job | None = None
    #: Held-out training images with balanced contexts, for a method that asks.
    balanced: Job | None = None
    #: Further stores that are trained on, after `train`.
    more: tuple[Job, ...] = ()
    #: All the stores of a last training that holds nothing out, where the study asks for one.
    everything: tuple[Job, ...] = ()
    #: Other inputs of the training: `backgrounds`, and an `earlier` training to start from.
    given: dict[str, Job] = field(default_factory=dict)
    #: If the stores hold features, the jobs that a saved model needs besides its head.
    encoder: dict[str, Job] = field(default_factory=dict)
    #: If cues are to be removed, the inputs of the job that chooses them.
    removing: Removing | None = None
    #: Changes to the settings of its probe.
    probing: dict[str, Any] = field(default_factory=dict)
    #: Jobs that must succeed before any costly one starts.
    after: tuple[Job, ...] = ()

    def probe_options(self, seed: int) -> tuple[dict[str, Any], tuple[str, ...]]:
        """The settings and the modules of any job that runs the probes."""
        settings = {"forest": FOREST, "backbone": None, "seed": seed} | self.probing
        timm = f"timm/{settings['backbone']}"
        return settings, network_sources({"network": timm}) if settings["backbone"] else ()

    def probe(self, run: Run, stores: Mapping[str, Job]) -> Job:
        """The job that measures what the context gives away in `stores`."""
        settings, modules = self.probe_options(run.seed)
        names = run.shared | {"seed": settings["seed"]}
        return Job("probe", names, settings, dict(stores), modules, after=self.after)


#: Gives a run its data. The last argument says whether validation images are wanted.
Source = Callable[[Run, Experiment, bool], Data]


def as_inputs(*stores: Job) -> dict[str, Job]:
    """Name stores as the inputs `data`, `data 2` and so on, which a job reads as one."""
    return {"data" if n == 1 else f"data {n}": store for n, store in enumerate(stores, 1)}


def listed(run: Run, seed: int, source: Job, splitter: str, options: dict[str, Any]) -> Job:
    """The job that lists the rows of `source` that a splitter selects. It copies no image."""
    settings = {"splitter": splitter, "options": options}
    modules = (registry.source("splitters", splitter),)
    return Job("split", run.shared | {"seed": seed}, settings, {"data": source}, modules)


@dataclass(frozen=True)
class Encoding:
    """Plans the passes of images through one frozen encoder."""

    backbone: Job
    pooling: str
    #: Under `reuse`, the cache of another output whose passes may be taken over.
    places: dict[str, str] = field(default_factory=dict)
    after: tuple[Job, ...] = ()

    def tokens(self, images: Job, shards: int, **way: bool) -> dict[str, Job]:
        """The jobs that share the pass of a store. `way` may ask for a `mirror` image."""
        source = "-".join(map(str, images.names.values()))
        pooling = {"pooling": self.pooling} if self.pooling == "embedding" else {}
        return {
            f"tokens{shard}": self._job(
                "tokens",
                {"source": source, "shard": f"{shard + 1}-of-{shards}"},
                {"shard": shard, "shards": shards, **pooling, **way},
                {"data": images},
            )
            for shard in range(shards)
        }

    def features(self, images: Job, inputs: Mapping[str, Job] = {}, **way: bool) -> Job:
        """The features of a store. Unless `inputs` hold its tokens, the job makes its own pass."""
        names = {
            "study": images.names.get("study") or images.names["source"],
            "setting": images.names.get("setting") or images.names["part"],
            "seed": images.names.get("seed", 0),
        }
        settings = {"pooling": self.pooling, **way}
        return self._job("features", names, settings, {"data": images, **inputs})

    def shared(self, images: Job, shards: int, **way: bool) -> dict[str, Job]:
        """The jobs of `tokens`, or none for a single shard, which `features` passes itself."""
        return self.tokens(images, shards, **way) if shards > 1 else {}

    def _job(
        self, stage: str, names: dict[str, Any], settings: dict[str, Any], inputs: dict[str, Job]
    ) -> Job:
        inputs = inputs | {"backbone": self.backbone}
        return Job(stage, names, settings, inputs, self.backbone.modules, self.places, self.after)


def with_masks(
    data: Data, encoding: Encoding, tokens: Callable[..., dict[str, Job]], flip: bool = False
) -> Data:
    """Replace each store of photos by its features, under masks learned on the training images.

    `tokens` gives the jobs that pass a store beforehand, if any do.
    """
    train = encoding.features(data.train, tokens(data.train))

    def features(images: Job, **way: bool) -> Job:
        if images is data.train and not way:
            return train
        return encoding.features(images, tokens(images, **way) | {"masks": train}, **way)

    def mirrored(*stores: Job) -> tuple[Job, ...]:
        """The features of flipped images, if wanted. Features themselves cannot be flipped."""
        return tuple(features(store, mirror=True) for store in stores) if flip else ()

    return replace(
        data,
        train=train,
        scoring={name: features(store) for name, store in data.scoring.items()},
        validation=data.validation and features(data.validation),
        balanced=data.balanced and features(data.balanced),
        more=mirrored(data.train),
        everything=(*map(features, data.everything), *mirrored(*data.everything)),
        encoder={"backbone": encoding.backbone, "features": train},
    )


def with_composites(data: Data, run: Run, experiment: Experiment) -> Data:
    """Replace catalogue pictures by the features of their composites, and photos by theirs.

    `data.more` holds any real photos to train on.
    """
    study, options = experiment.study, experiment.recipes["train"].options
    assert isinstance(study, TemplateStudy) and study.backbone
    backbone = backbone_job(study.backbone)
    encoding = Encoding(backbone, pooling_for(options["patch_weight"]), after=data.after)

    def features(images: Job) -> Job:
        return encoding.features(images, encoding.shared(images, study.shards))

    seed = run.seed if options["composites"] else 0  # without any, nothing is random
    settings = {name: options[name] for name in COMPOSING} | {"seed": seed}
    settings["artwork"] = study.artwork
    pictures = {"data": data.train} | data.given
    composed = Job("compose", run.shared | {"seed": seed}, settings, pictures, after=data.after)
    stores = (composed, *data.more) if options["pictures"] else data.more
    train, *more = (features(store) for store in stores)
    crops = ("unknown",) if "scenes" in study.analyses else ("test", "unknown")
    photos = {name: features(store) for name, store in data.scoring.items() if name in crops}
    encoder = {"backbone": backbone, "features": train}
    if study.scenes:
        (repository, commit), kinds = PROPOSER, study.kind_of_artwork.sought
        settings = {"repository": repository, "commit": commit, "kinds": list(kinds)}
        encoder["proposer"] = Job("proposer", {}, settings, after=data.after)
    return replace(
        data,
        train=train,
        more=tuple(more),
        given=_captions(data, study, options["names"]),
        scoring=data.scoring | photos,
        encoder=encoder,
    )


def _captions(data: Data, study: TemplateStudy, names: str) -> dict[str, Job]:
    """The job that embeds the classes' names, as the input `captions`, if they are used."""
    if names == "none":
        return {}
    assert study.backbone
    found = backbones.locate(study.backbone)
    if not found.reads_text:
        raise FiguregroundError(
            f"names: {study.backbone} has no text tower and tokenizer to read them with. Set "
            f"names to none, or the backbone to {study.kind_of_artwork.backbone}."
        )
    settings = {"encoder": found.identity, "artwork": study.artwork, "own": names == "own"}
    places = {"encoder": str(found.folder or study.backbone)}
    inputs = {"data": data.train}
    return {"captions": Job("captions", {}, settings, inputs, found.modules, places, data.after)}
