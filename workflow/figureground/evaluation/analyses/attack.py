"""The background attack of Jin and Rinard 2021: can the context alone change a model's answer?"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from figureground.data.store import Store
from figureground.evaluation.analyses.subject import Subject
from figureground.model import networks
from figureground.model.classifier import Classifier
from figureground.support.intervals import percent
from figureground.support.seeding import Streams, uniform
from figureground.synthesis.renderer import observe, pose_signs
from figureground.synthesis.settings import Augmentation

BUDGETS = (0, 2, 4, 8, 16, 32, 64, 128, 255)  # in levels out of 255
STEPS = 8
IMAGES = 130  # roughly, as every template gets the same number of poses
POSES = Augmentation(rotation=5, shift=0.05, scale=(0.7, 0.9), shear=5, perspective=0.1, blur=1)


@dataclass(frozen=True)
class Attacked:
    budget: int
    #: What the background began as: `random` noise, or the `previous` attacked image.
    start: str
    images: Tensor
    labels: Tensor


def attack(
    model: nn.Module, signs: Tensor, starts: Tensor, labels: Tensor, budget: float
) -> Tensor:
    """Put RGBA `signs` on the worst backgrounds that PGD finds within `budget` of `starts`.

    An image stops at the first background that fools the model, so more steps never help it.
    """
    low, high = (starts - budget).clamp_min(0), (starts + budget).clamp_max(1)
    backgrounds = starts
    for _ in range(STEPS if budget else 0):
        backgrounds = backgrounds.detach().requires_grad_()
        logits = model(observe(signs, backgrounds))
        loss = F.cross_entropy(logits, labels, reduction="sum")
        (gradient,) = torch.autograd.grad(loss, backgrounds)
        is_right = (logits.argmax(1) == labels)[:, None, None, None]
        step = torch.where(is_right, 2.5 * budget / STEPS * gradient.sign(), 0)
        backgrounds = (backgrounds.detach() + step).clamp(low, high)
    return observe(signs, backgrounds)


def sweep(model: Classifier, templates: Store, poses: int) -> Iterator[Attacked]:
    """Attack from both starts at every budget. Models of one size get the same poses and noise."""
    rng, device = Streams(0, torch.device("cpu"))("attack"), next(model.parameters()).device
    plain = networks.resize(networks.to_unit(torch.tensor(templates.images)), model.shape[1:])
    signs = pose_signs(plain.repeat(poses, 1, 1, 1), POSES, 1, rng).to(device)
    noise = uniform(rng, len(signs), *model.shape).to(device)
    labels = torch.tensor(templates.labels, device=device).repeat(poses)
    for budget in BUDGETS:
        first = attack(model, signs, noise, labels, budget / 255)
        yield Attacked(budget, "random", first, labels)
        second = attack(model, signs, first.roll(1, 0), labels, budget / 255)
        yield Attacked(budget, "previous", second, labels)


def analyse_attack(subject: Subject) -> dict[str, Any]:
    model, found = subject.models[0], []
    templates = subject.templates.only(model.classes)
    poses = max(1, IMAGES // len(templates))
    for each in sweep(model, templates, poses):
        with torch.no_grad():
            correct = (model(each.images).argmax(1) == each.labels).cpu().numpy()
        found.append({"budget": each.budget, "start": each.start, "accuracy": percent(correct)})
    return {"images": poses * len(templates), "curve": found}
