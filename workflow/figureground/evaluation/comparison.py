"""A method against ordinary training: what rare contexts gain, and what ordinary images lose."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from figureground.data.parts import Part
from figureground.evaluation.scores import groups
from figureground.shortcuts.cues import Cue, Probabilities
from figureground.specs.settings import CONTROL
from figureground.support.intervals import difference
from figureground.training.folds import FEWEST, is_rare

BALANCED, ORDINARY, RARE = "Balanced accuracy", "Ordinary images", "Rare contexts"


@dataclass(frozen=True)
class Split:
    #: For each test image, whether its context is rare for its class. None without a shortcut.
    rare: NDArray[np.bool_] | None
    #: How that is known.
    basis: str


@dataclass(frozen=True)
class Comparison:
    #: Whether the whole interval of the difference is above zero, or below it.
    gain: bool
    loss: bool
    methods: list[str]
    #: For each measure and for each class: the images, each method's figures, and their difference.
    measures: dict[str, Any]
    recall: dict[str, Any]
    #: Each method's worst class in any labelled context, with its first seed.
    worst_groups: dict[str, Any]

    @property
    def figures(self) -> dict[str, Any]:
        """As report.json keeps them."""
        keyed = {name.lower().replace(" ", "_"): values for name, values in self.measures.items()}
        return keyed | {"recall": self.recall}


def rare_images(train: Part, test: Part, probabilities: Probabilities, probe: Cue) -> Split:
    if all(entry.context for entry in (*train.entries, *test.entries)):
        counts = Counter((entry.label, entry.context) for entry in train.entries)
        most = {label: count for (label, _), count in reversed(counts.most_common())}
        rare = np.array([2 * counts[e.label, e.context] < most[e.label] for e in test.entries])
        basis = "By your labels, a context is rare if its class has another twice as often."
    elif probe.verdict != "yes":  # a weak probe errs on usual images, and they would pass for rare
        found = "No shortcut" if probe.verdict == "no" else "No clear shortcut"
        return Split(None, f"{found} was found in the training images.")
    else:
        rare = is_rare(probabilities, test.store.labels)
        basis = (
            f"A context counts as rare if {probe.sees} clearly speaks for another class. "
            "That is inferred; to check it, fill in to-label.csv and give it as --metadata."
        )
    if rare.all() or rare.sum() < FEWEST:
        count = "All" if rare.all() else f"Only {rare.sum()}" if rare.any() else "None"
        verb = "has" if rare.sum() <= 1 else "have"
        return Split(None, f"{count} of the {len(rare):,} test images {verb} a rare context.")
    return Split(rare, basis)


def compare(answers: Mapping[str, Sequence[Probabilities]], test: Part, split: Split) -> Comparison:
    """`answers` holds each method's probabilities for every seed, the chosen method first."""
    labels, method = test.store.labels, next(iter(answers))
    correct = {name: np.stack(each).argmax(2) == labels for name, each in answers.items()}
    gains = correct[method].astype(float) - correct[CONTROL]
    everything = np.ones(len(labels), bool)
    #: Measure -> its images, and the strata among them that count equally.
    measures = {BALANCED: (everything, labels), "Accuracy": (everything, 0 * labels)}
    if split.rare is not None:
        measures |= {ORDINARY: (~split.rare, 0 * labels), RARE: (split.rare, 0 * labels)}
    recalls = {test.store.classes[k]: (labels == k, labels) for k in np.unique(labels)}

    def figure(rows: NDArray[np.bool_], strata: NDArray[np.int64]) -> dict[str, Any]:
        members = [rows & (strata == stratum) for stratum in np.unique(strata[rows])]
        by_seed = {
            n: np.mean([c[:, m].mean(1) for m in members], 0).tolist() for n, c in correct.items()
        }
        return {
            "images": int(rows.sum()),
            **by_seed,
            "difference": difference(gains[:, rows], strata[rows]),
        }

    figures = {name: figure(*measure) for name, measure in measures.items()}
    by_class = {name: figure(*measure) for name, measure in recalls.items()}
    deciding = labels if split.rare is None else split.rare.astype(np.int64)
    _, least, most = difference(gains, deciding)
    worst = {}
    if any(contexts := [entry.context for entry in test.entries]):
        named = [entry.label for entry in test.entries]
        worst = {name: groups(by_seed[0], named, contexts)[0] for name, by_seed in correct.items()}
    return Comparison(least > 0, most < 0, list(answers), figures, by_class, worst)
