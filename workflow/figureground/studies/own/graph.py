"""The jobs behind a study of the user's own images. Listing those is part of planning."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from figureground.data.images import pictures
from figureground.data.layouts import drawings, photos
from figureground.data.layouts.entries import Entry
from figureground.data.subsets import spread
from figureground.engine import delivery
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.studies import warm_start
from figureground.studies.options import Audit, Debias, Learn, Training
from figureground.studies.own import efforts, products, real
from figureground.studies.own.builder import Builder, Parts
from figureground.support.jobs import RECORD

#: Of a background photo, for crops and for whole scenes; and the most that the latter take.
BACKGROUND_SIDE, SCENE_SIDE, SCENES = 128, 640, 200


def targets(name: str, study: Learn | Audit | Debias, root: Path, where: str) -> list[Job]:
    """The study's last job, and one to copy its files out if the output folder lacks them."""
    builder = Builder(name, study, root, where)
    delivery.check(builder.output, study.command)
    if isinstance(study, Learn):
        shown = _learn(builder, study)
    else:
        shown = (
            real.debias(builder, study) if isinstance(study, Debias) else real.audit(builder, study)
        )
    if isinstance(study, Training) and study.preview:
        shown = {"preview": shown["preview"]}
    folders = [root / job.folder for job in shown.values()]
    if all((f / RECORD).is_file() and not delivery.outdated(f, builder.output) for f in folders):
        return list(shown.values())
    # No earlier copy may count, as undoing a change must bring the earlier files back.
    settings = {"command": study.command, "asked": time.time_ns()}
    return [*shown.values(), Job("deliver", {"study": name}, settings, shown, (), builder.places)]


def _learn(builder: Builder, study: Learn) -> dict[str, Job]:
    places = builder.unpacked, builder.ignored
    beside = {
        folder.resolve() for folder in (study.photos, study.backgrounds, study.unknown) if folder
    }
    templates = drawings.scan(
        study.templates, builder.unpacked, builder.ignored | beside, study.characters
    )
    classes = photos.classes_of(templates)
    kind = study.kind or ("sign" if study.scenes else _kind(templates))
    if kind == "product" and not study.kind and products.is_meant_for_signs(study):
        kind = "sign"
    if kind == "product":
        return products.learn(builder, study, templates)
    if study.backbone or study.train_on_photos:
        raise FiguregroundError(
            f"{builder.where}{'backbone' if study.backbone else 'train_on_photos'}: it is for "
            f"products, and these drawings are taken as {kind}s. Leave it out, or set the kind "
            "to product."
        )
    recipes = efforts.template_recipes(study, kind, len(classes), builder.where)
    parts: Parts = {"templates": templates}
    shapes: dict[str, dict[str, Any]] = {"templates": {"artwork": kind, "classes": classes}}
    if study.backgrounds:
        found, side = photos.scan_unlabelled(study.backgrounds, *places), BACKGROUND_SIDE
        if study.scenes:
            found, side = [found[row] for row in spread(len(found), SCENES)], SCENE_SIDE
        parts["backgrounds"] = found
        shapes["backgrounds"] = {"side": side, "crop": ["centre", 1], "classes": [""]}
    size = recipes["train"].options["size"]
    side, crop = (size, "whole") if kind == "sign" else (2 * size, "ink")
    if study.photos:
        parts["photos"] = photos.scan(study.photos, *places, allow_empty=True)
        photos.require_known(parts["photos"], classes, f"the templates in {study.templates}")
        shapes["photos"] = {"side": side, "crop": [crop, 1], "classes": classes}
    if study.unknown:
        parts["unknown"] = photos.scan_unlabelled(study.unknown, *places)
        shapes["unknown"] = {"side": side, "crop": [crop, 1], "classes": [""]}
    stores = builder.ingest(parts, shapes)

    recipe = {"method": recipes["train"].method, "options": recipes["train"].options}
    shown = recipe | {"skip_broken": study.skip_broken}
    preview = builder.stage("preview", shown, stores, modules=recipes["train"].modules)
    scenery = {key: job for key, job in stores.items() if key == "backgrounds"}

    def fresh(data: Job) -> Job:
        own = efforts.template_recipes(study, kind, len(data.settings["classes"]), builder.where)
        return builder.train(kind, own, study.seed, {"data": data, **scenery}, preview)

    train = fresh(stores["templates"])
    if kind in ("sign", "stroke") and not study.fresh:
        train = warm_start.planned(templates, stores["templates"], fresh, builder.root) or train
    asked = recipe | {"reject": study.reject or bool(study.unknown)}
    assess = builder.stage("page", asked, stores | {"train": train, "preview": preview})
    return {"preview": preview, "page": assess}


def _kind(templates: Sequence[Entry]) -> str:
    from figureground.synthesis.templates import guess_kind, is_blank  # scipy is slow to import

    opened = []
    for index in spread(len(templates), 24):
        with suppress(pictures.Broken):  # `ingest` lists those
            opened.append(drawings.open_drawing(templates[index]))
    opened = [drawing for drawing in opened if not is_blank(drawing)]
    return guess_kind(opened) if opened else "sign"
