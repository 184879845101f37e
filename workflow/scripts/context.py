"""Train a context encoder and embed the training images."""

from pathlib import Path
from typing import Any

from figureground.model import save_weights
from figureground.stage import run
from figureground.training.jobs import fit_stage, save_array


def keep(method: Any, folder: Path) -> None:
    save_weights(folder / "encoder.safetensors", method.encoder)
    save_array(folder / "embeddings.npy", method.embeddings())


if __name__ == "__main__":
    run(lambda stage: fit_stage(stage, keep))
