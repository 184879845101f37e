"""What a detector of cues is given, and the classes that it derives from."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

import torch

from figureground.data.layouts.names import listing
from figureground.shortcuts import verdict
from figureground.shortcuts.cues import (
    Cue,
    Evidence,
    Features,
    Images,
    Probabilities,
    Reading,
    Verdict,
)
from figureground.shortcuts.forests import Forest

#: Reads one cue in images that the search has not seen. It does not look at their labels.
Reader = Callable[[Images], Reading]


@dataclass(frozen=True)
class Search:
    """The training images in which cues are sought, and the means to do it."""

    images: Images
    #: For each image, the first row of the same item. A group is held out together.
    groups: Sequence[int]
    forest: Forest
    #: A pretrained network of timm, if the user named one, and the device to run it on.
    backbone: str | None = None
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))
    #: Those at work on it, by name, so that reading a cue can use what finding it has computed.
    detectors: dict[str, "Detector"] = field(default_factory=dict)


class Detector(ABC):
    """Finds cues in the training images, and reads them in new ones."""

    #: Detectors run in this order, and then by name.
    order: ClassVar[int] = 100

    def __init__(self, name: str, search: Search) -> None:
        self.name, self.search = name, search
        self.store = search.images.store

    @abstractmethod
    def find(self, earlier: Sequence[Cue]) -> Iterator[Cue]:
        """Its cues, whatever their verdicts, given those of the detectors before it."""

    @abstractmethod
    def reader(self, cue: Cue) -> Reader:
        """A reader of one of its cues. It may be asked for in a later process than `find`."""

    def review(self, cue: Cue) -> Cue:
        """One of its cues after any further check that is made before a user is shown it."""
        return cue


class Probe(Detector):
    """A detector that describes each image in some way, and tries to tell the class from that."""

    #: As in `Cue`.
    sees: ClassVar[str]
    handicap: ClassVar[float] = 0.0
    operators: ClassVar[tuple[str, ...]] = ()
    #: What it sees in a word, as in "the colouring typical of 'cat'".
    subject: ClassVar[str] = "look"
    #: As in `Forest`.
    discriminants: ClassVar[bool] = False

    @abstractmethod
    def describe(self, images: Images) -> Features:
        """A row of numbers for each image, which should say nothing of its object."""

    def applies(self, earlier: Sequence[Cue]) -> bool:
        """Whether to probe these images at all."""
        return True

    def rule(self, answers: verdict.Answers) -> tuple[Verdict, bool]:
        """The verdict on its answers, and whether it may be reading the object."""
        return verdict.by_strength(answers)

    def judge(self, probabilities: Probabilities) -> Evidence:
        return verdict.judge(probabilities, self.store.labels, self.search.groups, self.rule)

    @property
    def forest(self) -> Forest:
        return replace(self.search.forest, discriminants=self.discriminants)

    def find(self, earlier: Sequence[Cue]) -> Iterator[Cue]:
        if not self.applies(earlier):
            return
        described = self.describe(self.search.images)
        probabilities = self.forest.cross_fit(described, self.store.labels, self.search.groups)
        evidence = self.judge(probabilities)
        yield Cue(
            self.name,
            self.name,
            self.sees,
            evidence,
            Reading(probabilities),
            sides=typical(self.subject, self.store.classes, evidence),
            visible=True,
            handicap=self.handicap,
            operators=self.operators,
            doubt="That may be the objects' own texture or outline."
            if evidence.sees_object
            else "",
        )

    def reader(self, cue: Cue) -> Reader:
        known = self.search.images.take(self.forest.sample(self.store.labels))
        predict = self.forest.fit(self.describe(known), known.store.labels)
        return lambda new: Reading(predict(self.describe(new)))


def typical(subject: str, classes: Sequence[str], evidence: Evidence) -> list[str]:
    """`Cue.sides` for a cue whose sides are the classes, or sets of classes, that it speaks for."""
    sets = evidence.sets or [[label] for label in range(len(classes))]
    return [f"the {subject} typical of {listing((classes[k] for k in each), 3)}" for each in sets]
