"""Figure and ground: a linear head on a frozen encoder, trained to ignore the surround.

A mask parts each image into the object (the figure) and its surround, and a probe measures how well
the surround predicts the class. Three things keep the head from using it, and the fallback drops
those that do harm:

- it reads the patches of the figure, beside the class token;
- its logits may not move with the surround among the images of one class (a penalty on their
  conditional covariance), which needs no counter-example;
- it is the mean of two heads, of which one has the probe's log-probabilities added while it trains
  (logit adjustment). Alone, that one would follow a few odd images too far.

See docs/figure-ground.md.
"""

from typing import Any, ClassVar

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from figureground.errors import FiguregroundError
from figureground.methods._base import Metrics, MinibatchMethod, TrainingData, accuracy
from figureground.methods._settings import MinibatchSettings
from figureground.specs.settings import Share
from figureground.support.seeding import Streams


class Settings(MinibatchSettings):
    needs: ClassVar[tuple[str, ...]] = ("tokens", "probe", "fallback")
    fallbacks: ClassVar[dict[str, dict[str, Any]]] = {
        "without masks or adjustment": {"figure": 0, "adjust": False},
        "ordinary training": {"figure": 0, "adjust": False, "invariance": 0},
    }

    network: str = "token-head"
    #: Whether it gives way to a milder form where there is no shortcut, or where it does harm.
    fallback: bool = True
    #: The figure's share of the features' variance. The class token has the rest.
    figure: Share = 0.75
    #: The weight of the logits' variance that the surround explains within classes.
    invariance: NonNegativeFloat = 3
    #: The principal components of the surround that count. Later ones mostly show the object.
    components: PositiveInt = 8
    #: Whether one of the two heads trains with logit adjustment.
    adjust: bool = True
    #: Added to the probe's probabilities, as a share of an even chance.
    floor: PositiveFloat = 2e-3
    #: More weight decay, as a corrected head has less evidence to go by.
    shrinkage: NonNegativeFloat = 9e-4


def within_classes(values: Tensor, labels: Tensor) -> Tensor:
    """Subtract from each row of `values` (N, F) the mean of its class."""
    sums = values.new_zeros(int(labels.max()) + 1, values.shape[1]).index_add_(0, labels, values)
    return values - sums[labels] / labels.bincount()[labels, None]


def responses(features: Tensor, surround: Tensor, labels: Tensor, count: int) -> Tensor:
    """How the features move with each of the surround's first `count` principal components.

    The result is (count, F), for one standard deviation. The slopes are fitted within classes,
    where the surround varies and the class does not.
    """
    surround = surround - surround.mean(0)
    variances, axes = torch.linalg.eigh(surround.T @ surround / len(labels))
    variances, axes = variances[-count:].clamp_min(0), axes[:, -count:]
    total = variances.sum() + 1e-8
    inner = within_classes(surround @ axes / total.sqrt(), labels)
    ridge = 1e-3 * torch.eye(len(variances), device=labels.device)
    slopes = torch.linalg.solve(inner.T @ inner / len(labels) + ridge, inner.T @ features)
    return (variances / total).sqrt()[:, None] * slopes / len(labels)


class FigureGround(MinibatchMethod[Settings]):
    def __init__(self, settings: Settings, data: TrainingData, streams: Streams) -> None:
        streams.seed_default("weights", "erm")  # so that ordinary training gives exactly its model
        super().__init__(settings, data, streams)
        assert data.odds is not None and data.grounds is not None and data.crops is not None
        if settings.network != "token-head":
            raise FiguregroundError("network: figure-ground has a linear head. Use token-head.")
        _, mix, head = self.layers
        mix.shares.copy_(torch.tensor([1 - settings.figure, settings.figure]).sqrt())
        self.is_ordinary = not (settings.figure or settings.invariance or settings.adjust)

        features = mix(data.images.flatten(1).float()) / mix.gain
        count, surrounds = settings.components, (data.grounds, data.crops)
        self.responses = torch.cat(
            [responses(features, each.float(), data.labels, count) for each in surrounds]
        )
        classes = len(data.classes)
        self.priors = data.labels.bincount(minlength=classes).clamp_min(1).log()
        self.offsets = (data.odds + settings.floor / classes).log()
        #: The two heads are the classifier's plus and minus this one.
        self.apart = nn.Linear(head.in_features, classes).to(streams.device)
        self.add_optimiser(self.apart, settings.optimiser)

    @property
    def layers(self) -> Any:
        return self.classifier.network

    def loss(self, step: int) -> tuple[Tensor, Metrics]:
        rows, features, labels = self.batch(step)
        logits, settings = self.classifier(features), self.settings
        metrics = {"accuracy": accuracy(logits, labels)}
        if self.is_ordinary:
            return F.cross_entropy(logits, labels, reduction="none").mean(), metrics
        _, mix, head = self.layers
        logits, weights = logits + self.priors, head.weight
        if settings.adjust:
            apart = self.apart(mix(features.flatten(1)))
            both = torch.cat([logits - apart, logits + apart + self.offsets[rows]])
            fit = F.cross_entropy(both, labels.repeat(2))
            weights = torch.cat([weights, self.apart.weight])
        else:
            fit = F.cross_entropy(logits, labels)
        moved = (self.responses @ weights.T).square().sum()
        penalty = settings.invariance * moved + settings.shrinkage * weights.square().sum()
        return fit + penalty / 2, metrics | {"moved": moved}
