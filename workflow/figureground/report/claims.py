"""What the report of `debias` may claim for a model. Its weakest point is said first."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from figureground.data.store import Store
from figureground.evaluation.comparison import Comparison, Split
from figureground.report import cues
from figureground.report.choices import named
from figureground.report.page import percent
from figureground.report.removal import ByGroup
from figureground.shortcuts.cues import Cue, Probabilities
from figureground.specs.settings import CONTROL
from figureground.support.intervals import Interval, balanced_accuracy, share
from figureground.training.choices import WHOLE

#: A model is near chance until it gets this far from there to perfect.
NEAR_CHANCE = 0.25
#: With fewer test images, or fewer rare ones, an interval spans some thirty points.
THIN = 30

PAST = "A classifier trained past its shortcut"
UNCONFIRMED = "A classifier whose gain over an ordinary one is unconfirmed"


@dataclass(frozen=True)
class Claim:
    method: str
    is_corrected: bool
    probe: Cue
    split: Split
    compared: Comparison
    #: Of the first seed, on the test images.
    probabilities: Probabilities
    test: Store
    #: Where cues make groups, the figures that come first.
    by_group: ByGroup | None = None

    @cached_property
    def correct(self) -> Any:
        return self.probabilities.argmax(1) == self.test.labels

    @cached_property
    def balanced(self) -> Interval:
        return balanced_accuracy(self.correct, self.test.labels)

    @property
    def chance(self) -> float:
        return 1 / len(self.test.classes)

    @property
    def estimate(self) -> dict[str, Any] | None:
        """The accuracy in rare contexts, if enough test images have one."""
        if (rare := self.split.rare) is None:
            return None
        found = share(int(self.correct[rare].sum()), int(rare.sum()))
        return {"images": int(rare.sum())} | dict(
            zip(("accuracy", "low", "high"), found, strict=True)
        )

    @property
    def is_near_chance(self) -> bool:
        return self.balanced[0] < self.chance + NEAR_CHANCE * (1 - self.chance)

    @property
    def is_thin(self) -> bool:
        if self.estimate:
            return self.estimate["images"] < THIN
        return len(self.test) < THIN or self.probe.verdict != "no"

    @property
    def is_worse(self) -> bool:
        """Whether the model is surely worse than ordinary training.

        A loss on images that share a shortcut is the price of ignoring it, and shows nothing.
        """
        if self.by_group:
            return self.by_group.is_loss
        return self.compared.loss and (self.split.rare is not None or self.probe.verdict == "no")

    @property
    def title(self) -> str:
        if self.is_near_chance:
            return "A classifier that is near chance"
        if not self.is_corrected:
            return "An ordinary classifier: nothing was corrected"
        if self.is_worse:
            return "A classifier that is worse than an ordinary one"
        if self.by_group:
            return PAST if self.by_group.is_gain else UNCONFIRMED
        if self.is_thin or not self.compared.gain:
            return UNCONFIRMED
        return PAST if self.estimate else "A classifier that gains over an ordinary one"

    @property
    def finding(self) -> str:
        doubts = []
        if self.is_near_chance:
            doubts.append(f"This model is near chance: guessing gets {self.chance:.0%} right.")
        if not self.is_corrected:
            doubts.append("Nothing was corrected: this is ordinary training.")
        if self.by_group:
            return " ".join([*doubts, self.by_group.finding(self.is_corrected)])
        return " ".join(filter(None, [*doubts, self._standing(), self._facts()]))

    def _standing(self) -> str:
        if not self.is_corrected:
            return "The evidence is thin." if self.is_thin else ""
        if self.is_worse:
            return (
                f"{self.method} is worse than ordinary training. To get the ordinary model from "
                "the cache, give --method erm."
            )
        if self.compared.gain and self.is_thin:
            return f"The evidence is thin, but {self.method} seems to beat ordinary training."
        if self.compared.gain:
            return f"{self.method} beats ordinary training."
        if self.is_thin:
            return (
                f"The evidence is too thin to tell whether {self.method} beats ordinary training."
            )
        return f"The test images show no clear gain of {self.method} over ordinary training."

    def _against(self, measure: str) -> str:
        ordinary = percent(float(np.mean(self.compared.figures[measure][CONTROL])))
        return f", against {ordinary} for ordinary training" if self.is_corrected else ""

    def _facts(self) -> str:
        if found := self.estimate:
            usual = self.correct[~np.asarray(self.split.rare)].mean()
            return (
                f"It gets {percent(found['accuracy'], found['low'], found['high'])} of the "
                f"{found['images']:,} test images in rare contexts"
                f"{self._against('rare_contexts')}, "
                f"and {percent(usual)} of the others{self._against('ordinary_images')}. Contexts "
                "unlike any in your images may do worse."
            )
        facts = (
            f"On images like yours, its balanced accuracy is {percent(*self.balanced)}"
            f"{self._against('balanced_accuracy')}. {self.split.basis}"
        )
        unknown = " Its accuracy in other contexts is unknown, and may be far lower."
        return facts if self.probe.verdict == "no" else facts + unknown


def correction(probe: Cue, classes: Sequence[str], chosen: Mapping[str, Any]) -> str:
    """What was found in the training images, and what the method chose to do about it."""
    opening = {
        "yes": "The context is a shortcut",
        "inconclusive": "Whether the context is a shortcut is unclear",
        "no": "No shortcut was found in the context",
    }[probe.verdict]
    text = f"{opening}: {cues.fact(probe, classes)}."
    if "candidates" in chosen:
        return f"{text} Short trials chose {named(chosen['chosen'])}."
    for trial in chosen.get("tried", ()):
        form = "the whole method" if trial["form"] == WHOLE else f"the method {trial['form']}"
        fate = "kept" if trial["form"] == chosen["form"] else "dropped"
        change = percent(trial["gain"], sign="+")
        text += f" Cross-validated against ordinary training, {form} scored {change}: {fate}."
    return text


def withdrawn(method: str) -> str:
    return f"{method} was worse than ordinary training on the test images, so that is delivered."


def refit(trained: int, everything: int) -> str:
    return (
        f"All figures are of a model trained on {trained:,} of your {everything:,} images. The "
        "delivered one was then trained in the same way on all, so score it only on new ones."
    )
