"""Fits a model's temperature and familiarity, and sets the threshold for "none of these"."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import optimize
from torch import Tensor

from figureground.data.store import Store, batches
from figureground.model import networks
from figureground.model.classifier import Classifier, accepts, class_probabilities, with_none
from figureground.model.familiarity import evidence, log_odds
from figureground.support.intervals import share

KEPT = 0.95  # the share of right answers that a threshold lets through
REFUSED = 0.95  # the share of a user's unknown images that it stops
FOLDS, BATCH = 5, 256
#: The odds of an image of no class that a familiarity expects. Higher ones would make a model less
#: sure of poor photos of its own classes.
UNKNOWN_ODDS = 0.15
#: The penalty on the familiarity's squared weights.
PENALTY = 1e-4


@dataclass(frozen=True)
class Calibration:
    temperature: float
    threshold: float | None = None
    #: The weights of a `Familiarity`, if the model is to have one.
    weights: Tensor | None = None

    def give_to(self, model: Classifier) -> None:
        model.temperature, model.threshold = self.temperature, self.threshold
        if model.familiarity and self.weights is not None:
            model.familiarity.weights.copy_(self.weights)


@torch.no_grad()
def readings(model: Classifier, images: NDArray[Any]) -> Iterator[tuple[Tensor, Tensor]]:
    """`Classifier.read` for each batch of a store's inputs."""
    device = next(model.eval().parameters()).device
    for batch in batches(images, BATCH):
        yield model.read(networks.to_unit(torch.from_numpy(batch).to(device)))


def logits_and_evidence(model: Classifier, images: NDArray[Any]) -> tuple[Tensor, Tensor]:
    """The logits of a model with a familiarity before that is applied, and what it goes by."""
    assert model.familiarity
    means = model.familiarity.means
    pairs = [(each[0], evidence(*each, means)) for each in readings(model, images)]
    logits, found = (torch.cat(each).cpu() for each in zip(*pairs, strict=True))
    return logits, found


@dataclass(frozen=True)
class Answers:
    """A model's logits for some images. The label -1 is that of an image of no class."""

    logits: Tensor
    labels: Tensor
    abstains: bool
    #: For a model with a familiarity: the images' evidence, and the weights that it has so far.
    evidence: Tensor | None = None
    weights: Tensor | None = None
    #: The evidence of synthetic images of no class. With it, those weights are fitted anew.
    outliers: Tensor | None = None

    @classmethod
    def of(cls, model: Classifier, known: Store, unknown: Store | None = None) -> Self:
        stores = [known.only(model.classes), *([unknown] if unknown else [])]
        labels = torch.tensor(stores[0].labels)
        labels = F.pad(labels, (0, len(unknown) if unknown else 0), value=-1)
        if not model.familiarity:
            logits = torch.cat([networks.apply(model, store.inputs).cpu() for store in stores])
            return cls(logits, labels, model.abstains)
        pairs = [logits_and_evidence(model, store.inputs) for store in stores]
        logits, found = map(torch.cat, zip(*pairs, strict=True))
        return cls(logits, labels, False, found, model.familiarity.weights.cpu().clone())

    def __getitem__(self, rows: Tensor) -> Self:
        found = None if self.evidence is None else self.evidence[rows]
        return replace(self, logits=self.logits[rows], labels=self.labels[rows], evidence=found)

    def probabilities(self, calibration: Calibration) -> NDArray[np.float32]:
        shares = class_probabilities(self.logits / calibration.temperature, self.abstains)
        if self.evidence is not None and calibration.weights is not None:
            shares = shares * log_odds(self.evidence, calibration.weights).sigmoid()
        return shares.numpy()

    def fit(self, reject: bool, highest: float = 1) -> Calibration:
        """The temperature, any familiarity, and the threshold if one is wanted.

        Only images of no class can raise the threshold above `highest`.
        """
        found = Calibration(self[self.labels >= 0]._temperature(), None, self._familiarity())
        return replace(found, threshold=self._threshold(found, highest)) if reject else found

    def _temperature(self) -> float:
        logits = with_none(self.logits, self.abstains)
        doubt = 1 / (len(logits) + 2)  # a few images without an error prove no certainty

        def loss(log_temperature: float) -> float:
            scaled = logits / math.exp(log_temperature)
            return F.cross_entropy(scaled, self.labels, label_smoothing=doubt).item()

        return round(math.exp(optimize.minimize_scalar(loss, bounds=(-2.5, 2.5)).x), 4)

    def _familiarity(self) -> Tensor | None:
        if self.evidence is None or self.outliers is None:
            return self.weights
        from sklearn.linear_model import LogisticRegression  # takes a second

        known = self.evidence[self.labels >= 0]
        others = torch.cat([self.evidence[self.labels < 0], self.outliers])
        is_known = np.arange(len(known) + len(others)) < len(known)
        shares = np.where(is_known, 1 / len(known), UNKNOWN_ODDS / len(others))
        fitted = LogisticRegression(C=1 / PENALTY, max_iter=1000)
        fitted.fit(torch.cat([known, others]).double().numpy(), is_known, shares)
        return torch.tensor([*fitted.coef_[0], *fitted.intercept_], dtype=torch.float32)

    def _threshold(self, calibration: Calibration, highest: float) -> float:
        probabilities, labels = self.probabilities(calibration), self.labels.numpy()
        confidence, is_right = probabilities.max(1), probabilities.argmax(1) == labels
        # Illegible images would drag the threshold down.
        known = confidence[is_right if is_right.any() else labels >= 0]
        keeping = math.floor(1e4 * np.quantile(known, 1 - KEPT, method="lower")) / 1e4
        keeping = min(keeping, highest)
        if not len(unknown := confidence[labels < 0]):
            return keeping
        lowest = refusing(unknown)
        return max(lowest, round((lowest + keeping) / 2, 6))  # midway, where both can be met

    def cross_fitted(
        self, reject: bool, highest: float = 1
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Each image's probabilities and whether it is accepted, calibrated on the other folds."""
        order = torch.randperm(len(self.labels), generator=torch.Generator().manual_seed(0))
        folds = order[self.labels[order].argsort(stable=True)].argsort() % FOLDS
        probabilities, accepted = np.zeros(self.logits.shape, "f4"), np.zeros(len(folds), bool)
        for held in (folds == fold for fold in folds.unique()):
            calibration = self[~held].fit(reject, highest)
            probabilities[held.numpy()] = found = self[held].probabilities(calibration)
            accepted[held.numpy()] = accepts(found.max(1), calibration.threshold)
        return probabilities, accepted


def refusing(confidence: NDArray[np.float32]) -> float:
    """The lowest threshold that refuses the share `REFUSED` of unknown images like these.

    It is the conformal quantile, which holds for new images of the same kind.
    """
    if not len(confidence):
        return 0
    rank = min(math.ceil(REFUSED * (len(confidence) + 1)), len(confidence))
    return min(math.floor(1e6 * float(np.sort(confidence)[rank - 1]) + 1) / 1e6, 1)


def false_accepts(accepted: NDArray[np.bool_]) -> dict[str, Any]:
    """The share of images of no class that are accepted, with its 95% interval."""
    rate, low, high = share(int(accepted.sum()), len(accepted))
    return {"images": len(accepted), "rate": rate, "low": low, "high": high}
