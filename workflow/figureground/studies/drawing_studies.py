"""The study of `learn`: one method on a user's drawings or catalogue pictures."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from figureground.data.images.limits import Broken
from figureground.data.layouts import annotations, drawings, photos
from figureground.data.layouts.entries import Entry, digest
from figureground.data.subsets import spread
from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.artwork import ARTWORK, FEWEST_PHOTOS, SIGN, Artwork, Request
from figureground.specs.config import merge
from figureground.specs.studies import TemplateStudy
from figureground.specs.validation import validate
from figureground.studies import graph, pages
from figureground.studies.data import Data, Run, with_composites
from figureground.studies.experiments import Experiment
from figureground.studies.folders import Parts, Workspace
from figureground.studies.options import Learn
from figureground.support.jobs import RECORD, read_record

#: The side of a background photo for crops and for whole scenes, and the most photos for scenes.
BACKGROUND_SIDE, SCENE_SIDE, SCENES = 128, 640, 200
#: The greatest share of new classes that allows a warm start. A single new class always does.
MOST_NEW = 0.2
#: A warm start's least share of a fresh training's updates, and its share of the learning rates.
LEAST, RATE = 0.04, 0.3


def learn(workspace: Workspace, options: Learn) -> list[Job]:
    """Plan `learn`, and return its preview job and its page job."""
    beside = (options.photos, options.backgrounds, options.unknown)
    ignored = workspace.ignored | {folder.resolve() for folder in beside if folder}
    templates = drawings.scan(options.templates, workspace.unpacked, ignored, options.characters)
    artwork = _artwork(options, templates)
    _check_options(workspace, options, artwork)
    folder = DrawingFolder(workspace, options, artwork, photos.classes_of(templates))
    recipe = folder.experiment().recipes["train"]
    boxes = _boxes(workspace, options, folder.classes)
    of_crops = options.model_copy(update={"photos": None}) if boxes else options
    workspace.enlist(_parts(workspace, of_crops, artwork, templates))

    stores = folder.stores(recipe.options["size"])
    shown = {"method": recipe.method, "options": recipe.options, "skip_broken": options.skip_broken}
    preview = pages.preview(workspace, shown, stores, recipe.modules)
    folder = replace(folder, after=(preview,))
    if settings_class(recipe.method).rates and not options.fresh:
        folder = _warm_started(folder)
    (evaluation,) = pages.evaluations(workspace, folder.study(), folder.data).values()
    return [
        preview,
        pages.page(workspace, boxes, stores | {"preview": preview, "evaluation": evaluation}),
    ]


@dataclass(frozen=True)
class DrawingFolder:
    """A user's templates and photos. Its method `data` is the source of their study."""

    workspace: Workspace
    options: Learn
    artwork: Artwork
    classes: Sequence[str]
    #: Jobs that must succeed before any costly one starts.
    after: tuple[Job, ...] = ()
    #: A finished training on most of the classes, and the settings by which this one continues it.
    earlier: Job | None = None
    shortened: dict[str, Any] | None = None

    def study(self) -> TemplateStudy:
        options, artwork = self.options, self.artwork
        method = artwork.detector if options.scenes and artwork.detector else artwork.method
        rejects = options.reject or bool(options.unknown)
        chosen = options.model_dump(include={"effort", "size", "rotation", "blur", "colour"})
        backbone = artwork.backbone and (options.backbone or artwork.backbone)
        if options.backbone:
            chosen["reads_text"] = _reads_text(self.workspace, options)
        request = Request(classes=len(self.classes), rejects=rejects, **chosen)
        settings = merge(settings_class(method).for_learn(request), options.settings)
        settings = merge(settings, self.shortened or {})
        values = {
            "kind": "template",
            "title": self.workspace.name,
            **dict.fromkeys(("data", "templates"), f"own/{self.workspace.name}"),
            "artwork": artwork.name,
            "backbone": backbone,
            "shards": 1,
            "experiments": {artwork.name: pages.checked(self.workspace, method, settings)},
            "seeds": [options.seed],
            "snapshots": 1,
            "analyses": [],
            "calibrate": True,
            "reject": rejects,
            "standalone": True,
            "train_on_photos": options.train_on_photos,
            "scenes": options.scenes and bool(backbone),
            "may_diverge": False,
        }
        return validate(TemplateStudy, values)

    def experiment(self) -> Experiment:
        return pages.experiments(self.workspace, self.study())[self.artwork.name]

    def stores(self, size: int) -> dict[str, Job]:
        """The job that decodes each part, for a network whose input has that side."""
        artwork = self.artwork
        photo = {"side": artwork.enlarged * size, "crop": [artwork.crop, 1]}
        background = SCENE_SIDE if self.options.scenes else BACKGROUND_SIDE
        shapes: dict[str, dict[str, Any]] = {
            "templates": {"artwork": artwork.name, "classes": self.classes},
            "backgrounds": {
                "side": size if artwork.backbone else background,
                "crop": ["centre", 1],
                "classes": [""],
            },
            "photos": photo | {"classes": self.classes},
            "unknown": photo | {"classes": [""]},
        }
        return {part: self.workspace.ingest(part, **shapes[part]) for part in self.workspace.parts}

    def data(self, run: Run, experiment: Experiment, validates: bool = False) -> Data:
        stores = self.stores(experiment.recipes["train"].options["size"])
        given = {name: store for name, store in stores.items() if name == "backgrounds"}
        data = Data(
            stores["templates"],
            {"test" if part == "photos" else part: store for part, store in stores.items()},
            more=(stores["photos"],) if self.options.train_on_photos else (),
            given=given | ({"earlier": self.earlier} if self.earlier else {}),
            after=self.after,
        )
        return with_composites(data, run, experiment) if self.artwork.backbone else data


def _reads_text(workspace: Workspace, options: Learn) -> bool:
    """Whether the backbone that the user named embeds text too."""
    return backbones.locate(str(options.backbone), f"{workspace.where}backbone").reads_text


def _artwork(options: Learn, templates: Sequence[Entry]) -> Artwork:
    """The kind that the user named, or else the one that their options or pictures suggest."""
    if options.kind:
        return ARTWORK[options.kind]
    from figureground.synthesis.templates import guess_kind, is_blank  # scipy is slow to import

    opened = []
    for index in spread(len(templates), 24):
        with suppress(Broken):  # `ingest` reports broken files
            opened.append(drawings.open_drawing(templates[index]))
    opened = [drawing for drawing in opened if not is_blank(drawing)]
    guess = ARTWORK[guess_kind(opened, bool(options.characters))] if opened else SIGN
    if options.scenes and "scenes" not in guess.options:
        return SIGN
    if guess.backbone:  # a sign can look like a catalogue picture or a logo
        of_signs, of_guess = (settings_class(each.method).model_fields for each in (SIGN, guess))
        settings = (of_signs.keys() - of_guess.keys()) & options.settings.keys()
        if settings or options.blur is not None or options.colour is not None:
            return SIGN
    return guess


def _check_options(workspace: Workspace, options: Learn, artwork: Artwork) -> None:
    where = workspace.where
    for key in options.model_dump(exclude_defaults=True):
        takers = [each.name for each in ARTWORK.values() if key in each.options]
        if takers and artwork.name not in takers:
            raise FiguregroundError(
                f"{where}{key}: it is for {takers[0]}s, and these {artwork.files} are taken as "
                f"{artwork.name}s. Leave it out, or set the kind to {takers[0]}."
            )
    if options.scenes and options.backbone and not _reads_text(workspace, options):
        raise FiguregroundError(
            f"{where}scenes: with this backbone, a model cannot tell its classes from other things "
            "in a photo. Leave out one of the two options."
        )
    if options.train_on_photos and not options.photos:
        raise FiguregroundError(f"{where}train_on_photos: name them too, as photos.")
    if artwork.backbone and (keys := sorted(options.settings.keys() & {"photos", "pictures"})):
        raise FiguregroundError(
            f"{where}settings.{keys[0]}: it is for studies. Use train_on_photos."
        )


def _boxes(workspace: Workspace, options: Learn, classes: Sequence[str]) -> dict[str, Any]:
    """The settings by which the page scores a detector, if the user's photos have boxes."""
    source = options.photos
    if not (options.scenes and source and (scenes := annotations.scan(source, workspace.unpacked))):
        return {}
    annotations.other_classes(scenes, classes, source)  # so that a mistake costs no training
    workspace.places |= {"boxes": str(source.absolute()), "unpacked": str(workspace.unpacked)}
    return {"boxes": annotations.digest(scenes), "skip_broken": options.skip_broken}


def _parts(workspace: Workspace, options: Learn, artwork: Artwork, templates: list[Entry]) -> Parts:
    places, parts = (workspace.unpacked, workspace.ignored), {"templates": templates}
    if options.backgrounds:
        found = photos.scan_unlabelled(options.backgrounds, *places)
        rows = spread(len(found), SCENES) if options.scenes else range(len(found))
        parts["backgrounds"] = [found[row] for row in rows]
    if options.photos:
        parts["photos"] = photos.scan(options.photos, *places, allow_empty=True)
        classes = photos.classes_of(templates)
        photos.require_known(parts["photos"], classes, f"the templates in {options.templates}")
    if options.unknown:
        parts["unknown"] = photos.scan_unlabelled(options.unknown, *places)
    rejects = options.reject or options.unknown
    is_unsupported = artwork.backbone and options.backbone and not _reads_text(workspace, options)
    if is_unsupported and rejects and len(parts.get("photos", ())) < FEWEST_PHOTOS:
        raise FiguregroundError(
            f"{workspace.where}{'unknown' if options.unknown else 'reject'}: with this backbone, "
            f"only real photos can set a threshold. Give {FEWEST_PHOTOS} or more as photos, or "
            "leave out one of the two options."
        )
    return parts


def _warm_started(folder: DrawingFolder) -> DrawingFolder:
    """Plan a short training from an earlier model, if only a few classes have been added since.

    The start is always a training from scratch, with today's code and settings. So additions never
    pile up, and the same command plans the same job again.
    """
    workspace, whole = folder.workspace, _fresh_training(folder, folder.classes)
    if (workspace.root / whole.folder / RECORD).is_file():
        return folder
    earlier_classes = _earlier_classes(workspace, whole.inputs["data"])
    for classes in sorted(earlier_classes, key=lambda each: (-len(each), each)):
        earlier = _fresh_training(folder, classes)
        if (workspace.root / earlier.folder / RECORD).is_file():
            share = LEAST + (1 - len(classes) / len(folder.classes)) / 2
            return replace(folder, earlier=earlier, shortened=_shortened(whole, share))
    return folder


def _fresh_training(folder: DrawingFolder, classes: Sequence[str]) -> Job:
    """The training from scratch that `learn` would plan for just those classes."""
    experiment = replace(folder, classes=classes).experiment()
    run = pages.run_of(folder.workspace, folder.artwork.name, folder.options.seed)
    data = folder.data(run, experiment)
    kept = [entry for entry in folder.workspace.parts["templates"] if entry.label in classes]
    settings = data.train.settings | {"content": digest(kept), "classes": classes}
    templates = replace(data.train, settings=settings)
    return graph.training(run, experiment, replace(data, train=templates))


def _earlier_classes(workspace: Workspace, templates: Job) -> Iterator[list[str]]:
    today = set(templates.settings["classes"])
    for path in (workspace.root / templates.folder).parent.glob(f"templates-*/{RECORD}"):
        classes = read_record(path.parent)["job"]["settings"]["classes"]
        if set(classes) < today and len(today) - len(classes) <= max(MOST_NEW * len(today), 1):
            yield classes


def _shortened(whole: Job, share: float) -> dict[str, Any]:
    """The settings that cut a training to `share` of its updates, at lower learning rates."""
    options = whole.settings["options"]
    changes: dict[str, Any] = {"updates": math.ceil(share * options["updates"])}
    for key in settings_class(whole.settings["method"]).rates:
        group, _, name = key.rpartition(".")
        if group:
            changes[group] = {name: RATE * options[group][name]}
        else:
            changes[name] = RATE * options[name]
    return changes
