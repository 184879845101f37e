"""Calibrates a model learned from drawings, and says what is known of it."""

from typing import Any

import torch

from figureground.data.parts import Part
from figureground.engine.delivery import DELIVERED
from figureground.evaluation.calibration import Answers, false_accepts
from figureground.evaluation.drawings import synthetic
from figureground.evaluation.scores import score, tabulate
from figureground.model.classifier import Classifier
from figureground.model.rejection import accepts
from figureground.report import learn, previews
from figureground.report.page import Page
from figureground.report.scores import mistakes, score_tables
from figureground.stages import _products
from figureground.studies.products import FEWEST_PHOTOS
from figureground.support import files
from figureground.support.jobs import JobContext, read_record
from figureground.training.jobs import snapshot_folders

SAMPLES = 1000


def preview(job: JobContext) -> None:
    previews.learn(job)


def assess(job: JobContext, device: torch.device) -> None:
    if "composed" in job.inputs:
        _products.assess(job, device)
        return
    parts, reject = Part.all(job), job.settings["reject"]
    model = Classifier.load(snapshot_folders(job.inputs["train"])[-1], device)
    photos, unknown = parts.get("photos"), parts.get("unknown")
    known, basis = (photos.store if photos else None), "your photos"
    if known is None or len(known) < FEWEST_PHOTOS:
        known, basis = synthetic(job, parts, SAMPLES, device), learn.SYNTHETIC
    answers = Answers.of(model, known, unknown.store if unknown else None)
    model.temperature, model.threshold = answers.fit(reject)

    # No image is scored by a temperature or a threshold that it helped to set.
    probabilities, accepted = answers.cross_fitted(reject)
    strangers = accepted[len(known) :]
    probabilities, accepted = probabilities[: len(known)], accepted[: len(known)]
    scored, described = (photos.store, "real photos") if photos else (known, learn.SYNTHETIC)
    if scored is not known:
        probabilities = model.predict(scored.inputs)
        accepted = accepts(probabilities.max(1), model.threshold)
    entries = photos.entries if photos else []
    predictions = tabulate(model, probabilities, scored.labels, [e.context for e in entries])
    scores = score(predictions.assign(accepted=accepted), model.threshold)

    finding = learn.finding(model, scores, described, basis)
    warnings = read_record(job.inputs["preview"])["results"]["warnings"]
    page = Page("A classifier learned from drawings", finding, warnings)
    page.sections += score_tables(scores, f"{described}, which it was not trained on")
    result: dict[str, Any] = {"finding": finding, "warnings": warnings}
    result |= {"scored_on": described, "scores": scores}
    if model.threshold is not None:
        result["false_accepts"] = rate = false_accepts(strangers) if len(strangers) else None
        result["explanation"] = learn.rejection(model.threshold, rate, basis)
        page.remarks.append(result["explanation"])
    page.sections += mistakes(scored, probabilities, [entry.name for entry in entries])

    folder = job.folder / DELIVERED
    model.save(folder)
    page.save(folder / "report.html")
    files.write_document(folder / "report.json", "report", result)
