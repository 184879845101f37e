"""Picks a run's trial and checkpoint. Nothing here can reach a test image."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from figureground.analysis.metrics import percent
from figureground.data.store import Store
from figureground.model import Classifier
from figureground.stage import read_record
from figureground.training.jobs import snapshot_folder
from figureground.training.selection import select


@dataclass(frozen=True)
class Choice:
    trial: str
    #: The trial's snapshots, with their validation accuracy if it was measured.
    snapshots: list[dict[str, Any]]
    index: int

    @property
    def validation_accuracy(self) -> float | None:
        return self.snapshots[self.index].get("validation_accuracy")


def choose(
    trials: Mapping[str, Path], rule: str, validation: Store | None, device: torch.device
) -> list[Choice]:
    """The snapshot that `rule` picks of each trial that did not diverge, the best trial first."""
    choices = []
    for name, folder in trials.items():
        if snapshots := read_record(folder)["results"].get("snapshots"):
            if validation is not None:
                rows = snapshots if rule == "validation" else [snapshots[select(snapshots, rule)]]
                for row in rows:
                    model = Classifier.load(snapshot_folder(folder, row["step"]), device)
                    answers = model.predict(validation.inputs).argmax(1)
                    row["validation_accuracy"] = percent(answers == validation.labels)
            choices.append(Choice(name, snapshots, select(snapshots, rule)))
    return sorted(choices, key=lambda choice: -(choice.validation_accuracy or 0))
