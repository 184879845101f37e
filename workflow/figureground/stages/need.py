"""Run a function that a method names among its needs, and keep its row for each training image."""

from typing import Any, NotRequired, TypedDict

import torch

from figureground.data.store import open_data
from figureground.errors import FiguregroundError
from figureground.specs.stage import SEEDED, Stage
from figureground.support import registry
from figureground.support.jobs import JobContext
from figureground.support.seeding import Streams
from figureground.training import devices
from figureground.training.jobs import save_array
from figureground.training.loading import NEED, load_data


class Settings(TypedDict):
    method: str
    function: str
    #: The method's settings that the function takes as arguments.
    options: dict[str, Any]
    #: The run's seed, if the function takes `streams`.
    seed: NotRequired[int]


STAGE = Stage(
    f"cache/need/{SEEDED}",
    Settings,
    inputs=("data*",),
    outputs=("need.npy",),
    threads="configured",
    gpu=True,
)


def run(job: JobContext[Settings]) -> None:
    settings, store = job.settings, open_data(job.inputs)
    module, name = registry.load("methods", settings["method"]), settings["function"]
    checked = module.Settings.model_validate(settings["options"])
    arguments = {key: getattr(checked, key) for key in settings["options"]}
    with devices.acquire(job.device, job.threads) as device:
        streams = Streams(settings.get("seed", 0), device)
        streams.seed_default("need", name)
        arguments |= {"streams": streams} if "seed" in settings else {}
        found = getattr(module, name)(load_data(store, {}, {}, device), **arguments)
        job.machine |= devices.describe(device)
    if not isinstance(found, torch.Tensor) or found.shape[:1] != (len(store),):
        raise FiguregroundError(
            f"{module.__file__}: {name} should return a tensor with a row for each of the "
            f"{len(store):,} images, but gave {getattr(found, 'shape', type(found).__name__)}."
        )
    save_array(job.folder / NEED, found.detach())
