"""A run's calibrated model as a command reports it, and the files that are handed over with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from figureground.data.layouts.entries import Entry
from figureground.data.store import Store
from figureground.engine.delivery import DELIVERED
from figureground.evaluation.scores import score, tabulate
from figureground.evaluation.user_files import DIGITS, TRAINED_ON
from figureground.report.card import card
from figureground.report.page import Page
from figureground.support import files
from figureground.support.jobs import JobContext, read_record


@dataclass(frozen=True)
class Evaluated:
    """What the stage `evaluate` kept of a calibrated model."""

    folder: Path
    #: For each scored image, the probability of each class, and whether the answer was accepted.
    probabilities: NDArray[np.float32]
    accepted: NDArray[np.bool_]
    #: The images that it was calibrated on: "validation", "test", "synthetic", or None.
    basis: str | None
    threshold: float | None
    false_accepts: dict[str, Any] | None
    abstains: bool
    detects: bool
    #: The settings of the evaluation, and the names of its inputs.
    job: dict[str, Any]

    @classmethod
    def open(cls, folder: Path) -> Self:
        record = read_record(folder)
        probabilities, accepted = (
            np.load(folder / f"{n}.npy") for n in ("probabilities", "accepted")
        )
        calibration = record["results"]["calibration"]
        return cls(folder, probabilities, accepted, **calibration, job=record["job"])

    def scores(self, scored: Store, contexts: Sequence[str] = ()) -> dict[str, Any]:
        """As `figureground evaluate` gives them. An empty context is an unknown one."""
        table = tabulate(scored.classes, self.probabilities, scored.labels, contexts)
        return score(table.assign(accepted=self.accepted), self.threshold)


def hand_over(
    job: JobContext, model: Evaluated, page: Page, report: dict[str, Any], trained: Iterable[Entry]
) -> Path:
    """Put the model and its reports among the job's files for the user, and give their folder.

    `trained` are the real images that it learned from, which `evaluate` will refuse to score.
    """
    folder = job.folder / DELIVERED
    for path in (model.folder / "model").iterdir():
        files.link(path, folder / path.name)
    page.save(folder / "report.html")
    files.write_document(folder / "report.json", "report", report)
    description = files.read_document(folder / "model.json", "model")
    files.write_text(folder / "model-card.md", card(description, report))
    checksums = sorted({entry.checksum[:DIGITS] for entry in trained})
    files.write_document(folder / TRAINED_ON, "trained-on", {"checksums": checksums})
    return folder
