"""The jobs behind a study of the user's own images. Listing those is part of planning."""

import statistics
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from figureground import extras, files, layout, registry
from figureground.data.own import checksums, drawings, limits, listings, photos, pictures, splits
from figureground.data.own.entries import Entry, digest
from figureground.data.own.names import check_classes
from figureground.data.slices import spread
from figureground.errors import FiguregroundError
from figureground.plan import job as jobs
from figureground.plan.experiments import Recipe
from figureground.plan.graph import inferred
from figureground.plan.job import RECORD, Job
from figureground.plan.method_settings import settings_class
from figureground.plan.own import efforts, outputs
from figureground.plan.own.studies import Audit, Debias, Learn, OwnStudy, Photos, Training
from figureground.plan.studies import DEFAULT_SETTING

Parts = dict[str, list[Entry]]
SNAPSHOTS = 4  # of a debiased training, among which validation images choose
BACKGROUND_SIDE = 128


@dataclass
class Builder:
    name: str
    study: OwnStudy
    root: Path
    #: What opens the key in a message.
    where: str

    def __post_init__(self) -> None:
        self.output = self.study.output or self.root / self.name
        self.unpacked = self.root / "cache" / "unpacked"
        self.ignored = {self.root.resolve(), self.output.resolve()}
        self.places = {"output": str(self.output)}

    def ingest(self, parts: Parts, shapes: Mapping[str, dict[str, Any]]) -> dict[str, Job]:
        """One job a part, so that a new test image retrains nothing."""
        listing = listings.write(self.root / "cache" / "listings", parts)
        self.places["listing"] = str(listing)
        described = [[(e.item, e.split, e.metadata) for e in part] for part in parts.values()]
        self.described = jobs.digest(described)
        return {
            part: Job(
                "ingest",
                {"study": self.name, "part": part},
                {"content": digest(entries), **shapes[part]},
                places=self.places | {"part": part},
            )
            for part, entries in parts.items()
        }

    def stage(self, stage: str, settings: dict[str, Any], inputs: dict[str, Job]) -> Job:
        """A job that writes a page, by a module of `journeys`."""
        command = self.study.command
        pages = [files.sha256(path) for path in sorted(layout.PACKAGE.glob("report/*.html"))]
        settings = settings | {"command": command, "described": self.described, "pages": pages}
        module = registry.module_name("journeys", "previews" if stage == "preview" else command)
        return Job(stage, {"study": self.name}, settings, inputs, (module,), self.places)

    def train(
        self, name: str, recipes: dict[str, Recipe], seed: int, inputs: dict[str, Job], after: Job
    ) -> Job:
        earlier: dict[str, Job] = {}
        for stage, recipe in recipes.items():
            names = {
                "study": self.name,
                "setting": DEFAULT_SETTING,
                "experiment": name,
                "seed": seed,
            }
            settings = {"method": recipe.method, "options": recipe.options, "seed": seed}
            if stage == "train":
                settings["snapshots"] = SNAPSHOTS if self.study.command == "debias" else 1
            else:
                del names["experiment"]
            job = Job(stage, names, settings, inputs | earlier, recipe.modules, after=(after,))
            earlier = {stage: job}
        return job

    def held_out(self, classes: Sequence[str]) -> list[str]:
        """The classes that a second model does without, to measure "none of these" on."""
        if not (isinstance(self.study, Training) and self.study.reject):
            return []
        if len(classes) < 3:
            raise FiguregroundError(
                f"{self.where}reject: it is measured on a held-out class, which takes three "
                "classes or more. Leave it out, and give a threshold when you predict."
            )
        return list(classes[2::5])


def targets(name: str, study: Learn | Audit | Debias, root: Path, where: str) -> list[Job]:
    """The study's last job, and one to copy its files out if the output folder lacks them."""
    builder = Builder(name, study, root, where)
    outputs.check(builder.output, study.command)
    if isinstance(study, Learn):
        shown = _learn(builder, study)
    else:
        shown = _debias(builder, study) if isinstance(study, Debias) else _audit(builder, study)
    if isinstance(study, Training) and study.preview:
        shown = {"preview": shown["preview"]}
    folders = [root / job.folder for job in shown.values()]
    if all((f / RECORD).is_file() and not outputs.outdated(f, builder.output) for f in folders):
        return list(shown.values())
    # No earlier copy may count, as undoing a change must bring the earlier files back.
    settings = {"command": study.command, "asked": time.time_ns()}
    return [*shown.values(), Job("deliver", {"study": name}, settings, shown, (), builder.places)]


def _learn(builder: Builder, study: Learn) -> dict[str, Job]:
    places = builder.unpacked, builder.ignored
    beside = {folder.resolve() for folder in (study.photos, study.backgrounds) if folder}
    templates = drawings.scan(
        study.templates, builder.unpacked, builder.ignored | beside, study.characters
    )
    classes, kind = photos.classes_of(templates), study.kind or _kind(templates)
    recipes = efforts.template_recipes(study, kind, len(classes), builder.where)
    parts: Parts = {"templates": templates}
    shapes: dict[str, dict[str, Any]] = {"templates": {"artwork": kind, "classes": classes}}
    if study.backgrounds:
        parts["backgrounds"] = photos.scan_unlabelled(study.backgrounds, *places)
        shapes["backgrounds"] = {"side": BACKGROUND_SIDE, "crop": ["centre", 1], "classes": [""]}
    if study.photos:
        parts["photos"] = photos.scan(study.photos, *places, allow_empty=True)
        photos.require_known(parts["photos"], classes, f"the templates in {study.templates}")
        size = recipes["train"].options["size"]
        side, crop = (size, "whole") if kind == "sign" else (2 * size, "ink")
        shapes["photos"] = {"side": side, "crop": [crop, 1], "classes": classes}
    if held_out := builder.held_out(classes):
        parts["known"] = [entry for entry in templates if entry.label not in held_out]
        shapes["known"] = {"artwork": kind, "classes": photos.classes_of(parts["known"])}
    stores = builder.ingest(parts, shapes)
    known = stores.pop("known", None)

    recipe = {"method": kind, "options": recipes["train"].options}
    preview = builder.stage("preview", recipe | {"skip_broken": study.skip_broken}, stores)
    scenery = {key: job for key, job in stores.items() if key == "backgrounds"}
    trained = {
        key: builder.train(name, recipes, study.seed, {"data": data, **scenery}, preview)
        for key, name, data in (
            ("train", kind, stores["templates"]),
            ("rehearsal", "rehearsal", known),
        )
        if data
    }
    assess = builder.stage("assess", recipe, stores | trained | {"preview": preview})
    return {"preview": preview, "assess": assess}


def _kind(templates: Sequence[Entry]) -> str:
    from figureground.synthesis import artwork  # scipy is slow to import

    opened = []
    for index in spread(len(templates), 24):
        with suppress(pictures.Broken):  # `ingest` lists those
            opened.append(drawings.open_drawing(templates[index]))
    opened = [drawing for drawing in opened if not artwork.is_blank(drawing)]
    return artwork.guess_kind(opened) if opened else "sign"


def _photos(builder: Builder, study: Photos) -> tuple[list[Entry], dict[str, Any]]:
    """The images, and how to decode them."""
    if study.backbone:
        extras.require("pretrained")
    entries = photos.scan(
        study.images, builder.unpacked, builder.ignored, study.metadata, study.label, study.context
    )
    classes = photos.classes_of([e for e in entries if e.split in ("", "train")] or entries)
    check_classes(classes, study.images, photos.LAYOUT)
    photos.require_known(entries, classes, "the training images")
    checksums.recall(entries, builder.root / "cache" / "checksums" / f"{builder.name}.json")
    sample = [entries[index] for index in spread(len(entries), 50)]
    sides = [
        pictures.short_side(e.file) if e.index is None else e.pixels().shape[1] for e in sample
    ]
    usual = statistics.median_low([side for side in sides if side] or [limits.PIXELS])
    wanted = efforts.SIDES[study.effort] * (2 if study.backbone else 1)
    side = study.size or max(min(wanted, round(usual * study.zoom)), 64 if study.backbone else 16)
    return entries, {"side": side, "crop": [study.crop, study.zoom], "classes": classes}


def _probe(
    builder: Builder, study: Photos, data: Job, entries: Sequence[Entry], after: Job | None = None
) -> Job:
    settings = {
        "groups": jobs.digest(splits.groups(entries)),
        "forest": efforts.FOREST[study.effort],
        "backbone": study.backbone,
        "seed": study.seed,
    }
    names = {"study": builder.name, "setting": data.names["part"], "seed": study.seed}
    return Job("probe", names, settings, {"data": data}, (), data.places, (after,) if after else ())


def _audit(builder: Builder, study: Audit) -> dict[str, Job]:
    entries, shape = _photos(builder, study)
    # A test set is often unbiased on purpose, and would water the evidence down.
    train = [entry for entry in entries if entry.split in ("", "train")]
    parts = {"train": train or entries}
    if train and len(train) < len(entries):
        parts["others"] = [entry for entry in entries if entry.split not in ("", "train")]
    stores = builder.ingest(parts, dict.fromkeys(parts, shape))
    probe = _probe(builder, study, stores["train"], parts["train"])
    return {"assess": builder.stage("assess", {}, stores | {"probe": probe})}


def _debias(builder: Builder, study: Debias) -> dict[str, Job]:
    entries, shape = _photos(builder, study)
    parts = {part: found for part, found in splits.deal(entries).items() if found}
    if parts.keys() < {"train", "validation", "test"}:
        raise FiguregroundError(
            f"{study.images} has too few different images or items to split into training, "
            "validation and test sets. Give each class three or more."
        )
    shapes = dict.fromkeys(parts, shape)
    if held_out := builder.held_out(shape["classes"]):
        parts["known"] = [entry for entry in parts["train"] if entry.label not in held_out]
        shapes["known"] = shape | {"classes": [c for c in shape["classes"] if c not in held_out]}
    stores = builder.ingest(parts, shapes)
    shown = {part: job for part, job in stores.items() if part != "known"}
    preview = builder.stage("preview", {"skip_broken": study.skip_broken}, shown)
    probes = {
        p: _probe(builder, study, stores[p], parts[p], preview)
        for p in {"train", "known"} & parts.keys()
    }

    def train(name: str, method: str, seed: int, part: str) -> Job:
        recipes = efforts.photo_recipes(
            study, method, len(parts[part]), shape["side"], builder.where
        )
        inputs = {"data": stores[part]}
        if settings_class(method).probed:
            inputs |= inferred(recipes["train"], stores[part], probes[part])
        return builder.train(name, recipes, seed, inputs, preview)

    seeds = [study.seed + n for n in range(study.repeats or efforts.REPEATS[study.effort])]
    methods = list(dict.fromkeys([study.method, "erm"]))
    trained = {f"{m} {seed}": train(m, m, seed, "train") for m in methods for seed in seeds}
    if held_out:
        trained["rehearsal"] = train("rehearsal", study.method, study.seed, "known")
    inputs = shown | trained | {"probe": probes["train"], "preview": preview}
    if audition := trained[f"{study.method} {study.seed}"].inputs.get("audition"):
        inputs["audition"] = audition
    assess = builder.stage("assess", {"methods": methods, "seeds": seeds}, inputs)
    return {"preview": preview, "assess": assess}
