"""The jobs behind `audit` and `debias`, on a transformer's features or on pixels."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from figureground.data.layouts import manifests
from figureground.data.onnx_models import OnnxModel
from figureground.engine.declarations import settings_class
from figureground.engine.job import Job, digest
from figureground.errors import FiguregroundError
from figureground.specs.settings import CONTROL, DEFAULT_METHODS
from figureground.specs.studies import DEFAULT_SETTING
from figureground.studies.experiments import check_method
from figureground.studies.needs import CHOOSING
from figureground.studies.options import Audit, Debias, experiment_name
from figureground.studies.own import efforts
from figureground.studies.own.builder import Builder
from figureground.studies.own.images import Images
from figureground.studies.recipes import Recipe, head_settings
from figureground.support import files
from figureground.support.messages import shell_path

SNAPSHOTS = 4  # of a training on pixels, among which validation images choose
SPLITS = ("train", "validation", "test")
#: The options that a command shares with the one that it suggests.
CARRIED = ("metadata", "effort", "size", "crop", "zoom", "backbone", "label", "context")


def audit(builder: Builder, study: Audit) -> dict[str, Job]:
    images = Images(builder, study)
    # A test set is often unbiased on purpose, and would water the evidence down.
    images.parts = {"train": images.training}
    if len(images.training) < len(images.entries):
        images.parts["others"] = [e for e in images.entries if e.split not in ("", "train")]
    settings = {"route": vars(images.route), "next": _next_command(images)} | _own_model(
        images, study
    )
    images.stores = builder.ingest(images.parts, dict.fromkeys(images.parts, images.shape))
    images.pool(shards=1)
    probe = images.probe(["train"], images.data(["train"]))
    inputs = images.shown(list(images.parts)) | {"probe": probe}
    return {"page": builder.stage("page", settings, inputs)}


def _own_model(images: Images, study: Audit) -> dict[str, str]:
    """Opened now, so that a mistake does not wait for the probes."""
    if study.model and study.predictions:
        raise FiguregroundError(f"{images.builder.where}model: give it or predictions, not both.")
    if study.predictions:
        manifests.read_predictions(images.entries, study.predictions)
    if study.model:
        OnnxModel(study.model, images.classes)
    given = {key: path for key in ("model", "predictions") if (path := getattr(study, key))}
    images.builder.places |= {key: str(path.absolute()) for key, path in given.items()}
    return {key: files.sha256(path) for key, path in given.items()}


def _next_command(images: Images) -> str:
    study, output = images.study, images.builder.output.absolute()
    model = output.with_name(f"{output.name}-model")
    words = ["figureground", "debias", shell_path(study.images), "-o", shell_path(model)]
    for key, value in study.model_dump(include=set(CARRIED), exclude_defaults=True).items():
        is_path = isinstance(value, Path) or (key == "backbone" and Path(value).is_absolute())
        words += [f"--{key}", shell_path(Path(value)) if is_path else shlex.quote(str(value))]
    if images.backbone:
        words += ["--reuse", shell_path(output)]
    return " ".join(words)


def debias(builder: Builder, study: Debias) -> dict[str, Job]:
    if study.method:
        check_method(study.method, "bias", f"{builder.where}method")
    images = Images(builder, study)
    method = study.method or DEFAULT_METHODS[bool(images.backbone)]
    held_out = builder.held_out(images.classes)
    known = [name for name in images.classes if name not in held_out]
    # The user's own splits stay as they are. Those that we made are given back in the end.
    is_refitted = bool(images.backbone) and not settings_class(method).labels
    is_refitted &= not any(entry.split in SPLITS[1:] for entry in images.entries)
    _decode(images, study, method, SPLITS if is_refitted else SPLITS[:1], known)

    route = {"route": vars(images.route)}
    waits = (images.backbone,) if images.backbone and (study.backbone or not study.preview) else ()
    shown = {part: images.stores[part] for part in SPLITS}
    preview = builder.stage("preview", {"skip_broken": study.skip_broken} | route, shown, waits)
    images.pool(shards=2, after=(preview,))
    trainer = Trainer(images, study, method, preview)

    repeats = study.repeats or (1 if images.backbone else efforts.REPEATS[study.effort])
    seeds = [study.seed + number for number in range(repeats)]
    methods = {experiment_name(each): each for each in (method, CONTROL)}
    trained = {
        f"train {n} {seed}": trainer.job(m, seed) for n, m in methods.items() for seed in seeds
    }
    inputs = trained[f"train {experiment_name(method)} {study.seed}"].inputs
    inputs = {key: inputs[key] for key in CHOOSING if key in inputs} | trained
    if is_refitted:
        inputs["train refit"] = trainer.job(method, study.seed, SPLITS, name="refit")
    if held_out:
        parts = ["train"] if images.backbone else ["known"]
        classes = known if images.backbone else ()
        inputs["train rehearsal"] = trainer.job(method, study.seed, parts, classes, "rehearsal")
    runs = {key: job for key, job in inputs.items() if job.stage == "train"}
    if any(job.settings["snapshots"] > 1 for job in runs.values()):
        held = {"data": images.data(["train"]), "validation": images.data(["validation"])}
        choosing = {"rule": "rare-validation", "trials": list(runs)}
        runs |= held | {"probe": trainer.probe}
        inputs["select"] = Job("select", images.names(DEFAULT_SETTING), choosing, runs)
    inputs |= images.shown(SPLITS) | {"probe": trainer.probe, "preview": preview}
    inputs |= {"backbone": images.backbone} if images.backbone else {}
    settings = {"methods": list(methods), "seeds": seeds} | route
    return {"preview": preview, "page": builder.stage("page", settings, inputs)}


def _decode(
    images: Images, study: Debias, method: str, trained: Sequence[str], known: list[str]
) -> None:
    parts = images.parts = images.split()
    shapes, kind = dict.fromkeys(parts, images.shape), settings_class(method)
    if images.backbone:  # features cannot be mirrored, so the images are
        for part in trained if study.flip else ():
            parts[f"{part}-mirrored"] = parts[part]
            shapes[f"{part}-mirrored"] = images.shape | {"mirror": True}
    elif len(known) < len(images.classes):
        parts["known"] = [entry for entry in parts["train"] if entry.label in known]
        shapes["known"] = images.shape | {"classes": known}
    for part in parts.keys() - {"test"} if kind.labels else ():
        if part == "validation" and not kind.balanced_set:
            continue
        if lacking := [entry.name for entry in parts[part] if not entry.context]:
            raise FiguregroundError(
                f"{images.builder.where}method: {method} needs each image's context, and "
                f"{lacking[0]} has none. Give them as a column `context` of the metadata, or "
                "choose a method that needs only class labels."
            )
        shapes[part] = shapes[part] | {"contexts": digest([e.context for e in parts[part]])}
    images.stores = images.builder.ingest(parts, shapes)


@dataclass
class Trainer:
    images: Images
    study: Debias
    #: The one that is delivered. Any other is its control.
    method: str
    preview: Job

    def __post_init__(self) -> None:
        self.probe = self.images.probe(["train"], self.images.data(["train"]), (self.preview,))

    def recipes(self, method: str, count: int) -> dict[str, Recipe]:
        images, study = self.images, self.study
        shared = efforts.pixel_settings(study, method, count, images.side)
        shared = head_settings(method) if images.backbone else shared
        is_control = method != self.method
        return efforts.photo_recipes(study, method, shared, is_control, images.builder.where)

    def job(
        self,
        method: str,
        seed: int,
        parts: Sequence[str] = ("train",),
        classes: Sequence[str] = (),
        name: str = "",
    ) -> Job:
        images, count = self.images, len(self.images.parts[parts[0]])
        recipes, kind = self.recipes(method, count), settings_class(method)
        mirrored = [f"{part}-mirrored" for part in parts if f"{part}-mirrored" in images.parts]
        data = images.data([*parts, *mirrored], classes)
        probe = images.probe([*parts, *mirrored], data, (self.preview,))
        inputs = {"data": data} | recipes["train"].needs(data, probe)
        if images.backbone:  # all follow the one choice that the report explains
            chosen = recipes["train"].needs(images.data(["train"]), self.probe)
            inputs |= {key: chosen[key] for key in CHOOSING if key in chosen}
        if kind.balanced_set:
            inputs["balanced"] = images.data(["validation"], classes)
        if not name and inputs.keys() & CHOOSING:
            ordinary = self.recipes(CONTROL, count)["train"].options
            if ordinary.items() <= recipes["train"].options.items():
                inputs["control"] = self.job(CONTROL, seed)
        snapshots = 1 if images.backbone or kind.balanced_set else SNAPSHOTS
        return images.builder.train(
            name or experiment_name(method), recipes, seed, inputs, self.preview, snapshots
        )
