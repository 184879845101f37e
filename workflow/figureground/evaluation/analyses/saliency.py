"""Sheets of Grad-CAM maps, which show where a network looks."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from figureground.data.store import Store
from figureground.data.subsets import spread
from figureground.evaluation import cams
from figureground.evaluation.analyses import attack
from figureground.evaluation.analyses.subject import Subject, Weighted
from figureground.model import networks
from figureground.model.classifier import Classifier

ATTACKED, REAL = 3, 10  # how many signs of each kind are shown
RED = np.array([230, 0, 0], np.uint8)[:, None, None]


def framed(pictures: cams.Pictures, wrong: Tensor) -> cams.Pictures:
    """Put a red frame around the pictures of wrong answers."""
    edge = max(1, pictures.shape[-1] // 16)
    frame = np.ones(pictures.shape[2:], bool)
    frame[edge:-edge, edge:-edge] = False
    return np.where(frame & wrong.cpu().numpy()[:, None, None, None], RED, pictures)


@torch.no_grad()
def _wrong(model: Classifier, images: Tensor, labels: Tensor) -> Tensor:
    return model(images).argmax(1) != labels


def _under_attack(model: Classifier, templates: Store) -> Store:
    """A sheet with a column for each budget, and for each sign a row of images and one of maps."""
    rows = spread(len(templates), ATTACKED + 1)[1:]
    columns = []
    for each in attack.sweep(model, templates.take(rows), poses=1):
        if each.start == "previous":
            network, images = cams.seen(model, each.images)
            maps = cams.overlay(images, cams.grad_cam(network, images, smooth=True))
            wrong = _wrong(model, each.images, each.labels)
            plain = networks.to_bytes(each.images).cpu()
            plain = networks.to_bytes(networks.resize(networks.to_unit(plain), maps.shape[2:]))
            pairs = np.stack([framed(plain.numpy(), wrong), framed(maps, wrong)], 1)
            columns.append(pairs.reshape(-1, *maps.shape[1:]))
    labels = np.arange(len(columns)).repeat(len(columns[0]))
    return Store(np.concatenate(columns), labels, tuple(map(str, attack.BUDGETS)))


def _on_real_images(model: Classifier, test: Store) -> Store:
    """A sheet with a column for each image: the network's input, Grad-CAM and guided Grad-CAM."""
    shown = test.take(spread(len(test), REAL))
    device = next(model.parameters()).device
    real = networks.to_unit(torch.tensor(shown.images, device=device))
    wrong = _wrong(model, real, torch.tensor(shown.labels, device=device))
    network, images = cams.seen(model, real)
    maps = cams.grad_cam(network, images, smooth=True)
    guided = cams.around_grey(maps[:, None] * cams.guided_gradients(network, images))
    rows = [networks.to_bytes(images).cpu().numpy(), cams.overlay(images, maps), guided]
    pictures = np.concatenate([framed(row, wrong) for row in rows])
    names = tuple(shown.classes[label] for label in shown.labels)
    return Store(pictures, np.tile(np.arange(len(shown)), len(rows)), names)


def analyse_saliency(subject: Subject) -> dict[str, Any]:
    """The sheets of Jin and Rinard 2021: signs under attack, and real images."""
    model = subject.models[0]
    sheets = {
        "attacked": _under_attack(model, subject.templates.only(model.classes)),
        "real": _on_real_images(model, subject.test.only(model.classes)),
    }
    return {name: sheet.save(subject.folder / f"saliency-{name}") for name, sheet in sheets.items()}


def analyse_attention(subject: Weighted) -> dict[str, Any]:
    """Grad-CAM of a method's context reader and of its classifier, on one image of each class."""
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
