"""What the `score`, `context` and `train` stages share: data in, a fitted method out."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from figureground import files, networks
from figureground.data.store import Store
from figureground.methods._base import Method, TrainingData, build
from figureground.stage import Stage
from figureground.streams import Streams
from figureground.training import devices
from figureground.training.checkpoint import Checkpoint
from figureground.training.loop import Row, fit


@contextmanager
def fitted(stage: Stage) -> Iterator[Any]:
    """Train the job's method, record its history, and yield it while the device is still held."""
    settings = stage.settings
    with devices.acquire(stage.device, stage.threads) as device:
        streams = Streams(settings["seed"], device)
        method = build(settings["method"], settings["options"], _load(stage, device), streams)
        history = fit(
            method,
            Checkpoint(stage.checkpoint, stage.fingerprint, stage.checkpoint_seconds),
            stage.stopwatch,
            settings.get("snapshots", 0),
            lambda step: _snapshot(method, snapshot_folder(stage.folder, step)),
        )
        stage.results |= {"curves": history.curves, "snapshots": history.snapshots}
        yield method
        stage.machine |= devices.describe(device)


def snapshot_folder(run: Path, step: int) -> Path:
    return run / "snapshots" / f"step{step}"


def save_array(path: Path, values: Tensor) -> None:
    with files.atomic(path) as scratch:
        np.save(scratch, values.cpu().numpy(), allow_pickle=False)


def _load(stage: Stage, device: torch.device) -> TrainingData:
    store = Store.open(stage.inputs["data"])
    arrays = {"images": store.images, "labels": store.labels}
    for source, name in (("score", "scores"), ("context", "embeddings")):
        if source in stage.inputs:
            arrays[name] = np.load(stage.inputs[source] / f"{name}.npy", allow_pickle=False)
    tensors = {name: torch.tensor(array, device=device) for name, array in arrays.items()}
    return TrainingData(classes=store.classes, **tensors)


def _snapshot(method: Method[Any], folder: Path) -> Row:
    method.classifier.save(folder)
    images, labels = method.training_sample()
    correct = networks.apply(method.classifier, images).argmax(1) == labels
    return {"train_accuracy": round(100 * int(correct.sum()) / len(labels), 3)}
