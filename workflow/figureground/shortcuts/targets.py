"""Which cues `debias` removes, and the side of each that every image is on.

They are the confirmed cues, those that the user asks to ignore, and the user's context labels.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from figureground.data.layouts.entries import Entry
from figureground.data.layouts.names import listing
from figureground.errors import FiguregroundError
from figureground.shortcuts import confirmation
from figureground.shortcuts.cues import UNKNOWN, Cue
from figureground.shortcuts.findings import Findings
from figureground.shortcuts.splits import FOLDS, LEAST_EXCEPTIONS, Split, settle, usual_sides
from figureground.support.linear import (
    Flags,
    Floats,
    HeldOutRidge,
    Integers,
    Scaling,
    combined,
    deal_folds,
    means_by,
)

#: The most values of one cue that are removed, the commonest first.
MOST_VALUES = 12
#: The name of the target that the user's context labels make.
CONTEXT = "context"


@dataclass(frozen=True)
class Target:
    #: A cue's id, or the name of a column.
    name: str
    #: What it is, as the object of a sentence.
    words: str
    #: Whether the user named it.
    is_asked: bool
    #: (N, C) for the rows of the findings: 1 or 0 for each of its values, or one column for two.
    #: Only in the user's own validation and test images may they be `UNKNOWN`.
    sides: Integers


class Chooser:
    """Finds the targets. `features` and `entries` are those of the rows of `found`."""

    def __init__(
        self, found: Findings, features: Floats, entries: Sequence[Entry], seed: int
    ) -> None:
        self.found, self.entries, self.seed = found, entries, seed
        self.labels, self.features = found.labels[: found.searched], features[: found.searched]
        self.features = Scaling.fit(self.features)(self.features)

    def targets(
        self, ignore: Sequence[str], matches: Mapping[str, str], trained: Integers
    ) -> list[Target]:
        """`matches` gives the id of the cue that each of the user's phrases describes, if any.

        `trained` are the rows of the training images. Context labels on others only measure.
        """
        has_contexts = len({self.entries[row].context for row in trained} - {""}) > 1
        found: dict[str, Target] = {}
        for word in ignore:
            is_context = word == CONTEXT and has_contexts
            target = self._contexts(is_asked=True) if is_context else self._asked(word, matches)
            found[target.name] = target
        if has_contexts and CONTEXT not in found:
            found[CONTEXT] = self._contexts(is_asked=False)
        covered = {f"column:{name}" for name in (*found, CONTEXT, "domain")}
        for name, cue in self.found.cues.items():
            is_new = name not in found and cue.name not in covered
            if is_new and cue is not self.found.context and self._is_confirmed(cue):
                found[name] = self._of_cue(name, cue, is_asked=False)
        # Alone, a background is left to the method itself, which needs no counter-examples.
        for name, cue in self.found.cues.items() if found else ():
            if cue is self.found.context and cue.verdict == "yes" and name not in found:
                found[name] = self._of_cue(name, cue, is_asked=False)
        return list(found.values())

    def _asked(self, word: str, matches: Mapping[str, str]) -> Target:
        if (name := matches.get(word, word)) in self.found.cues:
            return self._of_cue(name, self.found.cues[name], is_asked=True)
        for cue in self.found.tried:
            if cue.name == f"column:{word}":
                return self._of_cue(word, cue, is_asked=True)
        cues = [f"{name} ({cue.sees})" for name, cue in self.found.cues.items()]
        columns = dict.fromkeys(key for entry in self.entries for key in entry.metadata)
        raise FiguregroundError(
            f"ignore: '{word}' is no cue that was found, no column of the training images, and no "
            f"description of a cue. The cues are: {', '.join(cues) or 'none'}. The columns are: "
            f"{listing(columns) if columns else 'none'}. Name one of them, or give a column that "
            "says which images have it."
        )

    def _is_confirmed(self, cue: Cue) -> bool:
        """Whether it is a shortcut whose exceptions are counter-examples, and not wrong labels.

        A recorded value's verdict says only how well it predicts the class, so it is tested here.
        """
        if cue.verdict != "yes" or cue.usual is not None:
            return cue.verdict == "yes"
        sides = self.found.sides(cue)[: self.found.searched]
        rows = np.flatnonzero(sides != UNKNOWN)
        labels, has_it = self.labels[rows], sides[rows] == self.found.telling_side(cue)
        split = Split(
            "", np.where(has_it, 1.0, -1.0), usual_sides(has_it, labels), 0, np.zeros(0), 0
        )
        judged = confirmation.judge(split, self.features[rows], labels, self.found.items[rows])
        return judged.answer == "yes"

    def _of_cue(self, name: str, cue: Cue, is_asked: bool) -> Target:
        codes = np.full(len(self.entries), UNKNOWN)
        read = self.found.sides(cue)  # a cue that is not listed is read in fewer rows
        codes[: len(read)] = read
        words = f"{cue.sees} ({name})" if name in self.found.cues else cue.sees
        return Target(name, words, is_asked, self._columns(codes))

    def _contexts(self, is_asked: bool) -> Target:
        contexts = np.array([entry.context for entry in self.entries])
        codes = np.where(contexts == "", UNKNOWN, np.unique(contexts, return_inverse=True)[1])
        return Target(CONTEXT, "your context labels", is_asked, self._columns(codes))

    def _columns(self, codes: Integers) -> Integers:
        """`Target.sides` for a code an image. Searched images without one get a guess."""
        count, is_known = self.found.searched, codes != UNKNOWN
        values, sizes = np.unique(codes[:count][is_known[:count]], return_counts=True)
        values = values[np.argsort(-sizes, kind="stable")[:MOST_VALUES]]
        values = values if len(values) > 2 else np.sort(values)[1:]
        sides = np.where(is_known[:, None], codes[:, None] == values, UNKNOWN)
        for column in sides.T if not is_known[:count].all() else ():
            column[:count] = self._completed(column[:count] == 1, is_known[:count])
        return sides

    def _completed(self, given: Flags, is_known: Flags) -> Flags:
        """A side for every image, from the guess that best gives back the known ones."""
        folds = deal_folds(self.found.items, self.labels, FOLDS, self.seed)
        ridge = HeldOutRidge(self.features, folds)
        scores = ridge.scores(np.where(is_known, given - given[is_known].mean(), 0)[:, None])[:, 0]
        first = scores > (scores[is_known & given].mean() + scores[is_known & ~given].mean()) / 2
        # Settling brings in the images without a context, but may drift to an easier cue.
        guesses = [settle(ridge, first[:, None])[:, 0], first]
        for cue in self.found.cues.values():
            side = self.found.sides(cue)[: self.found.searched] == self.found.telling_side(cue)
            guesses += [side, ~side]
        groups = combined(self.labels[is_known], given[is_known])

        def agreement(guess: Flags) -> float:
            return float(means_by(groups, (guess == given)[is_known].astype(float)).mean())

        return np.where(is_known, given, max(guesses, key=agreement))


def exceptions(target: Target, found: Findings) -> Flags:
    """Whether each image has a side or value of the target that is unusual for its class."""
    labels, searched, sides = found.labels, found.searched, target.sides
    usual = [usual_sides(side[:searched] == 1, labels[:searched])[labels] for side in sides.T]
    if len(usual) == 1:
        return np.asarray((sides[:, 0] != usual[0]) & (sides[:, 0] != UNKNOWN))
    # A class may have several usual values, so the absence of one says nothing.
    found_in = [(side == 1) & ~is_usual for side, is_usual in zip(sides.T, usual, strict=True)]
    return np.any(found_in, axis=0) if found_in else np.zeros(len(labels), bool)


def has_counter_examples(target: Target, found: Findings) -> bool:
    """Whether enough images part it from the class for a model to tell the two apart."""
    if (cue := found.cues.get(target.name)) and cue.question == "class":  # the few are misread
        return False
    return int(exceptions(target, found)[: found.searched].sum()) >= LEAST_EXCEPTIONS
