"""The list of cues that `audit` shows and `debias` removes, as the stage `cues` keeps it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from figureground.shortcuts import verdict
from figureground.shortcuts.cues import UNKNOWN, Cue, Labels, Verdict
from figureground.shortcuts.detectors._base import Search
from figureground.shortcuts.rarity import rarity
from figureground.shortcuts.search import find, open_cues
from figureground.support import registry
from figureground.support.jobs import read_record

ARRAYS = ("names", "labels", "items")


@dataclass(frozen=True)
class Findings:
    """Every cue that was tried on a user's images.

    A listed cue, and the strongest probe's, is read in all of the images. Any other is read only
    in those that were searched.
    """

    tried: list[Cue]
    #: By their ids from `cue-1`, strongest first: those that are a shortcut or may be one.
    cues: dict[str, Cue]
    #: That of the strongest probe of the context, listed or not.
    context: Cue
    #: The name and label of each row of the readings.
    names: NDArray[np.str_]
    labels: Labels
    classes: Sequence[str]
    #: For each searched row, a number that the images of one item share.
    items: NDArray[np.int64]

    @classmethod
    def open(cls, folder: Path) -> Self:
        results, tried = read_record(folder)["results"], open_cues(folder)
        by_name = {cue.name: cue for cue in tried}
        cues = {f"cue-{n}": by_name[name] for n, name in enumerate(results["listed"], 1)}
        names, labels, items = (np.load(folder / f"{name}.npy") for name in ARRAYS)
        context, classes = by_name[results["context"]], results["classes"]
        return cls(tried, cues, context, names, labels, classes, items)

    @property
    def searched(self) -> int:
        """How many rows were searched. The user's own validation and test images follow them."""
        return len(self.items)

    @property
    def verdict(self) -> Verdict:
        return next((cue.verdict for cue in self.cues.values()), "no")

    @property
    def clear(self) -> dict[str, Cue]:
        """The listed cues whose sides are more than the guesses of a weak probe.

        Beside a shortcut, the splits that may just be classes are left out too.
        """
        return {
            name: cue
            for name, cue in self.cues.items()
            if cue.verdict == "yes"
            or cue.question == "labels"
            or (cue.question == "class" and self.verdict != "yes")
        }

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: row for row, name in enumerate(self.names.tolist())}

    def rows(self, names: Iterable[str]) -> NDArray[np.int64]:
        """The rows of the named images, for `cue.reading.take`."""
        return np.array([self._places[name] for name in names], np.int64)

    def sides(self, cue: Cue) -> NDArray[np.int64]:
        """Each row's side, or `UNKNOWN`.

        Where a cue has no sides of its own, they are the classes or sets that it speaks for.
        """
        probabilities = cue.reading.probabilities
        if cue.reading.sides is not None:
            return np.asarray(cue.reading.sides)
        if cue.evidence.sets:
            return np.argmax([probabilities[:, each].mean(1) for each in cue.evidence.sets], 0)
        return np.asarray(probabilities).argmax(1)

    def exceptions(self, cue: Cue) -> NDArray[np.bool_]:
        """Whether the cue speaks against each row's label: a counter-example, or a wrong label."""
        if cue.usual is None:
            return rarity(cue.reading.probabilities, self.labels) > 0.5
        sides = self.sides(cue)
        return (sides != np.array(cue.usual)[self.labels]) & (sides != UNKNOWN)

    def counter_examples(self, cue: Cue) -> NDArray[np.int64]:
        """The searched rows in which the cue speaks against the label, the clearest first."""
        rows = np.flatnonzero(self.exceptions(cue)[: self.searched])
        rarities = rarity(cue.reading.probabilities[rows], self.labels[rows])
        return rows[np.argsort(-rarities, kind="stable")]

    def shares(self, cue: Cue) -> NDArray[np.float64]:
        """(classes, sides): how the searched images of each class divide among the cue's sides."""
        sides, labels = self.sides(cue)[: self.searched], self.labels[: self.searched]
        counts = np.zeros((len(self.classes), len(cue.sides or cue.evidence.sets or self.classes)))
        np.add.at(counts, (labels[sides != UNKNOWN], sides[sides != UNKNOWN]), 1)
        totals = counts.sum(1, keepdims=True)
        return np.divide(counts, totals, out=np.full_like(counts, np.nan), where=totals > 0)

    def telling_side(self, cue: Cue) -> int:
        """The side whose share differs the most between classes. Of two sides, it is the second."""
        shares = self.shares(cue)
        if shares.shape[1] == 2:
            return 1
        return int(np.argmax(np.nanmax(shares, 0) - np.nanmin(shares, 0)))

    @property
    def ranking(self) -> list[Cue]:
        """The cues by which images are ranked: the shortcuts, or else the likeliest one."""
        listed = list(self.cues.values())
        in_question = [cue for cue in listed if cue.question == "labels"]
        return [cue for cue in listed if cue.verdict == "yes"] or in_question[:1] or [self.context]

    def rarity(self) -> NDArray[np.float32]:
        """For each row, its highest rarity by any of those cues."""
        return np.max([rarity(cue.reading.probabilities, self.labels) for cue in self.ranking], 0)


def seek(sought: Search, folder: Path) -> tuple[list[Cue], Cue, list[Cue]]:
    """Run every detector. Gives all cues, that of the strongest probe, and the `listed` ones."""
    found = verdict.reconciled(find(registry.names("detectors"), sought, folder, review=True))
    probes = [cue for cue in found if cue.detector in registry.names("probes")]
    context = verdict.strongest(probes)
    return found, context, listed(context, [cue for cue in found if cue not in probes])


def listed(context: Cue, others: Sequence[Cue]) -> list[Cue]:
    """The cues that are a shortcut or may be one, strongest first.

    The probes all look at the context, so only the strongest of them, `context`, takes part.
    """

    def rank(cue: Cue) -> tuple[int, bool, bool, float]:
        order, evidence = verdict.VERDICTS.index(cue.verdict), cue.evidence
        is_trusted = cue.verdict == "yes" or not (cue.fills_frame or evidence.sees_object)
        return order, cue.question == "labels", is_trusted, evidence.strength

    kept = (cue for cue in (context, *others) if cue.verdict != "no")
    return sorted(kept, key=rank, reverse=True)
