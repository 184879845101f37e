"""What the `probe` stage found, for the studies that build on it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from figureground.analysis import probes
from figureground.analysis.descriptors import describe
from figureground.data.own.names import the
from figureground.data.store import Store
from figureground.stage import Stage, read_record

#: With fewer in a class, reweighting has too little to stress.
FEWEST_COUNTER_EXAMPLES = 10
SEES = {
    "surround": "the outer edge of the image",
    "colour": "the colouring of the image",
    "texture": "the fine texture of the image",
    "scene": "the scene around the middle of the image",
}


@dataclass(frozen=True)
class Probed:
    evidence: list[dict[str, Any]]
    #: Of the strongest probe, for the training images.
    odds: probes.Odds
    forest: probes.Forest
    backbone: str | None

    @classmethod
    def of(cls, stage: Stage) -> Self:
        record = read_record(stage.inputs["probe"])
        settings, odds = record["job"]["settings"], np.load(stage.inputs["probe"] / "odds.npy")
        forest = probes.Forest(odds.shape[1], settings["forest"], settings["seed"], stage.threads)
        return cls(record["results"]["evidence"], odds, forest, settings["backbone"])

    @property
    def best(self) -> dict[str, Any]:
        return probes.strongest(self.evidence)

    def odds_of(self, others: Store, train: Store) -> probes.Odds:
        known, asked = (
            describe(self.best["probe"], s.images, self.backbone) for s in (train, others)
        )
        return self.forest.odds(known, train.labels, asked, self.best["probe"] in probes.SHARPENED)


def sees(probe: str) -> str:
    return SEES.get(probe) or f"the column '{probe.removeprefix('column:')}'"


def counter_examples(odds: probes.Odds, store: Store) -> dict[str, int]:
    """For each class, the images whose context is more usual of another."""
    counts = np.bincount(store.labels[odds.argmax(1) != store.labels], minlength=len(store.classes))
    return dict(zip(store.classes, counts.tolist(), strict=True))


def scarcity(counts: dict[str, int]) -> list[str]:
    few = [name for name, count in counts.items() if count < FEWEST_COUNTER_EXAMPLES]
    warning = (
        f"There are fewer than {FEWEST_COUNTER_EXAMPLES} counter-examples in {the('class', few)}: "
        "too few for reweighting, which can only stress those that exist. Add images in the "
        "contexts of other classes."
    )
    return [warning] if few else []
