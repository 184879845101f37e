"""Score how rare each training image's context looks."""

from pathlib import Path
from typing import Any

from figureground.stage import run
from figureground.training.jobs import fit_stage, save_array


def keep(method: Any, folder: Path) -> None:
    save_array(folder / "scores.npy", method.scores())


if __name__ == "__main__":
    run(lambda stage: fit_stage(stage, keep))
