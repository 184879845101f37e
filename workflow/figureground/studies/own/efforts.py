"""Turns a study's few options into the full settings of a method."""

import math
from typing import Any

from figureground.engine.declarations import settings_class
from figureground.errors import FiguregroundError
from figureground.specs.config import merge
from figureground.specs.studies import DEFAULT_SETTING
from figureground.studies.options import Compared, Debias, Learn
from figureground.studies.recipes import Recipe, recipes

#: Updates for 45 classes. Other numbers get theirs in proportion, within `SCALES`.
UPDATES = {
    "sign": {"quick": 450, "standard": 1200, "long": 6000},
    "sign-detector": {"quick": 600, "standard": 2200, "long": 6000},
    "stroke": {"quick": 800, "standard": 1500, "long": 9000},
}
SCALES = {"quick": (0.75, 8), "standard": (0.6, 8), "long": (0.75, 8)}
#: What teaches a reader of signs "none of these", and how many times the updates that takes.
DECOYS = {"batch_size": 48, "decoys": 32, "reconstruction": 3, "label_smoothing": 0.3}
REJECTING = 1.5
#: The side of photographs, unless they are smaller. A network of timm gets twice as much.
SIDES = {"quick": 48, "standard": 64, "long": 112}
#: The same for a frozen transformer, which reads even small images best when they are enlarged.
TRANSFORMER_SIDES = {"quick": 168, "standard": 224, "long": 336}
#: The most images that an audit's forest is grown on.
FOREST = {"quick": 4_000, "standard": 10_000, "long": 40_000}
STEPS = {"quick": 500, "standard": 1500, "long": 6000}
REPEATS = {"quick": 1, "standard": 3, "long": 5}
MOST_EPOCHS = 200


def template_recipes(study: Learn, kind: str, classes: int, where: str) -> dict[str, Recipe]:
    if study.scenes and kind != "sign":
        raise FiguregroundError(
            f"{where}scenes: it needs the kind sign, not {kind}. Leave that out."
        )
    method, (least, most) = "sign-detector" if study.scenes else kind, SCALES[study.effort]
    updates = round(UPDATES[method][study.effort] * min(max(classes / 45, least), most))
    values: dict[str, Any] = {"updates": updates} | _given(size=study.size)
    if method == "sign":
        values["network"] = "wide-sign-spotter" if study.effort == "long" else "sign-spotter"
        if study.reject or study.unknown:
            values |= DECOYS | {"updates": round(REJECTING * updates)}
            values["decoy_drawings"] = min(values["updates"], 3000)
    if kind == "sign":
        values["conditions"] = _given(rotation=study.rotation, blur=study.blur, fade=study.colour)
    else:
        for key in _given(blur=study.blur, colour=study.colour, backgrounds=study.backgrounds):
            raise FiguregroundError(
                f"{where}{key}: it is for signs, and these drawings are taken as strokes. "
                "Leave it out, or set the kind to sign."
            )
        values["hand"] = _given(rotation=study.rotation)
    return recipes(method, merge(values, study.settings), DEFAULT_SETTING, f"{where}settings")


def photo_recipes(
    study: Debias, method: str, shared: dict[str, Any], is_control: bool, where: str
) -> dict[str, Recipe]:
    """Every method gets the same network and schedule, and so the user's changes to those."""
    chosen = {k: v for k, v in study.settings.items() if not is_control or k in shared}
    if "epochs" in chosen:  # which then means what it says
        chosen = {"fewest_steps": 0} | chosen
    return recipes(method, merge(shared, chosen), DEFAULT_SETTING, f"{where}settings")


def pixel_settings(study: Debias | Compared, method: str, images: int, side: int) -> dict[str, Any]:
    steps, batch_size = STEPS[study.effort], 128 if side <= 32 else 64
    values: dict[str, Any] = {"network": "small-cnn", "optimiser": {"lr": 3e-3, "cosine": True}}
    if study.timm:
        steps, batch_size = steps // 5, 32
        values = {"network": f"timm/{study.timm}", "optimiser": {"lr": 5e-4, "cosine": True}}

    def epochs(steps: int) -> int:
        return min(max(round(steps / math.ceil(images / batch_size)), 1), MOST_EPOCHS)

    values |= {"batch_size": batch_size, "crop_area": 0.7, "flip": study.flip}
    kind, brief = settings_class(method), STEPS[study.effort] // 3
    own: dict[str, dict[str, Any]] = {
        "score": {"network": "small-cnn", "epochs": epochs(brief), "batch_size": batch_size},
        "context": {"network": "small-cnn", "steps": brief // 3, "rare": 20},
    }
    earlier = {s: values | {"epochs": 1} if s in kind.alike else own[s] for s in kind.earlier()}
    return merge(values | earlier | {"epochs": epochs(steps)}, kind.on_pixels)


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}
