"""Pass one shard of a store through a frozen encoder, except for the images already cached.

The stage `features` does the same for itself if it is given no shards. This stage is there to
spread a large pass over cores, GPUs or nodes.
"""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NotRequired, TypedDict

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from figureground.data import tokens
from figureground.data.store import Store, release
from figureground.engine.fingerprints import code_hash
from figureground.engine.job import digest
from figureground.model import int8, networks
from figureground.model.encoders._base import Encoder, open_encoder
from figureground.model.pooling import least_attended
from figureground.model.precision import fastest_type, mixed_precision
from figureground.specs import backbones
from figureground.specs.stage import Stage
from figureground.support import registry
from figureground.support.jobs import JobContext, log, read_record
from figureground.support.messages import Progress
from figureground.training import devices

#: Images in a chunk, which is the most that a killed job loses, and in a batch for a core or a GPU.
CHUNK, CPU_BATCH, GPU_BATCH = 128, 4, 64


class Settings(TypedDict):
    shard: int
    shards: int
    #: Those of the `features` jobs that will read it. "figure" and "product" read the same.
    pooling: NotRequired[str]
    mirror: NotRequired[bool]


STAGE = Stage(
    "cache/tokens/{source}/{shard}-{key}",
    Settings,
    inputs=("data", "backbone"),
    outputs=("tokens.json",),
    threads="configured",
    gpu=True,
)


def _tokens(encoder: Encoder, images: Tensor) -> dict[str, Tensor]:
    """What is cached of each image: `tokens`, their saliency as `attention`, and any `early` layer.

    Every token has seen the object, and gives it away. So the least attended square is cut out and
    passed again alone: `crop` (N, 2, D) is its first token and its mean patch, and `box` (N, 3) its
    top, left and side, in patches.
    """
    encoded = encoder(images)
    attention = encoded.saliency()
    box = least_attended(attention)
    patch = encoder.patch or images.shape[3] / round(attention.shape[1] ** 0.5)
    corners = (patch * box).long().tolist()
    cut = [
        image[:, top : top + side, left : left + side]
        for image, (top, left, side) in zip(images, corners, strict=True)
    ]
    alone = encoder(torch.stack(cut)).tokens
    crop = torch.stack([alone[:, 0], alone[:, 1:].mean(1)], 1)
    floats = {"tokens": encoded.tokens, "attention": attention, "crop": crop}
    if encoded.early is not None:
        floats["early"] = encoded.early
    return {name: values.half() for name, values in floats.items()} | {"box": box}


def _pooled(encoder: Encoder, images: Tensor) -> dict[str, Tensor]:
    return {"pooled": encoder.cached(encoder.pooled(images))}


@torch.inference_mode()
def _encode(encoder: Encoder, images: Tensor, device: torch.device, pooled: bool) -> tokens.Arrays:
    batch = CPU_BATCH * torch.get_num_threads() if device.type == "cpu" else GPU_BATCH
    if pooled:  # small images would leave most of the time to Python
        batch *= max((backbones.SIDE // images.shape[-1]) ** 2, 1)
    arrays_of = _pooled if pooled else _tokens
    with mixed_precision(device) if encoder.mixed_precision else nullcontext():
        parts = [
            arrays_of(encoder, networks.to_unit(part.to(device))) for part in images.split(batch)
        ]
    return {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0]}


def way_of_passing(settings: Mapping[str, Any]) -> dict[str, bool]:
    """Whether only the pooled vectors are kept, and whether the images are mirrored first."""
    is_pooled = settings.get("pooling") in ("pooled", "embedding")
    return {"pooled": is_pooled, "mirror": bool(settings.get("mirror"))}


def source_rows(store: Store) -> NDArray[np.int64]:
    """The rows by which a store's tokens are found: for a split, those of its source."""
    return np.arange(len(store)) if store.rows is None else np.array(store.rows)


def read_images(store: Store, rows: Any, mirror: bool) -> NDArray[np.uint8]:
    images = np.array(store.images[rows])
    release(store.images)
    return images[..., ::-1].copy() if mirror else images


def pass_images(job: JobContext, store: Store, first: int, end: int) -> None:
    """Make the job's folder a shard with the store's images from `first` to before `end`."""
    backbone, way = job.inputs["backbone"], way_of_passing(job.settings)
    keys = [
        tokens.key(image)
        for start in range(first, end, CHUNK)
        for image in read_images(store, slice(start, min(start + CHUNK, end)), way["mirror"])
    ]
    folders = [job.folder, job.root / "cache" / "tokens", job.root / "cache" / "features"]
    if "reuse" in job.places:
        folders.append(Path(job.places["reuse"]))
    family = registry.source("encoders", backbones.family_of(backbone))
    code = code_hash((family, "figureground.stages.tokens::_encode"))
    weights = read_record(backbone)["job"]["settings"]
    with devices.acquire(job.device, job.threads) as device:
        kind = digest([code, weights, str(fastest_type(device)), way["pooled"]])
        int8_kind = digest([kind, code_hash(("figureground.model.int8",))])
        places = tokens.cached(folders, int8_kind) if int8.is_allowed(device) else {}
        places |= tokens.cached(folders, kind)
        missing = {key: row for row, key in enumerate(keys, first) if key not in places}
        log.info("%d of %d images need a pass", len(missing), len(keys))
        if waiting := list(missing):
            encoder = open_encoder(backbone).to(device)
            if encoder.quantises and int8.is_allowed(device) and int8.quantise_if_faster(encoder):
                kind, job.results["int8"] = int8_kind, True
            progress = Progress(len(waiting), interval=10, unit="image")
            for start in range(0, len(waiting), CHUNK):
                some = waiting[start : start + CHUNK]
                images = read_images(store, [missing[key] for key in some], way["mirror"])
                arrays = _encode(encoder, torch.from_numpy(images), device, way["pooled"])
                places |= tokens.write_chunk(job.folder, kind, some, arrays)
                progress.update(start + len(some))
        job.machine |= devices.describe(device)
    rows = source_rows(store)[first:end].tolist()
    tokens.write_shard(job.folder, {r: places[key] for r, key in zip(rows, keys, strict=True)}, way)
    job.results |= {"images": len(keys), "passed": len(missing)}


def run(job: JobContext[Settings]) -> None:
    store = Store.open(job.inputs["data"])
    shard, shards = job.settings["shard"], job.settings["shards"]
    pass_images(job, store, len(store) * shard // shards, len(store) * (shard + 1) // shards)
