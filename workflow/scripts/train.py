"""Train one run's classifier, or one for each episode, saving snapshots on the way."""

from pathlib import Path
from typing import Any

from figureground.data.store import Store
from figureground.stage import run
from figureground.training.jobs import fit_stage, save_array


def keep(method: Any, folder: Path) -> None:
    images, labels = (tensor.cpu().numpy() for tensor in method.examples())
    if images.shape[1] <= 4:  # cached features make no picture
        Store(images, labels, method.data.classes).save(folder / "examples")
    if method.settings.reweights:
        save_array(folder / "weights.npy", method.mean_weights())


if __name__ == "__main__":
    run(lambda stage: fit_stage(stage, keep))
