"""Make a set to train, validate or score on: by planting a context, or by listing rows."""

from typing import Any, TypedDict

import numpy as np

from figureground.data.store import Store
from figureground.data.subsets import slice_classes
from figureground.specs.stage import SEEDED, STORE, Stage
from figureground.support import registry
from figureground.support.jobs import JobContext
from figureground.synthesis.contexts.planting import plant


class Settings(TypedDict, total=False):
    #: The arguments of `plant`, and the range of each class's images to use.
    bias: dict[str, Any]
    span: tuple[float, float]
    copies: int
    #: Or else the name of a splitter in the registry, and its arguments.
    splitter: str
    options: dict[str, Any]


STAGE = Stage(f"cache/split/{SEEDED}", Settings, inputs=("data",), outputs=(STORE,))


def run(job: JobContext[Settings]) -> None:
    source, settings = Store.open(job.inputs["data"]), job.settings
    if "bias" in settings:
        store = slice_classes(source, settings["span"])
        if copies := settings.get("copies"):
            store = store.take(np.tile(np.arange(len(store)), copies))
        store = plant(store, **settings["bias"])
        job.results |= store.save(job.folder)
    else:
        splitter = registry.load("splitters", settings["splitter"])
        store = splitter(source.listing(), **settings["options"])
        job.results |= store.save(job.folder, job.inputs["data"])
        job.borrowed += [job.inputs["data"] / name for name in (STORE, "images.npy")]
    if store.aligned is not None:
        job.results["conflicting"] = int(np.count_nonzero(~store.aligned))
