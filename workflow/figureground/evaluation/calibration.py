"""Calibrates confidences by temperature scaling, and sets the threshold for "none of these"."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import optimize
from torch import Tensor

from figureground.data.store import Store
from figureground.model import networks
from figureground.model.classifier import Classifier, accepts, class_probabilities, with_none
from figureground.support.intervals import share

KEPT = 0.95  # the share of right answers that a threshold lets through
REFUSED = 0.95  # the share of a user's unknown images that it stops
FOLDS = 5


@dataclass(frozen=True)
class Answers:
    """A model's logits for some images. The label -1 is that of an image of no class."""

    logits: Tensor
    labels: Tensor
    abstains: bool

    @classmethod
    def of(cls, model: Classifier, known: Store, unknown: Store | None = None) -> Self:
        stores = [known.only(model.classes), *([unknown] if unknown else [])]
        logits = torch.cat([networks.apply(model, store.inputs).cpu() for store in stores])
        labels = torch.tensor(stores[0].labels)
        return cls(logits, F.pad(labels, (0, len(logits) - len(labels)), value=-1), model.abstains)

    def __getitem__(self, rows: Tensor) -> Self:
        return type(self)(self.logits[rows], self.labels[rows], self.abstains)

    def probabilities(self, temperature: float) -> NDArray[np.float32]:
        return class_probabilities(self.logits / temperature, self.abstains).numpy()

    def fit(self, reject: bool) -> tuple[float, float | None]:
        """The temperature, and the threshold if one is wanted."""
        temperature = self[self.labels >= 0]._temperature()
        return temperature, self._threshold(temperature) if reject else None

    def _temperature(self) -> float:
        logits = with_none(self.logits, self.abstains)
        doubt = 1 / (len(logits) + 2)  # a few images without an error prove no certainty

        def loss(log_temperature: float) -> float:
            scaled = logits / math.exp(log_temperature)
            return F.cross_entropy(scaled, self.labels, label_smoothing=doubt).item()

        return round(math.exp(optimize.minimize_scalar(loss, bounds=(-2.5, 2.5)).x), 4)

    def _threshold(self, temperature: float) -> float:
        probabilities, labels = self.probabilities(temperature), self.labels.numpy()
        confidence, is_right = probabilities.max(1), probabilities.argmax(1) == labels
        # Illegible images would drag the threshold down.
        known = confidence[is_right if is_right.any() else labels >= 0]
        keeping = math.floor(1e4 * np.quantile(known, 1 - KEPT, method="lower")) / 1e4
        if not len(unknown := np.sort(confidence[labels < 0])):
            return keeping
        # The conformal quantile, which holds for new images of the same kind.
        rank = min(math.ceil(REFUSED * (len(unknown) + 1)), len(unknown))
        refusing = min(math.floor(1e6 * float(unknown[rank - 1]) + 1) / 1e6, 1)
        return max(refusing, round((refusing + keeping) / 2, 6))  # midway, where both can be met

    def cross_fitted(self, reject: bool) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Each image's probabilities and whether it is accepted, calibrated on the other folds."""
        order = torch.randperm(len(self.labels), generator=torch.Generator().manual_seed(0))
        folds = order[self.labels[order].argsort(stable=True)].argsort() % FOLDS
        probabilities, accepted = np.zeros(self.logits.shape, "f4"), np.zeros(len(folds), bool)
        for held in (folds == fold for fold in folds.unique()):
            temperature, threshold = self[~held].fit(reject)
            probabilities[held.numpy()] = found = self[held].probabilities(temperature)
            accepted[held.numpy()] = accepts(found.max(1), threshold)
        return probabilities, accepted


def false_accepts(accepted: NDArray[np.bool_]) -> dict[str, Any]:
    """The share of images of no class that are accepted, with its 95% interval."""
    rate, low, high = share(int(accepted.sum()), len(accepted))
    return {"images": len(accepted), "rate": rate, "low": low, "high": high}
