"""What the report of `learn` says of its model."""

from typing import Any

from figureground.evaluation.calibration import KEPT, REFUSED
from figureground.model.classifier import Classifier
from figureground.report.page import percent
from figureground.studies.products import FEWEST_PHOTOS

SYNTHETIC = "synthetic images"


def finding(model: Classifier, scores: dict[str, Any], scored: str, basis: str) -> str:
    """`scored` and `basis` name the images that it was scored and calibrated on."""
    text = (
        f"The model names {percent(scores['accuracy'], *scores['interval'])} of "
        f"{scores['images']:,} {scored} correctly, among {len(model.classes)} classes. "
    )
    if scored != "real photos":
        text += "That is no measure of real photos: to get one, give a few with --photos. "
    text += f"Its confidence is calibrated on {basis}. "
    if model.abstains:
        text += "It leaves room for 'none of these', and so can be well below the accuracy. "
    if model.detects:
        return text + (
            "Those are crops. `figureground detect` searches whole photos, and `figureground "
            "evaluate` measures that on photos with COCO or YOLO boxes. It passes over objects "
            "that differ from their drawing, as many real logos do."
        )
    return text + "It reads crops of one object, not whole scenes: those need `learn --scenes`."


def products(
    model: Classifier,
    scores: dict[str, Any] | None = None,
    is_trained: bool = False,
    is_calibrated: bool = False,
) -> str:
    """Composites are read far better than photos, so no figure comes from them."""
    if scores is None:
        text = (
            f"The model has learned {len(model.classes)} classes. How well it reads real photos "
            "is not known: to find out, give a few with --photos. "
        )
    else:
        text = (
            f"The model names {percent(scores['accuracy'], *scores['interval'])} of "
            f"{scores['images']:,} real photos correctly, among {len(model.classes)} classes. "
        )
    if is_trained:
        text += (
            "It is trained on them too, so that is by cross-validation, which says too little of "
            "a class with one photo, and too much if your photos are more alike than later ones. "
        )
    text += "Its confidence is " + ("calibrated on them. " if is_calibrated else "not calibrated. ")
    return text + "It names the one product that a photo mostly shows."


def rejection(threshold: float, false_accepts: dict[str, Any] | None, basis: str) -> str:
    text = f"It answers 'none of these' below a confidence of {threshold:g}, "
    if false_accepts is None:
        text += (
            f"which {KEPT:.0%} of its right answers on {basis} reach. How often it accepts other "
            "things cannot be known without photos of some: give them with --unknown."
        )
    else:
        rate = percent(*(false_accepts[key] for key in ("rate", "low", "high")))
        text += (
            f"set to refuse at least {REFUSED:.0%} of things like your unknown images. Of those "
            f"{false_accepts['images']:,} it accepts {rate}, by cross-validation."
        )
    if basis == SYNTHETIC:
        text += (
            " It may refuse many real photos of its own classes: to set the threshold by those, "
            f"give {FEWEST_PHOTOS} or more with --photos."
        )
    return text
