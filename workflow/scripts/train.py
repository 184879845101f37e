"""Train one run's classifier, or one for each episode, saving snapshots on the way."""

from pathlib import Path
from typing import Any

from figureground.data.store import Store
from figureground.stage import run
from figureground.training.jobs import fit_stage


def keep(method: Any, folder: Path) -> None:
    images, labels = (tensor.cpu().numpy() for tensor in method.examples())
    Store(images, labels, method.data.classes).save(folder / "examples")


if __name__ == "__main__":
    run(lambda stage: fit_stage(stage, keep))
