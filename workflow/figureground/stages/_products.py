"""Previews and finishes a model that is learned from catalogue pictures."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from figureground.data.parts import Part
from figureground.data.store import Store
from figureground.engine.delivery import DELIVERED
from figureground.evaluation.calibration import FOLDS, Answers, false_accepts
from figureground.evaluation.scores import score, tabulate
from figureground.methods._base import build
from figureground.model import networks
from figureground.model.classifier import Classifier
from figureground.model.frozen import Frozen
from figureground.model.rejection import accepts
from figureground.report import learn
from figureground.report.page import Page
from figureground.report.scores import mistakes, score_tables
from figureground.studies.products import FEWEST_PHOTOS
from figureground.support import files
from figureground.support.jobs import JobContext, read_record
from figureground.support.seeding import Streams
from figureground.training.jobs import snapshot_folders
from figureground.training.loading import load_data


def _cross_validated(job: JobContext, photos: Part, device: torch.device) -> torch.Tensor:
    """Each photo's logits, from a model that was fitted without it or another of its item."""
    composed, real = Store.open(job.inputs["composed"]), photos.seen
    groups = np.unique(photos.groups(), return_inverse=True)[1]
    first = np.unique(groups, return_index=True)[1]
    folds = (real.labels[first].argsort(kind="stable").argsort() % FOLDS)[groups]
    logits = torch.zeros(len(real), len(real.classes))
    for held in (folds == fold for fold in np.unique(folds)):
        store = Store.joined([composed, real.take(np.flatnonzero(~held))])
        data = load_data(store, {}, {}, device)
        method = build(job.settings["method"], job.settings["options"], data, Streams(0, device))
        method.step(0)
        logits[torch.tensor(held)] = networks.apply(method.classifier, real.inputs[held]).cpu()
    return logits


def _scored(
    job: JobContext, model: Classifier, parts: dict[str, Part], page: Page, device: torch.device
) -> dict[str, Any]:
    """Calibrates `model` if there are photos enough, and adds their scores to `page`."""
    photos, unknown, reject = parts["photos"], parts.get("unknown"), job.settings["reject"]
    count, is_trained = len(photos.store), job.settings["trained"]
    answers = Answers.of(model, photos.seen, unknown.seen if unknown else None)
    if is_trained:
        logits = torch.cat([_cross_validated(job, photos, device), answers.logits[count:]])
        answers = replace(answers, logits=logits)
    if is_calibrated := reject or count >= FEWEST_PHOTOS:
        model.temperature, model.threshold = answers.fit(reject)
        probabilities, accepted = answers.cross_fitted(reject)
    else:
        probabilities = answers.probabilities(1)
        accepted = accepts(probabilities.max(1), None)
    probabilities, contexts = probabilities[:count], [e.context for e in photos.entries]
    predictions = tabulate(model, probabilities, photos.store.labels, contexts)
    scores = score(predictions.assign(accepted=accepted[:count]), model.threshold)

    page.finding = learn.products(model, scores, is_trained, is_calibrated)
    how = "each by a model that was not trained on it" if is_trained else "none trained on"
    page.sections += score_tables(scores, f"real photos, {how}")
    page.sections += mistakes(photos.store, probabilities, [e.name for e in photos.entries])
    result: dict[str, Any] = {"scored_on": "real photos", "scores": scores}
    if model.threshold is not None:
        result["false_accepts"] = rate = false_accepts(accepted[count:]) if unknown else None
        result["explanation"] = learn.rejection(model.threshold, rate, "your photos")
        page.remarks.append(result["explanation"])
    return result


def assess(job: JobContext, device: torch.device) -> None:
    parts = Part.all(job)
    model = Classifier.load(snapshot_folders(job.inputs["train"])[-1], device)
    warnings = read_record(job.inputs["preview"])["results"]["warnings"]
    page = Page("A classifier learned from catalogue pictures", learn.products(model), warnings)
    result: dict[str, Any] = {"scored_on": None, "scores": None}
    if "photos" in parts:
        result = _scored(job, model, parts, page, device)

    folder = job.folder / DELIVERED
    model.crop = ("centre", 1)
    model.frozen = Frozen.of(job.inputs["composed"], job.inputs["backbone"])
    model.save(folder)
    page.save(folder / "report.html")
    result = {"finding": page.finding, "warnings": warnings} | result
    files.write_document(folder / "report.json", "report", result)
