"""The risk bounds of Jin and Rinard 2021, as a diagnostic of a trained template model.

Every object is observed in every context. From that table of predictions, one class against the
rest, come the object error, the context bias, and two bounds on the risk.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from figureground.data.store import Store
from figureground.data.subsets import spread
from figureground.evaluation.analyses.attack import POSES
from figureground.evaluation.analyses.subject import Subject
from figureground.model import networks
from figureground.model.classifier import Classifier
from figureground.support.seeding import Streams, uniform
from figureground.synthesis.renderer import augment, is_sign, observe, pose_signs
from figureground.synthesis.settings import Augmentation

OBJECTS = 100  # roughly, as every template gets the same number of poses
POSE_STRENGTH = 0.3
CONTEXTS_OF_A_KIND = 10
MISLEADING = 8

Signs = NDArray[np.int64]


@dataclass(frozen=True)
class Bounds:
    #: For each object, how far its mean classification is from its label: 0 to 2.
    object_error: NDArray[np.float64]
    #: For each context, the size of its bias, and its sign: 1 where it pushes towards the class.
    context_bias: NDArray[np.float64]
    context_sign: NDArray[np.float64]
    #: The mean hinge loss, which is twice the error rate.
    risk: float

    @property
    def alpha(self) -> float:
        return float(self.object_error.max())

    @property
    def k(self) -> float:
        return float(self.context_bias.mean())

    @property
    def lower(self) -> float:
        return self.k / 2

    @property
    def upper(self) -> float | None:
        """The upper bound on the risk, or None if an object is wrong in half of the contexts."""
        return self.k / (2 - self.alpha) if self.alpha < 1 else None


def bounds(predictions: Signs, labels: Signs) -> Bounds:
    """The bounds for a table of predictions (objects, contexts) and labels, all -1 or 1."""
    expected = predictions.mean(1, keepdims=True)
    return Bounds(
        object_error=np.abs(labels - expected[:, 0]),
        context_bias=np.maximum(0, 1 - predictions * expected).mean(0),
        context_sign=np.sign((predictions - expected).mean(0).round(12)),
        risk=float(np.maximum(0, 1 - predictions * labels[:, None]).mean()),
    )


def analyse_theory(subject: Subject) -> dict[str, Any]:
    """The bounds as means over all classes. It saves the first model's most misleading contexts."""
    found: list[Bounds] = []
    for model in subject.models:
        table, labels, contexts = _table(model, subject.templates.only(model.classes))
        by_class = [
            bounds(np.where(table == k, 1, -1), np.where(labels == k, 1, -1))
            for k in range(len(model.classes))
        ]
        if not found:
            _misleading(contexts, by_class, model.classes).save(subject.folder / "misleading")
        found += by_class
    uppers = [each.upper for each in found if each.upper is not None]
    means = {
        "object_error": np.mean([each.object_error.mean() for each in found]),
        "alpha": max(each.alpha for each in found),
        "k": np.mean([each.k for each in found]),
        "lower": np.mean([each.lower for each in found]),
        "risk": np.mean([each.risk for each in found]),
    }
    return {
        **{name: round(float(value), 5) for name, value in means.items()},
        "upper": round(float(np.mean(uppers)), 5) if len(uppers) == len(found) else None,
        "classes": len(found),
        "void_classes": len(found) - len(uppers),
    }


def _table(model: Classifier, templates: Store) -> tuple[Signs, Signs, Tensor]:
    """Predicted classes (objects, contexts), the objects' labels, and the contexts.

    The draws depend on the templates alone, so models that share them are asked the same.
    """
    rng = Streams(0, torch.device("cpu"))("theory")
    plain = networks.resize(networks.to_unit(torch.tensor(templates.images)), model.shape[1:])
    poses = max(1, OBJECTS // len(plain))
    objects, contexts = (_signs if is_sign(plain) else _glyphs)(plain, poses, rng)
    images = networks.to_bytes(observe(objects[:, None], contexts).flatten(0, 1))
    table = model.predict(images.numpy()).argmax(1).reshape(len(objects), -1)
    return table, np.tile(templates.labels, poses), contexts


def _glyphs(plain: Tensor, poses: int, rng: torch.Generator) -> tuple[Tensor, Tensor]:
    plain = plain / plain.amax((1, 2, 3), keepdim=True)
    ranges = Augmentation(blur=1, threshold=1)
    objects = augment(plain.repeat(poses, 1, 1, 1), ranges, POSE_STRENGTH, rng)
    others = plain[torch.arange(CONTEXTS_OF_A_KIND) % len(plain)]
    noise = uniform(rng, *others.shape, high=0.5)
    blotches = networks.resize(uniform(rng, len(others), 1, 5, 5), plain.shape[2:])
    return objects, torch.cat([noise, blotches, augment(others, ranges, 1, rng)])


def _signs(plain: Tensor, poses: int, rng: torch.Generator) -> tuple[Tensor, Tensor]:
    objects = pose_signs(plain.repeat(poses, 1, 1, 1), POSES, 1, rng)
    others = plain[np.resize(spread(len(plain), CONTEXTS_OF_A_KIND), CONTEXTS_OF_A_KIND)]
    noise = uniform(rng, *others[:, :3].shape)
    blotches = networks.resize(uniform(rng, len(others), 3, 5, 5), plain.shape[2:])
    return objects, torch.cat([noise, blotches, observe(others, blotches)])


def _misleading(contexts: Tensor, by_class: Sequence[Bounds], classes: tuple[str, ...]) -> Store:
    """The contexts of greatest bias, worst first, each labelled with the class that it favours."""
    sizes = np.stack([each.context_bias for each in by_class])
    favoured = (sizes * np.stack([each.context_sign for each in by_class])).argmax(0)
    total = sizes.sum(0).round(9)
    worst = np.argsort(-total, kind="stable")[:MISLEADING]
    # One object that wavers gives every context some bias.
    worst = worst[total[worst] > total.min()]
    return Store(networks.to_bytes(contexts).numpy()[worst], favoured[worst], classes)
