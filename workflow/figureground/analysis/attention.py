"""Grad-CAM of a method's context reader beside that of its classifier."""

from typing import Any

import numpy as np
import torch

from figureground import networks
from figureground.analysis import cams
from figureground.analysis.subject import Weighted
from figureground.data.store import Store


def analyse(subject: Weighted) -> dict[str, Any]:
    """Keeps the first test image of each class, under each of the two maps."""
    shown = subject.test.take(np.unique(subject.test.labels, return_index=True)[1])
    device = next(subject.model.parameters()).device
    images = networks.to_unit(torch.tensor(shown.images, device=device))
    *_, reader = subject.readers.values()
    rows = [shown.images]
    for network in (reader, subject.model):
        rows.append(cams.overlay(images, cams.grad_cam(network.requires_grad_(), images)))
    sheet = Store(np.concatenate(rows), np.tile(shown.labels, len(rows)), shown.classes)
    sheet.save(subject.folder / "attention")
    return {"images": len(shown)}
