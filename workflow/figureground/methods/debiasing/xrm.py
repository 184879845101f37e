"""Cross-risk minimisation (Pezeshki et al. 2024): infer each image's group, then balance groups.

A group is one class, either among the errors of `xrm-twins` or outside them. The paper picks the
twins' settings from many by how many labels they change; here they have one setting.
"""

from dataclasses import replace
from typing import Any, ClassVar

from figureground.methods._base import TrainingData
from figureground.methods._settings import MinibatchSettings
from figureground.methods.debiasing.erm import Erm
from figureground.methods.domains._groups import GroupMethod
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    stages: ClassVar[dict[str, str]] = {"score": "xrm-twins"}
    alike: ClassVar[tuple[str, ...]] = ("score",)
    #: As for `group-reweighting`, from which it differs only in where its groups come from.
    on_features: ClassVar[dict[str, Any]] = {"optimiser": {"weight_decay": 1e-2}}


class Xrm(GroupMethod[Settings], Erm[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        assert data.scores is not None
        super().__init__(settings, replace(data, groups=(data.scores > 0.5).long()), streams)
