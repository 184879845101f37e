"""Turn the tokens and colours of a store's images into the features of products."""

from dataclasses import replace

import numpy as np
import torch

from figureground.data.store import Store, batches
from figureground.data.tokens import Tokens
from figureground.model import networks
from figureground.model.pooling import features
from figureground.specs.stage import SEEDED, STORE, Stage
from figureground.support.jobs import JobContext

BATCH, THUMBNAIL = 64, (56, 56)

STAGE = Stage(f"cache/describe/{SEEDED}", inputs=("data", "tokens*"), outputs=(STORE,))


@torch.no_grad()
def run(job: JobContext) -> None:
    torch.set_num_threads(job.threads)
    store, tokens = Store.open(job.inputs["data"]), Tokens(job.inputs)
    found, small = [], []
    passed = tokens.batches(np.arange(len(store)), BATCH)
    for pixels, batch in zip(batches(store.images, BATCH), passed, strict=True):
        images = networks.to_unit(torch.from_numpy(pixels))
        given = (torch.from_numpy(batch[name]).float() for name in ("tokens", "attention"))
        found.append(features(images, *given).half().numpy())
        small.append(networks.to_bytes(networks.resize(images, THUMBNAIL)).numpy())
    synthetic = np.zeros(len(store), bool) if store.synthetic is None else store.synthetic
    described = replace(store, images=np.concatenate(small), rows=None, synthetic=synthetic)
    described = replace(described, features=np.concatenate(found))
    job.results |= described.save(job.folder) | {"side": store.images.shape[-1]}
