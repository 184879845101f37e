"""The first stage of JTT: a brief ordinary training, whose errors have unusual contexts."""

from typing import Any, ClassVar

from pydantic import PositiveFloat
from torch import Tensor

from figureground.methods._settings import MinibatchSettings
from figureground.methods.debiasing.erm import Erm
from figureground.model import networks


class Settings(MinibatchSettings):
    study: ClassVar[str | None] = None
    on_features: ClassVar[dict[str, Any]] = {
        "epochs": 1,
        "fewest_steps": 100,
        "optimiser": {"weight_decay": 1e-2},
    }

    epochs: PositiveFloat = 1


class FirstTraining(Erm[Settings]):
    def scores(self) -> Tensor:
        """For each training image, 1 if it is misclassified and else 0."""
        answers = networks.apply(self.classifier, self.data.images).argmax(1)
        return (answers != self.data.labels).float()
