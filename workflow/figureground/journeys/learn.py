"""Calibrates a model learned from drawings, and says what is known of it."""

import torch

from figureground import files
from figureground.analysis.calibration import calibrate, rehearse
from figureground.analysis.scoring import score
from figureground.journeys.parts import Part
from figureground.journeys.samples import synthetic
from figureground.model import Classifier
from figureground.plan.own.outputs import DELIVERED
from figureground.report.own_page import Page, percent
from figureground.report.scores import mistakes, rejection_table, score_tables
from figureground.stage import Stage, read_record
from figureground.training.jobs import snapshot_folders

SAMPLES = 1000
FEWEST_PHOTOS = 30  # to calibrate on


def assess(stage: Stage, device: torch.device) -> None:
    parts = Part.all(stage)
    model = Classifier.load(snapshot_folders(stage.inputs["train"])[-1], device)
    samples, photos = synthetic(stage, parts, SAMPLES, device), parts.get("photos")
    known, basis = samples, "synthetic images"
    if photos and len(photos.store) >= FEWEST_PHOTOS:
        known, basis = photos.store, "your photos"
    calibrate(model, known, reject="rehearsal" in stage.inputs)

    scored, described = (photos.store, "real photos") if photos else (samples, "synthetic images")
    probabilities = model.predict(scored.images)
    scores = score(
        model, probabilities, scored.labels, [e.context for e in photos.entries] if photos else ()
    )
    finding = (
        f"The model names {percent(scores['accuracy'], *scores['interval'])} of {len(scored):,} "
        f"{described} correctly, among {len(model.classes)} classes. "
    )
    if not photos:
        finding += "That is no measure of real photos: to get one, give a few with --photos. "
    finding += (
        f"Its confidence is calibrated on {basis}. It reads crops of one object, not whole scenes."
    )
    warnings = read_record(stage.inputs["preview"])["results"]["warnings"]
    page = Page("A classifier learned from drawings", finding, warnings)
    page.sections += score_tables(scores, f"{described}, which it was not trained on")
    result = {"finding": finding, "warnings": warnings, "scored_on": described, "scores": scores}
    if model.threshold is not None:
        second = Classifier.load(snapshot_folders(stage.inputs["rehearsal"])[-1], device)
        result["false_accepts"] = rehearsal = rehearse(second, known, known)
        page.sections.append(rejection_table(model.threshold, rehearsal, basis))
    page.sections += mistakes(
        scored, probabilities, [e.name for e in photos.entries] if photos else []
    )

    folder = stage.folder / DELIVERED
    model.save(folder)
    page.save(folder / "report.html")
    files.write_document(folder / "report.json", "report", result)
