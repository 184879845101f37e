"""Train a context encoder and embed the training images."""

from pathlib import Path
from typing import Any

from figureground.model.classifier import save_weights
from figureground.specs.stage import SEEDED, Fitting, Stage
from figureground.support.jobs import JobContext
from figureground.training.jobs import fit_stage, save_array

STAGE = Stage(
    f"cache/context/{SEEDED}",
    Fitting,
    inputs=("data*", "score"),
    outputs=("encoder.safetensors", "embeddings.npy"),
    threads="configured",
    gpu=True,
)


def keep(method: Any, folder: Path) -> None:
    save_weights(folder / "encoder.safetensors", method.encoder)
    save_array(folder / "embeddings.npy", method.embeddings())


def run(job: JobContext[Fitting]) -> None:
    fit_stage(job, keep)
