"""Calibrates a run's model for use, on the best images that its study has for that."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from figureground.data.store import Store
from figureground.evaluation.calibration import FOLDS, Answers, false_accepts
from figureground.evaluation.drawings import synthetic
from figureground.methods._base import build
from figureground.model import networks
from figureground.model.classifier import Classifier, accepts
from figureground.specs.artwork import FEWEST_PHOTOS
from figureground.support.seeding import Streams
from figureground.training.loading import load_data

#: How many synthetic images calibrate a model that has too few photos.
SAMPLES = 1000


@dataclass(frozen=True)
class Calibrated:
    """A calibrated model's answers. No image is scored by a temperature that it helped to set."""

    #: The images that it was calibrated on: "validation", "test", "synthetic", or None.
    basis: str | None
    #: The test images of its classes, or else the synthetic ones. There may be neither.
    scored: Store | None
    probabilities: NDArray[np.float32]
    accepted: NDArray[np.bool_]
    #: How often it accepts images of no class, if it has a threshold and there are any.
    false_accepts: dict[str, Any] | None = None


def calibrate(
    model: Classifier,
    inputs: dict[str, Path],
    training: dict[str, Any],
    reject: bool,
    trained_on_test: bool,
    device: torch.device,
) -> Calibrated:
    """Set the model's temperature, and with `reject` its threshold.

    Validation images serve if there are any. Otherwise the test images do, by cross-fitting, or
    if those are too few, synthetic ones. `training` holds the settings of the model's training.
    """
    validation, test, unknown = (
        Store.open(inputs[name]) if name in inputs else None
        for name in ("validation", "test", "unknown")
    )
    if validation is not None and test is not None:
        return _on_validation(model, validation, test, reject)
    has_photos = test is not None and len(test) >= FEWEST_PHOTOS
    if has_photos or "features" in inputs:  # composites are read far better than photos
        if test is None:
            return Calibrated(None, None, np.zeros((0, 0), np.float32), np.zeros(0, bool))
        answers = Answers.of(model, test, unknown)
        if trained_on_test:
            held_out = _cross_validated(Store.open(inputs["features"]), test, training, device)
            answers = replace(answers, logits=torch.cat([held_out, answers.logits[len(test) :]]))
        if has_photos or reject:
            return _cross_fitted(model, answers, test, "test", reject)
        probabilities = answers.probabilities(1)[: len(test)]
        return Calibrated(None, test, probabilities, np.ones(len(test), bool))

    drawn = synthetic(inputs, training, SAMPLES, device)
    found = _cross_fitted(model, Answers.of(model, drawn, unknown), drawn, "synthetic", reject)
    if test is None:
        return found
    probabilities, accepted = _answers(model, test)
    return replace(found, scored=test, probabilities=probabilities, accepted=accepted)


def _answers(model: Classifier, images: Store) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    probabilities = model.predict(images.inputs)
    return probabilities, accepts(probabilities.max(1), model.threshold)


def _on_validation(model: Classifier, validation: Store, test: Store, reject: bool) -> Calibrated:
    """Calibrate on the validation images. Test images of classes not learned count as unknown."""
    is_possible = len(validation.only(model.classes)) > 0
    if is_possible:
        model.temperature, model.threshold = Answers.of(model, validation).fit(reject)
    unknown, rate = test.only([name for name in test.classes if name not in model.classes]), None
    if reject and is_possible and len(unknown):
        rate = {"classes": unknown.classes, **false_accepts(_answers(model, unknown)[1])}
    known = test.only(model.classes)
    return Calibrated("validation" if is_possible else None, known, *_answers(model, known), rate)


def _cross_fitted(
    model: Classifier, answers: Answers, known: Store, basis: str, reject: bool
) -> Calibrated:
    """Calibrate by cross-fitting. `answers` are for `known`, followed by any images of no class."""
    model.temperature, model.threshold = answers.fit(reject)
    probabilities, accepted = answers.cross_fitted(reject)
    count = len(known)
    rate = false_accepts(accepted[count:]) if reject and len(accepted) > count else None
    return Calibrated(basis, known, probabilities[:count], accepted[:count], rate)


def _cross_validated(
    composites: Store, photos: Store, training: dict[str, Any], device: torch.device
) -> torch.Tensor:
    """Each photo's logits, from a model that was fitted without it or another of its item."""
    groups = np.unique(photos.groups(), return_inverse=True)[1]
    first = np.unique(groups, return_index=True)[1]
    folds = (photos.labels[first].argsort(kind="stable").argsort() % FOLDS)[groups]
    logits = torch.zeros(len(photos), len(photos.classes))
    for held in (folds == fold for fold in np.unique(folds)):
        store = Store.joined([composites, photos.take(np.flatnonzero(~held))])
        data = load_data(store, {}, {}, device)
        method = build(training["method"], training["options"], data, Streams(0, device))
        method.step(0)
        logits[torch.tensor(held)] = networks.apply(method.classifier, photos.inputs[held]).cpu()
    return logits
