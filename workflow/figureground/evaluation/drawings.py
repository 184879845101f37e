"""What a set of templates can teach: which classes look alike, and synthetic samples of each."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor

from figureground.data.store import Store
from figureground.methods._base import Method, build
from figureground.model import networks
from figureground.model.classifier import Classifier
from figureground.support.seeding import Streams, derive
from figureground.synthesis.products.views import views
from figureground.synthesis.renderer import is_sign, observe
from figureground.synthesis.signs.scenery import scenery
from figureground.training.loading import load_data

#: The distances under which two drawings count as the same, and as one turned or mirrored.
#: They are shares of the drawings' own contrast.
SAME, TURNED = 0.12, 0.3

#: How many images of each kind show a familiarity what is of no class.
SCENERY, DECOYS = 500, 300
#: A transparent drawing, with which `scenery` shows none.
NO_ARTWORK = torch.zeros(1, 4, 8, 8, dtype=torch.uint8)

ADVICE = {
    "near-identical": "They will be confused. Merge them, or draw what sets them apart.",
    "alike but for colour": "Fading and coloured light may confuse them; a lower --colour helps.",
    "mirror images": "A mirrored photo swaps them.",
    "rotations of each other": "Photos must be upright, and `rotation` small.",
}


def _sketches(templates: Store) -> Tensor:
    images = networks.to_unit(torch.tensor(templates.images))
    if is_sign(images):
        return networks.resize(observe(images, torch.full_like(images[:, :3], 0.5)), (32, 32))
    return F.avg_pool2d(networks.resize(images, (32, 32)), 3, 1, 1)  # a thin line may be a bit off


def _distances(first: Tensor, second: Tensor) -> Tensor:
    contrast = (first - first.mean((2, 3), keepdim=True)).flatten(1).norm(dim=1).clamp_min(1e-3)
    return torch.cdist(first.flatten(1), second.flatten(1)) / (contrast[:, None] + contrast) * 2


def _edges(images: Tensor) -> Tensor:
    """Where the colour changes, whatever the colours are."""
    strength = torch.stack(torch.gradient(images, dim=(2, 3))).norm(dim=0).amax(1, keepdim=True)
    return (strength / 0.08).clamp(max=1)


def _relations(images: Tensor) -> Iterator[tuple[str, Tensor]]:
    plain = _distances(images, images)
    yield "near-identical", plain < SAME
    if images.shape[1] == 3:
        tints = (images - images.mean(1, keepdim=True)).mean((2, 3))
        has_same_edges = _distances(_edges(images), _edges(images)) < 1.5 * SAME
        yield "alike but for colour", has_same_edges & (torch.cdist(tints, tints) > 0.03)
    changes = {
        "mirror images": [images.flip(3), images.flip(2)],
        "rotations of each other": [images.rot90(turns, (2, 3)) for turns in (1, 2, 3)],
    }
    for relation, changed in changes.items():
        nearest = torch.stack([_distances(images, each) for each in changed]).amin(0)
        yield relation, (nearest < TURNED) & (nearest < 0.6 * plain)


def lookalikes(templates: Store) -> dict[str, list[tuple[str, str]]]:
    """Relation -> pairs of classes. A pair stands under the first relation that it has."""
    found: dict[tuple[int, int], str] = {}
    for relation, holds in _relations(_sketches(templates)):
        for one, other in templates.labels[holds.nonzero().numpy()].tolist():
            if one != other:
                found.setdefault((min(one, other), max(one, other)), relation)
    pairs: dict[str, list[tuple[str, str]]] = {}
    for (one, other), relation in found.items():
        pairs.setdefault(relation, []).append((templates.classes[one], templates.classes[other]))
    return pairs


def _method(
    inputs: Mapping[str, Path], training: Mapping[str, Any], decoys: int, device: torch.device
) -> Method[Any]:
    """A training's method with other random streams, and with that many decoys if it has any."""
    templates, options = Store.open(inputs["templates"]), training["options"]
    if classes := training.get("classes"):
        templates = templates.only(classes)
    backgrounds = {key: folder for key, folder in inputs.items() if key == "backgrounds"}
    data = load_data(templates, backgrounds, {}, device)
    fewer = dict.fromkeys(options.keys() & {"decoy_drawings"}, decoys)  # they take long to make
    return build(training["method"], options | fewer, data, Streams(derive(0, "held out"), device))


def outliers(
    model: Classifier,
    inputs: Mapping[str, Path],
    training: Mapping[str, Any],
    device: torch.device,
) -> list[NDArray[np.uint8]]:
    """Batches of images of no class: crops of scenery, and new decoys if it had any."""
    found = [model.prepare(list(scenery(SCENERY, 0, NO_ARTWORK).numpy()))]
    if model.abstains:
        method: Any = _method(inputs, training, DECOYS, device)
        found.append(method.decoy_sample().cpu().numpy())
    return found


def synthetic(
    inputs: Mapping[str, Path], training: Mapping[str, Any], least: int, device: torch.device
) -> Store:
    """Synthesise at least that many images as a method does, from streams that no training uses.

    `inputs` hold the `templates` and any `backgrounds`, and `training` the `method`, its `options`
    and perhaps the `classes` that it learned.
    """
    method = _method(inputs, training, 1, device)
    batches: list[tuple[torch.Tensor, torch.Tensor]] = []
    while sum(len(labels) for _, labels in batches) < least:
        method.streams = Streams(derive(0, "held out", len(batches)), device)
        batches.append(method.training_sample())
    images, labels = (torch.cat(each).cpu().numpy() for each in zip(*batches, strict=True))
    return Store(images, labels, method.data.classes)


def composites(inputs: Mapping[str, Path], options: Mapping[str, Any], artwork: str) -> Store:
    """A few synthetic photos of the first picture of each product or logo."""
    templates = Store.open(inputs["templates"])
    backgrounds = Store.open(inputs["backgrounds"]).images if "backgrounds" in inputs else None
    labels, rows = np.unique(templates.labels, return_index=True)
    count = 6 if len(rows) <= 200 else 3
    how = backgrounds, 96, count, options["rotation"], 0, artwork
    shown = [views(templates.images[row], *how) for row in rows]
    return Store(
        np.concatenate([each[1:] for each in shown]), labels.repeat(count), templates.classes
    )
