"""Pass one shard of a store through a frozen transformer, but for the images already cached."""

from pathlib import Path
from typing import TypedDict

import numpy as np
import torch

from figureground.data import tokens
from figureground.data.store import Store, batches, release
from figureground.engine.fingerprints import code_hash
from figureground.engine.job import digest
from figureground.model import networks
from figureground.model.encoders.dinov2 import Transformer
from figureground.model.precision import fastest_type, mixed_precision
from figureground.specs.stage import Stage
from figureground.support.jobs import JobContext, log, read_record
from figureground.support.messages import Progress
from figureground.training import devices

#: Images in a chunk, which is the most that a killed job loses, and in a batch for a core or a GPU.
CHUNK, CPU_BATCH, GPU_BATCH = 128, 4, 64


class Settings(TypedDict):
    shard: int
    shards: int


STAGE = Stage(
    "cache/tokens/{source}/{shard}-{key}",
    Settings,
    inputs=("data", "backbone"),
    outputs=("tokens.json",),
    threads="configured",
    gpu=True,
)


@torch.inference_mode()
def _describe(network: Transformer, images: torch.Tensor, device: torch.device) -> tokens.Arrays:
    with mixed_precision(device):
        batch = CPU_BATCH * torch.get_num_threads() if device.type == "cpu" else GPU_BATCH
        parts = [
            network.describe(networks.to_unit(part.to(device))) for part in images.split(batch)
        ]
    return {name: torch.cat([part[name] for part in parts]).cpu().numpy() for name in parts[0]}


def run(job: JobContext[Settings]) -> None:
    images, backbone = Store.open(job.inputs["data"]).images, job.inputs["backbone"]
    shard, shards = job.settings["shard"], job.settings["shards"]
    first, end = (len(images) * number // shards for number in (shard, shard + 1))
    keys = [tokens.key(image) for batch in batches(images, CHUNK, first, end) for image in batch]
    folders = [job.folder, job.folder.parents[1]]
    folders += [Path(job.places["reuse"])] if "reuse" in job.places else []
    with devices.acquire(job.device, job.threads) as device:
        code, weights = (
            code_hash((Transformer.__module__,)),
            read_record(backbone)["job"]["settings"],
        )
        kind = digest([code, weights, str(fastest_type(device))])
        places = tokens.cached(folders, kind)
        missing = {name: row for row, name in enumerate(keys, first) if name not in places}
        log.info("%d of %d images need a pass", len(missing), len(keys))
        if names := list(missing):
            network = Transformer.open(backbone).to(device)
            progress = Progress(len(names), interval=10, unit="image")
            for start in range(0, len(names), CHUNK):
                some = names[start : start + CHUNK]
                chunk = torch.from_numpy(np.array(images[[missing[name] for name in some]]))
                release(images)
                arrays = _describe(network, chunk, device)
                places |= tokens.write_chunk(job.folder, kind, some, arrays)
                progress.update(start + len(some))
        job.machine |= devices.describe(device)
    tokens.write_shard(job.folder, first, [places[name] for name in keys])
    job.results |= {"images": len(keys), "passed": len(missing)}
