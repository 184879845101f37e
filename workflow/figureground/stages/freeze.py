"""Run a pretrained network once over every image, and keep its features beside thumbnails."""

from dataclasses import replace
from typing import TypedDict

import numpy as np
import torch

from figureground.data.store import Store
from figureground.model import networks
from figureground.model.classifier import save_weights
from figureground.model.encoders.timm import Describer
from figureground.model.frozen import LINKED
from figureground.specs.stage import STORE, Stage
from figureground.support.jobs import JobContext
from figureground.support.messages import Progress
from figureground.training import devices

PIXELS = 8 * 224**2  # in a batch: few enough for a CPU's cache
THUMBNAIL = (64, 64)


class Settings(TypedDict):
    network: str


STAGE = Stage(
    "cache/freeze/{source}-{key}",
    Settings,
    inputs=("data",),
    outputs=(STORE, "backbone.safetensors"),
    threads="configured",
    gpu=True,
)


@torch.inference_mode()
def run(job: JobContext[Settings]) -> None:
    store, name = Store.open(job.inputs["data"]), job.settings["network"]
    side = store.images.shape[-1]
    network = Describer(name, side, pretrained=True)
    save_weights(job.folder / LINKED, network)
    batch = max(PIXELS // side**2, 1)
    features, thumbnails, progress = [], [], Progress(len(store), 0)
    with devices.acquire(job.device, job.threads) as device:
        network.to(device)
        for start in range(0, len(store), batch):
            images = torch.tensor(store.images[start : start + batch], device=device)
            images = networks.to_unit(images)
            features.append(networks.to_bytes(network(images)).cpu().numpy())
            thumbnails.append(networks.to_bytes(networks.resize(images, THUMBNAIL)).cpu().numpy())
            progress.update(start + len(images), "")
        job.machine |= devices.describe(device)
    frozen = replace(store, images=np.concatenate(thumbnails), features=np.concatenate(features))
    job.results |= frozen.save(job.folder)
    job.results |= {"side": side, "backbone": {"timm": name, "features": features[0].shape[1]}}
