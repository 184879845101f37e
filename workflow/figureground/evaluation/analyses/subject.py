"""What an analysis is given: a run's models and images, and a folder for its pictures."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import nn

from figureground.data.store import Store, open_data
from figureground.methods._base import build
from figureground.methods.debiasing._weighting import Reweighting
from figureground.model.classifier import Classifier
from figureground.support.jobs import read_record
from figureground.support.seeding import Streams
from figureground.training.jobs import READER, snapshot_folder
from figureground.training.loading import load_data


@dataclass(frozen=True)
class Subject:
    """A run that learned from templates."""

    #: The run's selected models: one, or one for each episode.
    models: Sequence[Classifier]
    templates: Store
    test: Store
    #: Where to keep pictures.
    folder: Path


@dataclass(frozen=True)
class Weighted:
    """A run of a method that weights its training images by their inferred context."""

    model: Classifier
    #: The network that is meant to take the shortcut, at each snapshot's step.
    readers: dict[int, nn.Module]
    #: The context encoder, if the method has one.
    encoder: nn.Module | None
    #: Each training image's mean weight.
    weights: NDArray[np.float32]
    train: Store
    test: Store
    folder: Path


def weighted(root: Path, run: Path, model: Classifier, test: Store, folder: Path) -> Weighted:
    """Rebuild the method that was trained in the folder `run`."""
    record, device = read_record(run), next(model.parameters()).device
    settings = record["job"]["settings"]
    inputs = {name: root / place for name, place in record["job"]["inputs"].items()}
    train = open_data(inputs)
    host = torch.device("cpu")  # built on a GPU, its networks would run in bfloat16
    data = load_data(train, inputs, settings, host)
    method = build(settings["method"], settings["options"], data, Streams(0, host))
    assert isinstance(method, Reweighting)
    readers = {}
    for step in (row["step"] for row in record["results"]["snapshots"]):
        readers[step] = copy.deepcopy(method.context_reader()).to(device).eval()
        readers[step].load_state_dict(load_file(snapshot_folder(run, step) / READER))
    weights = np.load(run / "weights.npy", allow_pickle=False)
    encoder = None if data.encoder is None else data.encoder.to(device)
    return Weighted(model, readers, encoder, weights, train, test, folder)
