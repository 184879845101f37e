"""What the report of `debias` says of the cues: which were removed, and the accuracy by group."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from figureground.data.store import Store
from figureground.evaluation.comparison import Split
from figureground.report.findings import Shown
from figureground.report.page import percent, table
from figureground.report.table import Table
from figureground.shortcuts.findings import Findings
from figureground.shortcuts.groups import GroupAccuracy, Groups
from figureground.support.intervals import Correct, Interval
from figureground.support.jobs import read_record
from figureground.training.folds import FEWEST

#: With this many items in every group, the test images give the figures by themselves.
ENOUGH = 20


@dataclass(frozen=True)
class ByGroup:
    """The delivered model beside ordinary training, on the groups that the cues make."""

    ours: GroupAccuracy
    ordinary: GroupAccuracy
    #: In the mean of groups.
    gain: Interval
    #: The images that were scored, as the end of a sentence.
    basis: str
    #: Whether the groups on which it should gain are missing.
    is_blind: bool = False

    @property
    def is_gain(self) -> bool:
        return self.gain[1] > 0 and not self.is_blind

    @property
    def is_loss(self) -> bool:
        return self.gain[2] < 0 and not self.is_blind

    def figures(self) -> dict[str, Any]:
        """As report.json keeps them. Each accuracy comes with the ends of its interval."""
        own = {"worst": self.ours.worst, "mean": self.ours.mean, "gain": self.gain}
        ordinary = {"worst": self.ordinary.worst, "mean": self.ordinary.mean}
        return own | {"erm": ordinary, "unmeasured": self.ours.unmeasured, "basis": self.basis}

    def finding(self, is_corrected: bool) -> str:
        ours, ordinary = self.ours, self.ordinary
        if self.is_blind:
            return (
                "Your images cannot show how well the cue was removed, as none parts it from the "
                f"class. On images like them, the model gets {percent(*ours.mean)} on the mean of "
                f"groups. Ordinary training, which reads the cue, gets {percent(ordinary.mean[0])}."
            )
        text = (
            f"The model gets {percent(*ours.worst)} of its worst group right, and "
            f"{percent(*ours.mean)} on the mean of groups."
        )
        if is_corrected:
            text += (
                f" Ordinary training gets {percent(ordinary.worst[0])} and "
                f"{percent(ordinary.mean[0])}."
            )
        if is_corrected and not self.is_gain:
            text += " The images are too few to be sure of a gain."
        if ours.unmeasured:
            text += (
                f" {ours.unmeasured} group(s) have next to no images, so the true worst group may "
                "be far worse."
            )
        return text

    def table(self, method: str) -> Table:
        note = (
            f"A group is one class with or without a cue. Measured on {self.basis}. The smallest "
            f"group has {self.ours.smallest:,} items. The gain in the mean of groups is "
            f"{percent(*self.gain, sign='+')}."
        )
        models = {method: self.ours, "ordinary training": self.ordinary}
        rows = [(name, percent(*m.worst), percent(*m.mean)) for name, m in models.items()]
        return table("By group", note, ("Model", "Worst group", "Mean of groups"), rows)


@dataclass(frozen=True)
class Removal:
    """The results of the stage `removal`, beside the cues that it chose from."""

    folder: Path
    results: dict[str, Any]
    found: Findings
    shown: list[Shown]

    @classmethod
    def of(cls, inputs: Mapping[str, Path]) -> Self:
        found = Findings.open(inputs["cues"])
        named = read_record(inputs["names"])["results"]["names"] if "names" in inputs else {}
        results = read_record(inputs["removal"])["results"]
        return cls(inputs["removal"], results, found, Shown.all(found, named))

    @property
    def is_measured(self) -> bool:
        """Whether any target could be removed, and so has groups."""
        return "best" in self.results

    @property
    def is_blind(self) -> bool:
        """Whether a cue without counter-examples was removed, so that no image shows the gain."""
        return any(each["by"] == "hiding" for each in self.removed)

    @cached_property
    def removed(self) -> list[dict[str, Any]]:
        is_best = self.results.get("best") == "removal"
        return [each for each in self.results["targets"] if is_best and each["by"]]

    def withdrawn(self) -> Self:
        """The same cues, where ordinary training is delivered after all."""
        return (
            replace(self, results=self.results | {"best": "ordinary"}) if self.is_measured else self
        )

    def rare(self, test: Store) -> Split:
        """The test images that are exceptions to a target, if there are enough of them."""
        rare = np.load(self.folder / "rare.npy")[self.found.rows(np.asarray(test.names))]
        if rare.all() or rare.sum() < FEWEST:
            return Split(None, f"{rare.sum()} of the {len(rare):,} test images are exceptions.")
        return Split(rare, "An image counts as rare if it is an exception to one of the cues.")

    def by_group(
        self, train: Store, test: Store, ours: Correct, ordinary: Correct
    ) -> ByGroup | None:
        """From whether each model is right on each test image.

        A random test split has few exceptions, so the training images join it, by cross-validation.
        """
        groups, basis = self._groups(test), f"the {len(test):,} test images"
        alone = groups.accuracy(ours)
        if not alone or alone.smallest < ENOUGH or alone.unmeasured:
            groups = self._groups(Store.joined([train.listing(), test.listing()]))
            basis += f" and, by cross-validation, the {len(train):,} training images"
            ours, ordinary = (
                np.concatenate([np.load(self.folder / f"correct-{name}.npy"), tested])
                for name, tested in ((self.results["best"], ours), ("ordinary", ordinary))
            )
        first, second = groups.accuracy(ours), groups.accuracy(ordinary)
        return (
            ByGroup(first, second, groups.gain(ours, ordinary), basis, self.is_blind)
            if first and second
            else None
        )

    def _groups(self, store: Store) -> Groups:
        sides = np.load(self.folder / "sides.npy")[self.found.rows(np.asarray(store.names))]
        return Groups(np.asarray(store.labels), sides, np.array(store.groups()))

    def explanation(self) -> str:
        """What was removed, or why nothing was."""
        if self.removed:
            facts = [each.sentence for each in self._shown(self.removed)[:2]]
            return " ".join([f"It was trained to ignore {self._words(self.removed)}.", *facts])
        tried = [each for each in self.results["targets"] if each["by"]]
        return (
            f"A head that ignores {self._words(tried)} did no better in cross-validation, and so "
            "was not taken."
        )

    def warnings(self) -> list[str]:
        """The cues that the model may still lean on."""
        found = [
            f"The model may still lean on {self._words([each])}. It could not be removed, as next "
            "to no image parts it from the class. Add a few images of each class with it and "
            "without."
            for each in self.results["targets"]
            if not each["by"]
        ]
        if self.results.get("best") == "ordinary":
            kept = [each for each in self.results["targets"] if each["by"]]
            found.append(f"The model may still lean on {self._words(kept)}.")
        for each in self._left[:1]:
            doubt = each.cue.doubt or "The exceptions may be counter-examples or wrong labels."
            found.append(
                f"The model may lean on {each.subject}. {each.sentence} {doubt} If it is a "
                f"shortcut, run this again with --ignore {each.id}."
            )
        return found

    @property
    def pictured(self) -> list[Shown]:
        """The cues that the page shows."""
        return [*self._shown(self.results["targets"]), *self._left[:1]]

    @property
    def _left(self) -> list[Shown]:
        """The clear cues that were not confirmed, and that are not a target under another name."""
        targeted = {each["name"] for each in self.results["targets"]}
        return [
            each
            for each in self.shown
            if each.id in self.found.clear and each.cue is not self.found.context
            if not targeted & {each.id, each.cue.name.removeprefix("column:"), *each.goes_with}
        ]

    def _shown(self, targets: list[dict[str, Any]]) -> list[Shown]:
        return [each for each in self.shown if each.id in {target["name"] for target in targets}]

    def _words(self, targets: list[dict[str, Any]]) -> str:
        """The targets as the object of a sentence, each by its name if it has one."""
        subjects = {each.id: each.subject for each in self.shown}
        *first, last = (subjects.get(each["name"], each["words"]) for each in targets)
        return f"{', '.join(first)} and {last}" if first else last
