"""Train a context encoder and embed the training images."""

import safetensors.torch

from figureground import files
from figureground.stage import Stage, run
from figureground.training.jobs import fitted, save_array


def context(stage: Stage) -> None:
    with fitted(stage) as method:
        weights = safetensors.torch.save(method.encoder.state_dict())
        files.write_bytes(stage.folder / "encoder.safetensors", weights)
        save_array(stage.folder / "embeddings.npy", method.embeddings())


if __name__ == "__main__":
    run(context)
