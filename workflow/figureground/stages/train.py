"""Train one run's classifier, or one for each episode, saving snapshots on the way."""

from pathlib import Path
from typing import Any, NotRequired

from figureground.data.store import Store
from figureground.specs.stage import RUN, Fitting, Stage
from figureground.support.jobs import JobContext
from figureground.training.jobs import fit_stage, save_array


class Settings(Fitting):
    snapshots: int
    #: The array of the store that the method gets besides the class.
    labels: NotRequired[str]
    episodes: NotRequired[dict[str, Any]]
    #: The share of the classes that it learns.
    known: NotRequired[float]
    #: The fold of the held-out images that it leaves out, for cross-fitting.
    fold: NotRequired[int]


STAGE = Stage(
    RUN + "{key}",
    Settings,
    inputs=(
        *("data*", "backgrounds", "captions", "balanced", "control", "earlier"),
        *("score", "context", "probe", "audition", "fallback", "removal", "need *"),
    ),
    threads="configured",
    gpu=True,
)


def keep(method: Any, folder: Path) -> None:
    images, labels = (tensor.cpu().numpy() for tensor in method.examples())
    if images.shape[1] <= 4:  # cached features make no picture
        Store(images, labels, method.data.classes).save(folder / "examples")
    if method.settings.reweights:
        save_array(folder / "weights.npy", method.mean_weights())


def run(job: JobContext[Settings]) -> None:
    fit_stage(job, keep)
