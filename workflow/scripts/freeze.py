"""Run the frozen stages of a pretrained network once over every image."""

from dataclasses import replace

import numpy as np
import torch

from figureground import networks
from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.networks._timm import Backbone
from figureground.progress import Progress
from figureground.stage import Stage, run
from figureground.training import devices

BATCH = 32


@torch.no_grad()
def freeze(stage: Stage) -> None:
    store, name = Store.open(stage.inputs["data"]), stage.settings["network"]
    network = networks.build(name, store.images.shape[1:], len(store.classes), pretrained=True)
    if not (isinstance(network, Backbone) and network.frozen):
        raise FiguregroundError(f"cached: nothing of {name} is frozen. End it with :layer4.")
    maps, progress = [], Progress(len(store), 0)
    with devices.acquire(stage.device, stage.threads) as device:
        network.to(device)
        for start in range(0, len(store), BATCH):
            images = networks.to_unit(torch.tensor(store.images[start : start + BATCH]).to(device))
            maps.append(networks.to_bytes(network.maps(images)).cpu().numpy())
            progress.update(start + len(images), "")
        stage.machine |= devices.describe(device)
    stage.results |= replace(store, maps=np.concatenate(maps)).save(stage.folder)


if __name__ == "__main__":
    run(freeze)
