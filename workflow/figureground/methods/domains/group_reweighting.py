"""Group reweighting (RWG in Idrissi et al. 2022): ordinary training on group-balanced batches.

A group is one class in one context or domain. Each is drawn equally often, so all have the same
weight in the expected loss.
"""

from typing import Any, ClassVar

from figureground.methods._base import TrainingData
from figureground.methods._settings import MinibatchSettings
from figureground.methods.debiasing.erm import Erm
from figureground.methods.domains._groups import GroupMethod
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    labels: ClassVar[tuple[str, ...]] = ("domains", "contexts")
    #: The weight decay of `groupdro`, which draws the same batches.
    on_features: ClassVar[dict[str, Any]] = {"optimiser": {"weight_decay": 1e-2}}

    #: Whether each class of a domain or context is a group of its own.
    by_class: bool = True


class GroupReweighting(GroupMethod[Settings], Erm[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        super().__init__(settings, data, streams, by_class=settings.by_class)
