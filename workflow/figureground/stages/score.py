"""Score how rare each training image's context looks."""

from pathlib import Path
from typing import Any

from figureground.specs.stage import SEEDED, Fitting, Stage
from figureground.support.jobs import JobContext
from figureground.training.jobs import fit_stage, save_array

STAGE = Stage(
    f"cache/score/{SEEDED}",
    Fitting,
    inputs=("data*",),
    outputs=("scores.npy",),
    threads="configured",
    gpu=True,
)


def keep(method: Any, folder: Path) -> None:
    save_array(folder / "scores.npy", method.scores())


def run(job: JobContext[Fitting]) -> None:
    fit_stage(job, keep)
