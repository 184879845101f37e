"""The report of `learn`: what is known of a model that was learned from drawings or pictures."""

from pathlib import Path
from typing import Any

import torch

from figureground.data.layouts import annotations
from figureground.data.layouts.names import the
from figureground.data.parts import Part
from figureground.data.store import Store
from figureground.evaluation.calibration import KEPT, REFUSED
from figureground.evaluation.user_files import score_boxes
from figureground.model.classifier import Classifier
from figureground.report.card import SYNTHETIC
from figureground.report.page import Page, percent
from figureground.report.scores import mistakes, score_tables
from figureground.report.shipped import Evaluated, hand_over
from figureground.specs.artwork import ARTWORK, FEWEST_PHOTOS
from figureground.support.jobs import JobContext, read_record

REAL = "real photos"
SEARCHES = (
    "`figureground detect` searches whole photos. To measure that, give --photos some with COCO "
    "or YOLO boxes."
)


def write(job: JobContext, device: torch.device) -> None:
    parts, model = Part.all(job), Evaluated.open(job.inputs["evaluation"])
    templates, photos = parts["templates"], parts.get("photos")
    is_trained = model.job["settings"]["calibration"]["trained_on_test"]
    entries = photos.entries if photos else []
    scored, scored_on = (photos.store, REAL) if photos else (None, None)
    if not photos and model.basis:
        scored, scored_on = Store.open(model.folder / "synthetic"), SYNTHETIC
    scores = model.scores(scored, [entry.context for entry in entries]) if scored else None
    basis = SYNTHETIC if model.basis == "synthetic" else "your photos"
    threshold_basis = basis if model.basis else None

    classes = len(templates.store.classes)
    warnings = read_record(job.inputs["preview"])["results"]["warnings"]
    if ARTWORK[kind := templates.settings["artwork"]].backbone:
        finding = _of_products(model, classes, scores, is_trained, kind)
        pictures = "logos" if kind == "logo" else "catalogue pictures"
        page = Page(f"A classifier learned from {pictures}", finding, warnings)
    else:
        assert scores and scored_on
        finding = _of_drawings(model, classes, scores, scored_on, basis)
        page = Page("A classifier learned from drawings", finding, warnings)
    report: dict[str, Any] = {"finding": finding, "warnings": warnings}
    report |= {"scored_on": scored_on, "scores": scores}
    if model.threshold is not None:
        report["false_accepts"] = model.false_accepts
        report["explanation"] = _rejection(model.threshold, model.false_accepts, threshold_basis)
        page.remarks.append(report["explanation"])
    if "boxes" in job.settings:
        _add_detection(job, model, page, report, device)
    if scored and scores:
        how = "each by a model that was not trained on it" if is_trained else "none trained on"
        page.sections += score_tables(scores, f"{scored_on}, {how}")
        page.sections += mistakes(scored, model.probabilities, [entry.name for entry in entries])
    hand_over(job, model, page, report, entries if is_trained else ())


def _add_detection(
    job: JobContext, model: Evaluated, page: Page, report: dict[str, Any], device: torch.device
) -> None:
    """Score the detector on the user's photos with boxes, and put that first."""
    from figureground.report import detections  # torchvision is slow to import

    source, detector = Path(job.places["boxes"]), Classifier.load(model.folder / "model", device)
    scenes = annotations.scan(source, Path(job.places["unpacked"])) or []
    scores = score_boxes(detector, scenes, None, job.settings["skip_broken"])
    if others := annotations.other_classes(scenes, detector.classes, source):
        page.warnings.append(f"There is no drawing of {the('class', others)}, so none is scored.")
    page.warnings += [f"Skipped {each['path']}: {each['reason']}" for each in scores["broken"]]
    page.finding = detections.finding(scores).strip()
    page.sections += detections.score_tables(scores)
    report |= {"finding": page.finding, "warnings": page.warnings, "detection": scores}


def _accuracy(scores: dict[str, Any], scored_on: str, classes: int) -> str:
    return (
        f"The model names {percent(scores['accuracy'], *scores['interval'])} of "
        f"{scores['images']:,} {scored_on} correctly, among {classes} classes. "
    )


def _confidence(model: Evaluated, calibrated: str) -> str:
    unsure = " It is low for unrelated things." if model.abstains else ""
    return f"Its confidence is {calibrated}.{unsure} "


def _of_drawings(
    model: Evaluated, classes: int, scores: dict[str, Any], scored_on: str, basis: str
) -> str:
    """`scored_on` and `basis` name the images that it was scored and calibrated on."""
    text = _accuracy(scores, scored_on, classes)
    if scored_on != REAL:
        text += "Real photos are harder: to measure it on those, give a few with --photos. "
    text += _confidence(model, f"calibrated on {basis}")
    if model.detects:
        return f"{text}That figure is for crops of one object. {SEARCHES}"
    return text + "It reads crops of one object, not whole scenes: those need `learn --scenes`."


def _of_products(
    model: Evaluated, classes: int, scores: dict[str, Any] | None, is_trained: bool, kind: str
) -> str:
    """Only real photos give a figure, as composites are read far better than those."""
    if scores is None:
        text = (
            f"The model has learned {classes} classes. How well it reads real photos "
            "is not known: to find out, give a few with --photos. "
        )
    else:
        text = _accuracy(scores, REAL, classes)
    if is_trained:
        text += (
            "It is trained on them too, so that figure is by cross-validation. It is too low for a "
            "class with one photo, and too high if later photos differ more than yours do. "
        )
    text += _confidence(model, "calibrated on them" if model.basis else "not calibrated")
    if model.detects:
        return text + SEARCHES
    return text + f"It names the one {kind} that a photo mostly shows."


def _rejection(threshold: float, false_accepts: dict[str, Any] | None, basis: str | None) -> str:
    """`basis` names the images of its classes that set the threshold, if any did."""
    text = f"It answers 'none of these' below a confidence of {threshold:g}, "
    if false_accepts is None:
        if basis:
            text += f"which at least {KEPT:.0%} of its right answers on {basis} reach. "
        else:
            text += "which is the default. "
        text += (
            "How often it accepts other things cannot be known without photos of some: give them "
            "with --unknown."
        )
    else:
        rate = percent(*(false_accepts[key] for key in ("rate", "low", "high")))
        text += (
            f"set to refuse at least {REFUSED:.0%} of things like your unknown images. Of those "
            f"{false_accepts['images']:,} it accepts {rate}, by cross-validation."
        )
    if basis in (SYNTHETIC, None):
        text += (
            " It may refuse many real photos of its own classes: to set the threshold by those, "
            f"give {FEWEST_PHOTOS} or more with --photos."
        )
    return text
