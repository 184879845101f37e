"""Turn a store's images into the features of a frozen encoder, kept beside thumbnails."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from figureground.data.store import Store
from figureground.data.tokens import Arrays, Tokens
from figureground.model import networks
from figureground.model.classifier import save_weights
from figureground.model.pooling import (
    FILE,
    FigurePooling,
    embedding_features,
    fit_pooling,
    overlap,
    product_features,
)
from figureground.specs.stage import SEEDED, STORE, Stage
from figureground.stages.tokens import pass_images, read_images, source_rows, way_of_passing
from figureground.support import mps
from figureground.support.jobs import JobContext
from figureground.support.messages import Progress

BATCH = 64
#: The side of the thumbnails, which probes read and pages show, for each pooling.
THUMBNAIL = {"figure": 56, "product": 56, "embedding": 56, "pooled": 64}
#: A background crop is clear of the object if no patch in it is likelier than this to be figure.
CLEAR = 0.2

#: From a batch's cached arrays and its images in [0, 1] to arrays of the store, by their names.
Pool = Callable[[Arrays, Tensor], dict[str, Tensor]]


class Settings(TypedDict):
    #: "figure" is the first token and the object's patches under a learned mask, with features of
    #: the background beside them. "product" is the first token, the attended patches and their
    #: colours. "pooled" is the encoder's own vector, and "embedding" is that with the colours.
    pooling: Literal["figure", "product", "embedding", "pooled"]
    #: Whether each image is flipped from left to right first.
    mirror: NotRequired[bool]


STAGE = Stage(
    f"cache/features/{SEEDED}",
    Settings,
    # `masks` is another job of this stage, whose learned pooling is taken.
    inputs=("data", "backbone", "tokens*", "masks"),
    outputs=(STORE,),
    threads="configured",
    gpu=True,
    gpu_spared_by="tokens*",
)


def _figure(pooling: FigurePooling, batch: Arrays, images: Tensor) -> dict[str, Tensor]:
    return {
        "images": networks.to_bytes(mps.adaptive_avg_pool2d(images, THUMBNAIL["figure"])),
        "features": pooling.views(torch.from_numpy(batch["tokens"]).float()),
        **background_arrays(pooling, batch),
    }


def background_arrays(pooling: FigurePooling, batch: Arrays) -> dict[str, Tensor]:
    """The masks of a batch, and the features of what lies outside them."""
    tokens, crop = (torch.from_numpy(batch[name]).float() for name in ("tokens", "crop"))
    masks = pooling.masks(tokens)
    return {
        "masks": networks.to_bytes(masks),
        "grounds": pooling.ground(tokens).half(),
        "crops": F.normalize(crop, dim=2).flatten(1).half(),
        "clear": overlap(masks, torch.from_numpy(batch["box"])) < CLEAR,
    }


def _product(batch: Arrays, images: Tensor) -> dict[str, Tensor]:
    tokens, attention = (torch.from_numpy(batch[name]).float() for name in ("tokens", "attention"))
    features = product_features(images, tokens, attention).half()
    return {"images": _thumbnails(images, THUMBNAIL["product"]), "features": features}


def _embedding(batch: Arrays, images: Tensor) -> dict[str, Tensor]:
    features = embedding_features(images, torch.from_numpy(batch["pooled"]).float()).half()
    return {"images": _thumbnails(images, THUMBNAIL["embedding"]), "features": features}


def _pooled(batch: Arrays, images: Tensor) -> dict[str, Tensor]:
    features = torch.from_numpy(batch["pooled"])[..., None, None]
    return {"images": _thumbnails(images, THUMBNAIL["pooled"]), "features": features}


def _thumbnails(images: Tensor, side: int) -> Tensor:
    return networks.to_bytes(networks.resize(images, (side, side)))


def _pool_all(pool: Pool, store: Store, tokens: Tokens, mirror: bool) -> dict[str, Tensor]:
    found: dict[str, Tensor] = {}
    progress = Progress(len(store), interval=10, unit="image")
    batches = tokens.batches(source_rows(store), BATCH)
    for start, batch in zip(range(0, len(store), BATCH), batches, strict=True):
        rows = slice(start, start + BATCH)
        images = networks.to_unit(torch.from_numpy(read_images(store, rows, mirror)))
        for name, values in pool(batch, images).items():
            if name not in found:  # whole arrays, as many small ones would splinter the heap
                found[name] = values.new_empty(len(store), *values.shape[1:])
            found[name][rows] = values
        progress.update(start + len(images))
    return found


def _pool_figures(job: JobContext, store: Store, tokens: Tokens, mirror: bool) -> dict[str, Tensor]:
    """The masks and the features' scale are learned here, unless another job's are given."""
    given = job.inputs.get("masks")
    pooling = FigurePooling.open(given) if given else fit_pooling(tokens, source_rows(store))
    found = _pool_all(partial(_figure, pooling), store, tokens, mirror)
    if found:
        if not given:
            pooling.fit_scale(found["features"])
        found["features"] = pooling.standardised(found["features"]).half()
    save_weights(job.folder / FILE, pooling)
    return found


@torch.no_grad()
def run(job: JobContext[Settings]) -> None:
    store, pooling = Store.open(job.inputs["data"]), job.settings["pooling"]
    shards = [folder for name, folder in job.inputs.items() if name.startswith("tokens")]
    if not shards:
        pass_images(job, store, 0, len(store))
    way = way_of_passing(job.settings)
    tokens = Tokens(shards or [job.folder], way)

    torch.set_num_threads(job.threads)
    if pooling == "figure":
        found = _pool_figures(job, store, tokens, way["mirror"])
    else:
        pool = {"product": _product, "embedding": _embedding, "pooled": _pooled}[pooling]
        found = _pool_all(pool, store, tokens, way["mirror"])
    arrays: dict[str, Any] = {name: values.numpy() for name, values in found.items()}
    if pooling in ("product", "embedding") and store.synthetic is None:
        arrays["synthetic"] = np.zeros(len(store), bool)
    job.results |= replace(store, **arrays, rows=None).save(job.folder)
    job.results |= {"pooling": pooling, "side": store.images.shape[-1]}
    job.results["features"] = found["features"].shape[1] if found else 0
