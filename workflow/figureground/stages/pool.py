"""Pool a split's tokens under masks of the object, which are learned unless they are given."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from figureground.data.store import Store, release
from figureground.data.tokens import Arrays, Tokens
from figureground.model import networks
from figureground.model.classifier import save_weights
from figureground.model.pooling import FILE, Pooling, fit_pooling, overlap
from figureground.specs.stage import SEEDED, STORE, Stage
from figureground.support import mps
from figureground.support.jobs import JobContext
from figureground.support.messages import Progress

BATCH, THUMBNAIL = 64, 56
#: A background crop is clear of the object if no patch in it is likelier than this to be figure.
CLEAR = 0.2


STAGE = Stage(
    f"cache/pool/{SEEDED}",
    inputs=("data", "tokens*", "masks"),
    outputs=(STORE,),
    threads="configured",
)


def _pooled(pooling: Pooling, batch: Arrays, images: torch.Tensor) -> dict[str, torch.Tensor]:
    tokens, crop = (torch.from_numpy(batch[name]).float() for name in ("tokens", "crop"))
    masks, small = (
        pooling.masks(tokens),
        mps.adaptive_avg_pool2d(networks.to_unit(images), THUMBNAIL),
    )
    return {
        "images": networks.to_bytes(small),
        "features": pooling.views(tokens),
        "masks": networks.to_bytes(masks),
        "grounds": pooling.ground(tokens).half(),
        "crops": F.normalize(crop, dim=2).flatten(1).half(),
        "clear": overlap(masks, torch.from_numpy(batch["box"])) < CLEAR,
    }


@torch.no_grad()
def run(job: JobContext) -> None:
    torch.set_num_threads(job.threads)
    store, tokens = Store.open(job.inputs["data"]), Tokens(job.inputs)
    images = store.images
    rows = np.arange(len(store)) if store.rows is None else np.array(store.rows)
    given = job.inputs.get("masks")
    pooling = Pooling.open(given) if given else fit_pooling(tokens, rows)

    found: dict[str, torch.Tensor] = {}
    progress = Progress(len(rows), interval=10, unit="image")
    for start, batch in zip(range(0, len(rows), BATCH), tokens.batches(rows, BATCH), strict=True):
        some = torch.from_numpy(np.array(images[start : start + BATCH]))
        release(images)
        for name, values in _pooled(pooling, batch, some).items():
            if name not in found:  # whole arrays, as many small ones would splinter the heap
                found[name] = values.new_empty(len(rows), *values.shape[1:])
            found[name][start : start + BATCH] = values
        progress.update(start + len(some))
    if found:
        views = found["features"]
        if not given:
            pooling.centre.copy_(views.mean(0))
            pooling.spread.copy_(views.var(0, correction=0).sum(1, keepdim=True).sqrt() + 1e-6)
        found["features"] = pooling.standardised(views).half()
    save_weights(job.folder / FILE, pooling)
    arrays: dict[str, Any] = {name: values.numpy() for name, values in found.items()}
    job.results |= replace(store, **arrays, rows=None).save(job.folder)
    job.results["side"] = images.shape[-1]
