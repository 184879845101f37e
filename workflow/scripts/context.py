"""Train a context encoder and embed the training images."""

from pathlib import Path
from typing import Any

import safetensors.torch

from figureground import files
from figureground.stage import run
from figureground.training.jobs import fit_stage, save_array


def keep(method: Any, folder: Path) -> None:
    weights = {key: value.contiguous() for key, value in method.encoder.state_dict().items()}
    files.write_bytes(folder / "encoder.safetensors", safetensors.torch.save(weights))
    save_array(folder / "embeddings.npy", method.embeddings())


if __name__ == "__main__":
    run(lambda stage: fit_stage(stage, keep))
