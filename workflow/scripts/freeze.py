"""Run a pretrained network once over every image, and keep its features beside thumbnails."""

from dataclasses import replace

import numpy as np
import torch

from figureground import networks
from figureground.data.store import Store
from figureground.errors import FiguregroundError
from figureground.networks._frozen import describe
from figureground.networks._timm import Backbone
from figureground.progress import Progress
from figureground.stage import Stage, run
from figureground.training import devices

PIXELS = 8 * 224**2  # in a batch: few enough for a CPU's cache
THUMBNAIL = (64, 64)


@torch.inference_mode()
def freeze(stage: Stage) -> None:
    store, name = Store.open(stage.inputs["data"]), stage.settings["network"]
    network = Backbone(name, store.images.shape[1:], len(store.classes), pretrained=True)
    if not hasattr(network.body, "forward_intermediates"):
        raise FiguregroundError(f"cached: {name} does not show its stages. Choose a ResNet.")
    batch = max(PIXELS // store.images[0, 0].size, 1)
    features, thumbnails, progress = [], [], Progress(len(store), 0)
    with devices.acquire(stage.device, stage.threads) as device:
        network.eval().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        for start in range(0, len(store), batch):
            images = torch.tensor(store.images[start : start + batch], device=device)
            images = networks.to_unit(images)
            features.append(networks.to_bytes(describe(network, images)).cpu().numpy())
            thumbnails.append(networks.to_bytes(networks.resize(images, THUMBNAIL)).cpu().numpy())
            progress.update(start + len(images), "")
        stage.machine |= devices.describe(device)
    frozen = replace(store, images=np.concatenate(thumbnails), features=np.concatenate(features))
    stage.results |= frozen.save(stage.folder)


if __name__ == "__main__":
    run(freeze)
