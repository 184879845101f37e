"""Checks, before any job, that an experiment's method and settings suit its study."""

import re
from functools import cache
from pathlib import Path
from typing import Any

from figureground.engine.declarations import settings_class
from figureground.errors import FiguregroundError
from figureground.specs import backbones
from figureground.specs.settings import CUE_ID, DEFAULT_METHODS
from figureground.specs.studies import CueStudy, Study, TemplateStudy
from figureground.specs.validation import require
from figureground.studies.needs import needs_of
from figureground.studies.recipes import Recipe
from figureground.support import registry


@cache
def methods_of(family: str, wanted: str) -> list[str]:
    """The names of the family's methods, or only `wanted` if it is one, which is much quicker."""
    names = registry.names("methods")
    if wanted in names and settings_class(wanted).study == family:
        return [wanted]
    return [name for name in names if settings_class(name).study == family]


def check_method(method: Any, family: str, where: str) -> None:
    if isinstance(method, str) and registry.is_file(method):
        if not Path(method).expanduser().is_file():
            raise FiguregroundError(
                f"{where}: there is no file {Path(method).absolute()}. Correct the path."
            )
        if settings_class(method).study != family:
            raise FiguregroundError(
                f'{where}: its Settings is for other studies. Set study = "{family}".'
            )
    else:
        require(method, methods_of(family, str(method)), where, f"{family} method")


def check_labels(study: Study, method: str, where: str) -> None:
    needed = settings_class(method).labels
    serves = study.labels in needed or (study.labels and study.kind == "images")
    if study.kind == "sets" and settings_class(method).balanced_set:
        raise FiguregroundError(
            f"{where}: {method} needs held-out images with balanced contexts, and {study.title} "
            "has none. Choose another method."
        )
    if needed and not serves:
        kinds = " or ".join(kind.removesuffix("s") for kind in needed)
        raise FiguregroundError(
            f"{where}: {method} needs {kinds} labels, and {study.title} has none. "
            "Choose a method that needs only class labels, or another study."
        )


def check_cached(study: Study, recipe: Recipe, where: str) -> None:
    key = "backbone" if getattr(study, "backbone", None) else "cached"
    cached, options = getattr(study, key, None), recipe.options
    heads = ["feature-head", "mlp"]
    if key == "backbone":
        heads = ["token-head", "cosine-head", "captioned-head", *heads]
    if cached and options["network"] not in heads:
        raise FiguregroundError(
            f"{where}.network: the study trains on the cached features of {cached}. Use "
            f"{' or '.join(heads)}, or set `{key}` to null."
        )
    if key == "backbone" and "pixels" in needs_of(recipe.method):
        raise FiguregroundError(f"{where}: {recipe.method} needs pixels. Set `backbone` to null.")
    if cached and options.get("augment", "none") != "none":
        raise FiguregroundError(f"{where}.augment: cached features are no images. Set it to none.")
    if cached and options.get("operators"):
        raise FiguregroundError(f"{where}.operators: cached features are no images. Set it to [].")
    if cached and "attention" in getattr(study, "analyses", ()):
        raise FiguregroundError(f"{where}.analyses: attention needs images. Remove it or `cached`.")


def check_sweeps(study: Study, name: str, recipe: Recipe, where: str) -> None:
    numbers = [key for key, value in recipe.options.items() if type(value) in (int, float)]
    for key, grid in getattr(study, "tables", {}).items():
        if grid.sweep and name in grid.experiments:
            require(grid.sweep, numbers, f"{where}.tables.{key}.sweep", f"number of {name}")


def check_artwork(study: Study, method: str, where: str) -> None:
    if not isinstance(study, TemplateStudy):
        return
    if study.artwork not in settings_class(method).artwork:
        raise FiguregroundError(
            f"{where}.method: {method} does not take {study.artwork} artwork. Choose another."
        )
    artwork = study.kind_of_artwork
    if artwork.backbone and not study.backbone:
        raise FiguregroundError(
            f"{where}: a study of {artwork.name}s needs a `backbone`. Name one."
        )
    if "scenes" in study.analyses and artwork.backbone and not study.scenes:
        raise FiguregroundError(f"{where}.analyses: scenes needs a detector. Set `scenes: true`.")
    if study.scenes and study.backbone and not backbones.locate(study.backbone).reads_text:
        raise FiguregroundError(
            f"{where}.scenes: with {study.backbone}, a model cannot tell its classes from other "
            f"things in a photo. Use the backbone {artwork.backbone}."
        )
    if others := [name for name in study.analyses if name not in artwork.analyses]:
        raise FiguregroundError(
            f"{where}.analyses: {others[0]} is not for {artwork.name}s. Keep only "
            f"{' and '.join(artwork.analyses)}, or give []."
        )


def check_removal(study: Study, method: str, where: str) -> None:
    if not isinstance(study, CueStudy):
        return
    if study.ignore and not study.remove_cues:
        raise FiguregroundError(f"{where}.ignore: it needs `remove_cues: true`. Add that.")
    if study.kind == "sets" and not all(re.fullmatch(CUE_ID, word) for word in study.ignore):
        raise FiguregroundError(f"{where}.ignore: a benchmark takes only ids, such as cue-1.")
    if study.remove_cues and not (study.backbone and settings_class(method).fallbacks):
        raise FiguregroundError(
            f"{where}.remove_cues: it is for {DEFAULT_METHODS[True]}, and not {method}. Remove it."
        )
