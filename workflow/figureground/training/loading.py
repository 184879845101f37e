"""Reads what a method is given from the folders of the jobs before it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from numpy.typing import NDArray
from torch import nn

from figureground.data.store import Rows, Store
from figureground.methods._base import TrainingData
from figureground.model import networks
from figureground.support.disk_images import DiskImages
from figureground.support.jobs import read_record
from figureground.synthesis.products import captions
from figureground.training.folds import Folds

#: The most bytes of images that a job holds in main memory.
RESIDENT = 2**30
NEED = "need.npy"


def load_data(
    store: Store, inputs: Mapping[str, Path], settings: Mapping[str, Any], device: torch.device
) -> TrainingData:
    """Load a method's training data. Contexts and domains are in it only if `labels` asks."""
    arrays: dict[str, Any] = {"labels": store.labels}
    if kind := settings.get("labels"):
        arrays["groups"] = np.unique(getattr(store, kind), return_inverse=True)[1]
    for source, name in (("score", "scores"), ("context", "embeddings"), ("probe", "odds")):
        if source in inputs:
            arrays[name] = np.load(inputs[source] / f"{name}.npy", allow_pickle=False)
    if "removal" in inputs:
        arrays |= _cues(store, inputs["removal"])
    if store.grounds is not None:
        arrays |= {"grounds": store.grounds, "crops": store.crops, "masks": store.masks}
    if store.synthetic is not None:
        arrays["synthetic"] = store.synthetic
    if "backgrounds" in inputs:
        arrays["backgrounds"] = Store.open(inputs["backgrounds"]).images
    if "captions" in inputs:
        arrays["captions"] = _captions(inputs["captions"], store.classes)
    given: dict[str, Any] = {key: torch.tensor(a, device=device) for key, a in arrays.items()}
    given["images"] = _images(store.inputs, device)
    given["needs"] = {
        key.removeprefix("need "): torch.tensor(np.load(folder / NEED), device=device)
        for key, folder in inputs.items()
        if key.startswith("need ")
    }
    if "context" in inputs:
        given["encoder"] = _encoder(inputs["context"], store.inputs.shape[1:]).to(device)
    if "balanced" in inputs:
        labelled = {"labels": kind}
        given["balanced"] = load_data(Store.open(inputs["balanced"]), {}, labelled, device)
    data = TrainingData(classes=store.classes, **given)
    if "fold" in settings:
        kept = Folds.open(inputs["probe"]).kept(settings["fold"], len(store))
        return data.take(torch.tensor(kept, device=device))
    return data


def _captions(folder: Path, classes: Sequence[str]) -> NDArray[np.float32]:
    """The embedded captions of those classes, and then of the controls."""
    embedded, listed = np.load(folder / captions.FILE), read_record(folder)["results"]["classes"]
    rows = {name: row for row, name in enumerate(listed)}
    return embedded[[*(rows[name] for name in classes), *range(len(listed), len(embedded))]]


def _cues(store: Store, folder: Path) -> dict[str, Any]:
    """The arrays of `TrainingData` that a job of the stage `removal` gives, if any."""
    saved = {path.stem: np.load(path) for path in folder.glob("*.npy")}
    if not saved:
        return {}
    places = {name: row for row, name in enumerate(saved["names"])}
    rows = np.array([places[name] for name in np.asarray(store.names)])
    arrays = {"sides": saved["sides"][rows], "items": np.array(store.groups())}
    if "shifts" in saved:
        own = {row: place for place, row in enumerate(rows.tolist())}
        kept = np.isin(saved["shifted-rows"], rows)
        pairs = zip(saved["shifted-rows"][kept].tolist(), saved["shifted-cues"][kept], strict=True)
        arrays["shifts"] = saved["shifts"][kept]
        arrays["shifted"] = np.array([(own[row], cue) for row, cue in pairs], int).reshape(-1, 2)
    return arrays


def _images(images: Any, device: torch.device) -> torch.Tensor | DiskImages:
    room = torch.cuda.mem_get_info(device)[0] // 3 if device.type == "cuda" else RESIDENT
    mapped = images.source if isinstance(images, Rows) else images
    if (
        math.prod(images.shape) > room
        and isinstance(mapped, np.memmap)
        and mapped.dtype == np.uint8
    ):
        on_disk = DiskImages.of(mapped, device)
        return on_disk if mapped is images else on_disk.subset(torch.tensor(images.rows))
    return torch.from_numpy(np.array(images)).to(device)


def _encoder(folder: Path, shape: tuple[int, ...]) -> nn.Module:
    options = read_record(folder)["job"]["settings"]["options"]
    encoder = networks.build(options["network"], shape, options["dimensions"])
    encoder.load_state_dict(safetensors.torch.load_file(folder / "encoder.safetensors"))
    return encoder
