"""Make a store of catalogue pictures or logos, each followed by synthetic photographs of it."""

from typing import TypedDict

import numpy as np
import torch

from figureground.data.growing import GrowingStore
from figureground.data.store import Store
from figureground.specs.stage import SEEDED, STORE, Stage
from figureground.support.jobs import JobContext
from figureground.support.messages import Progress
from figureground.synthesis.products.views import views


class Settings(TypedDict):
    size: int
    composites: int
    rotation: float
    seed: int
    artwork: str


STAGE = Stage(f"cache/compose/{SEEDED}", Settings, ("data", "backgrounds"), outputs=(STORE,))


def run(job: JobContext[Settings]) -> None:
    torch.set_num_threads(job.threads)
    settings, templates = job.settings, Store.open(job.inputs["data"])
    scenery = Store.open(job.inputs["backgrounds"]).images if "backgrounds" in job.inputs else None
    store, kinds = GrowingStore(job.folder), [False] + [True] * settings["composites"]
    job.scratch.append(store.progress)
    done = store.notes.get("done", 0)
    store.require_room((len(templates) - done) * len(kinds) * 3 * settings["size"] ** 2)
    progress = Progress(len(templates), done, 10, "picture")
    for row in range(done, len(templates)):
        images = views(templates.images[row], scenery, **settings)
        labels = [int(templates.labels[row])] * len(kinds)
        store.append(images, labels, {"done": row + 1})
        progress.update(row + 1)
    is_composite = np.tile(kinds, len(templates))
    job.results |= store.finish(templates.classes, ("whole", 1), synthetic=is_composite)
