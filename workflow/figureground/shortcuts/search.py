"""Runs the detectors of cues, and opens what the stage `probe` found for the stages after it.

A stage that uses this module declares the kind of detector that it `loads`.
"""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import torch

from figureground.data.store import Store
from figureground.shortcuts.cues import Cue, Images, Probabilities, Reading
from figureground.shortcuts.detectors._base import Detector, Reader, Search
from figureground.shortcuts.forests import Forest
from figureground.shortcuts.verdict import strongest
from figureground.support import registry
from figureground.support.jobs import JobContext, log, read_record


def detector(name: str, search: Search) -> Detector:
    """The one subclass of `Detector` that the file of this name defines."""
    if name in search.detectors:
        return search.detectors[name]
    module = registry.load("detectors", name)
    (kind,) = (
        value
        for value in vars(module).values()
        if isinstance(value, type) and issubclass(value, Detector)
        if value.__module__ == module.__name__
    )
    return search.detectors.setdefault(name, kind(name, search))


def find(names: Iterable[str], search: Search, folder: Path, review: bool = False) -> list[Cue]:
    """The cues of the named detectors, and with `review` after their further checks.

    Each reading has a number for every image and class, so it goes to the job's `folder` at once
    and is mapped from there. A job that keeps each cue's `description` in its results, under
    `cues`, can be read by `open_cues`.
    """
    found: list[Cue] = []
    for each in sorted((detector(name, search) for name in names), key=lambda d: (d.order, d.name)):
        for cue in each.find(tuple(found)):
            cue = each.review(cue) if review else cue
            log.info("%s gets %.1f%% right", cue.sees, 100 * cue.evidence.accuracy)
            cue.reading.save(kept := place(folder, cue.name))
            found.append(replace(cue, reading=Reading.open(kept)))
    return found


def reader(cue: Cue, search: Search) -> Reader:
    """Reads the cue in new images."""
    return detector(cue.detector, search).reader(cue)


def open_cues(folder: Path) -> list[Cue]:
    """The cues of a finished job."""
    described = read_record(folder)["results"]["cues"]
    return [Cue.restored(each, Reading.open(place(folder, each["name"]))) for each in described]


def place(folder: Path, name: str) -> Path:
    """Where a cue's reading is kept. Its name may hold any text of the user's."""
    return folder / "cues" / hashlib.sha256(name.encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Probed:
    """The cues that a job's input `probe` found, and the settings with which it did."""

    cues: list[Cue]
    forest: Forest
    backbone: str | None

    @classmethod
    def of(cls, job: JobContext) -> Self:
        cues = open_cues(job.inputs["probe"])
        settings = read_record(job.inputs["probe"])["job"]["settings"]
        classes = cues[0].reading.probabilities.shape[1]
        forest = Forest(classes, settings["forest"], settings["seed"], job.threads)
        return cls(cues, forest, settings["backbone"])

    @property
    def best(self) -> Cue:
        return strongest(self.cues)

    @property
    def probabilities(self) -> Probabilities:
        """What the strongest cue says of the class of each training image."""
        return self.best.reading.probabilities

    def predictor(self, train: Store, device: torch.device) -> Callable[[Store], Probabilities]:
        """The same for new images. `train` holds the images that were probed."""
        search = Search(Images(train), range(len(train)), self.forest, self.backbone, device)
        read = reader(self.best, search)
        return lambda new: read(Images(new)).probabilities
