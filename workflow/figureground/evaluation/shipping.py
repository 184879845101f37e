"""Calibrates a run's model for use, on the best images that its study has for that."""

from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray

from figureground.data.store import Store
from figureground.evaluation.calibration import (
    FOLDS,
    Answers,
    Calibration,
    false_accepts,
    logits_and_evidence,
    readings,
    refusing,
)
from figureground.evaluation.drawings import outliers, synthetic
from figureground.methods._base import build
from figureground.model.classifier import Classifier, accepts
from figureground.model.familiarity import Familiarity
from figureground.specs.artwork import FEWEST_PHOTOS
from figureground.support.seeding import Streams
from figureground.training.loading import load_data

#: How many synthetic images calibrate a model that has too few photos.
SAMPLES = 1000
#: The highest threshold that synthetic images may set, as real photos are read less surely.
SYNTHETIC_THRESHOLD = 0.8
#: The threshold of a model of products or logos, where no photos set one.
ENCODER_THRESHOLD = 0.5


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
    held_out: bool = False,
) -> Calibrated:
    """Set the model's temperature, with `reject` its threshold, and for drawings its familiarity.

    Validation images serve if there are any. Otherwise the test images do, by cross-fitting, or
    if those are too few or `held_out`, synthetic ones. `training` holds the training's settings.
    """
    validation, test, unknown = (
        Store.open(inputs[name]) if name in inputs else None
        for name in ("validation", "test", "unknown")
    )
    if validation is not None and test is not None:
        return _on_validation(model, validation, test, reject)
    has_photos = test is not None and len(test) >= FEWEST_PHOTOS and not held_out
    if "features" in inputs:  # composites are read far better than photos, and calibrate nothing
        if test is None or not (has_photos or trained_on_test):
            return _without_photos(model, test, None, unknown, reject)
        answers = Answers.of(model, test, unknown if has_photos else None)
        if trained_on_test:
            answers = _cross_validated(answers, inputs, test, training, device)
        if has_photos:
            return _cross_fitted(model, answers, test, "test", reject)
        return _without_photos(model, test, answers, unknown, reject)

    training = training | {"classes": model.classes}
    drawn, others = synthetic(inputs, training, SAMPLES, device), None
    if not model.detects:  # a detector has been trained to refuse scenery
        model.familiarity = Familiarity(_means(model, drawn), torch.zeros(4)).to(device)
        shown = outliers(model, inputs, training, device)
        others = torch.cat([logits_and_evidence(model, images)[1] for images in shown])
    if has_photos and test is not None:
        answers = replace(Answers.of(model, test, unknown), outliers=others)
        return _cross_fitted(model, answers, test, "test", reject)
    answers = replace(Answers.of(model, drawn, unknown), outliers=others)
    found = _cross_fitted(model, answers, drawn, "synthetic", reject, SYNTHETIC_THRESHOLD)
    if test is None:
        return found
    probabilities, accepted = _answers(model, test)
    return replace(found, scored=test, probabilities=probabilities, accepted=accepted)


def _without_photos(
    model: Classifier,
    test: Store | None,
    held_out: Answers | None,
    unknown: Store | None,
    reject: bool,
) -> Calibrated:
    """For a model on an encoder, with too few photos to change the calibration of its method.

    If it was trained on `test`, then `held_out` are the answers of cross-validation.
    """
    rate = None
    if reject:
        model.threshold = ENCODER_THRESHOLD
    if reject and unknown is not None:
        confidence = model.predict(unknown.inputs).max(1)
        model.threshold = max(refusing(confidence), ENCODER_THRESHOLD)
        folds = np.arange(len(confidence)) % FOLDS
        by_others = [max(refusing(confidence[folds != k]), ENCODER_THRESHOLD) for k in range(FOLDS)]
        rate = false_accepts(confidence >= np.array(by_others)[folds])
    if test is None:
        return Calibrated(None, None, np.zeros((0, 0), np.float32), np.zeros(0, bool), rate)
    if held_out is None:
        found = model.predict(test.inputs)
    else:
        found = held_out.probabilities(Calibration(model.temperature, None, held_out.weights))
    return Calibrated(None, test, found, accepts(found.max(1), model.threshold), rate)


def _means(model: Classifier, images: Store) -> torch.Tensor:
    """(classes, F): the direction of each class's mean features, or zeros without an image."""
    features = torch.cat([each.float().mean(1).cpu() for _, each in readings(model, images.inputs)])
    labels = torch.tensor(images.labels)
    sums = torch.zeros(len(model.classes), features.shape[1]).index_add(0, labels, features)
    return F.normalize(sums, dim=1)


def _answers(model: Classifier, images: Store) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
    probabilities = model.predict(images.inputs)
    return probabilities, accepts(probabilities.max(1), model.threshold)


def _on_validation(model: Classifier, validation: Store, test: Store, reject: bool) -> Calibrated:
    """Calibrate on the validation images. Test images of classes not learned count as unknown."""
    is_possible = len(validation.only(model.classes)) > 0
    if is_possible:
        Answers.of(model, validation).fit(reject).give_to(model)
    unknown, rate = test.only([name for name in test.classes if name not in model.classes]), None
    if reject and is_possible and len(unknown):
        rate = {"classes": unknown.classes, **false_accepts(_answers(model, unknown)[1])}
    known = test.only(model.classes)
    return Calibrated("validation" if is_possible else None, known, *_answers(model, known), rate)


def _cross_fitted(
    model: Classifier, answers: Answers, known: Store, basis: str, reject: bool, highest: float = 1
) -> Calibrated:
    """Calibrate by cross-fitting. `answers` are for `known`, followed by any images of no class."""
    answers.fit(reject, highest).give_to(model)
    probabilities, accepted = answers.cross_fitted(reject, highest)
    count = len(known)
    rate = false_accepts(accepted[count:]) if reject and len(accepted) > count else None
    return Calibrated(basis, known, probabilities[:count], accepted[:count], rate)


def _cross_validated(
    answers: Answers,
    inputs: dict[str, Path],
    photos: Store,
    training: dict[str, Any],
    device: torch.device,
) -> Answers:
    """`answers`, with each photo's from a model fitted without it or another of its item."""
    groups = np.unique(photos.groups(), return_inverse=True)[1]
    first = np.unique(groups, return_index=True)[1]
    folds = (photos.labels[first].argsort(kind="stable").argsort() % FOLDS)[groups]
    composites, answers = Store.open(inputs["features"]), deepcopy(answers)
    captions = {name: folder for name, folder in inputs.items() if name == "captions"}
    for fold in np.unique(folds):
        held = np.flatnonzero(folds == fold)
        store = Store.joined([composites, photos.take(np.flatnonzero(folds != fold))])
        data = load_data(store, captions, {}, device)
        method = build(training["method"], training["options"], data, Streams(0, device))
        method.step(0)
        found = Answers.of(method.classifier, photos.take(held))
        answers.logits[held] = found.logits
        if answers.evidence is not None and found.evidence is not None:
            answers.evidence[held] = found.evidence
    return answers
