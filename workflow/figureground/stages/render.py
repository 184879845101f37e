"""Prepare drawings as templates. Training images are drawn later, as they need the live model."""

from typing import TypedDict

from figureground.data.store import Store
from figureground.specs.stage import STORE, Stage
from figureground.support.jobs import JobContext
from figureground.synthesis.templates import prepare_glyphs, prepare_pictures, prepare_signs


class Settings(TypedDict, total=False):
    mask: str
    product: bool
    logo: bool
    stroke_width: int | None


STAGE = Stage("cache/render/{source}-{key}", Settings, inputs=("data",), outputs=(STORE,))


def run(job: JobContext[Settings]) -> None:
    drawings, settings = Store.open(job.inputs["data"]), job.settings
    if "mask" in settings:
        templates = prepare_signs(drawings, settings["mask"])
    elif "product" in settings:
        templates = prepare_pictures(drawings, "product")
    elif "logo" in settings:
        templates = prepare_pictures(drawings, "logo")
    else:
        templates = prepare_glyphs(drawings, settings["stroke_width"])
    job.results |= templates.save(job.folder)
