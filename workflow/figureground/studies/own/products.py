"""The jobs behind `learn` on catalogue pictures."""

from typing import Any

from figureground.data.layouts import photos
from figureground.data.layouts.entries import Entry
from figureground.engine.declarations import settings_class
from figureground.engine.job import Job
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.config import merge
from figureground.specs.studies import DEFAULT_SETTING
from figureground.studies.needs import backbone_job
from figureground.studies.options import Learn
from figureground.studies.own.builder import Builder, Parts
from figureground.studies.products import FEWEST_PHOTOS, Products
from figureground.studies.recipes import Recipe, recipes

KIND = "product"
#: Of each picture.
COMPOSITES = {"quick": 6, "standard": 24, "long": 72}


def is_meant_for_signs(study: Learn) -> bool:
    """Whether it has options that only signs take, which then outweigh a guess of the kind."""
    own = settings_class("sign").model_fields.keys() - settings_class(KIND).model_fields.keys()
    return study.blur is not None or study.colour is not None or bool(own & study.settings.keys())


def _recipes(study: Learn, where: str) -> dict[str, Recipe]:
    for key in ("scenes", "blur", "colour"):
        if key in study.model_dump(exclude_defaults=True):
            raise FiguregroundError(
                f"{where}{key}: it is for signs, and these pictures are taken as products. "
                "Leave it out, or set the kind to sign."
            )
    for key in study.settings.keys() & {"photos", "pictures"}:
        raise FiguregroundError(f"{where}settings.{key}: it is for studies. Use train_on_photos.")
    values = study.model_dump(include={"size", "rotation"}, exclude_none=True)
    values = merge(values | {"composites": COMPOSITES[study.effort]}, study.settings)
    return recipes(KIND, values, DEFAULT_SETTING, f"{where}settings")


def _parts(builder: Builder, study: Learn, templates: list[Entry]) -> Parts:
    places, parts = (builder.unpacked, builder.ignored), {"templates": templates}
    for part in ("backgrounds", "unknown"):
        if folder := getattr(study, part):
            parts[part] = photos.scan_unlabelled(folder, *places)
    if study.photos:
        parts["photos"] = photos.scan(study.photos, *places, allow_empty=True)
        classes = photos.classes_of(templates)
        photos.require_known(parts["photos"], classes, f"the templates in {study.templates}")
    elif study.train_on_photos:
        raise FiguregroundError(f"{builder.where}train_on_photos: name them too, as photos.")
    if (study.reject or study.unknown) and len(parts.get("photos", ())) < FEWEST_PHOTOS:
        raise FiguregroundError(
            f"{builder.where}{'unknown' if study.unknown else 'reject'}: a threshold from "
            f"composites would refuse most real photos of products. Give {FEWEST_PHOTOS} or more "
            "of those as photos, leave it out, or set the kind to sign."
        )
    return parts


def learn(builder: Builder, study: Learn, templates: list[Entry]) -> dict[str, Job]:
    found, parts = _recipes(study, builder.where), _parts(builder, study, templates)
    options, classes = found["train"].options, photos.classes_of(templates)
    shape: dict[str, Any] = {"side": options["size"], "crop": ["centre", 1], "classes": [""]}
    shapes = dict.fromkeys(parts, shape) | {"photos": shape | {"classes": classes}}
    stores = builder.ingest(parts, shapes | {"templates": {"artwork": KIND, "classes": classes}})

    recipe = {"method": KIND, "options": options}
    preview = builder.stage("preview", recipe | {"skip_broken": study.skip_broken}, stores)
    names = {"study": builder.name, "setting": DEFAULT_SETTING, "seed": study.seed}
    backbone = backbone_job(study.backbone or backbones.DEFAULT, f"{builder.where}backbone")
    jobs = Products(names, backbone, 1, (preview,))
    scenery = {key: job for key, job in stores.items() if key == "backgrounds"}
    learned = {"composed": jobs.composed({"data": stores["templates"], **scenery}, options)}
    real = {
        f"pool {key}": jobs.described(stores[key]) for key in ("photos", "unknown") if key in parts
    }
    data = jobs.joined(learned | ({"photos": real["pool photos"]} if study.train_on_photos else {}))
    train = builder.train(KIND, found, study.seed, {"data": data}, preview)

    asked = {"reject": study.reject or bool(study.unknown), "trained": study.train_on_photos}
    inputs = stores | real | learned | {"train": train, "preview": preview, "backbone": backbone}
    assess = builder.stage("page", recipe | asked, inputs, modules=found["train"].modules)
    return {"preview": preview, "page": assess}
