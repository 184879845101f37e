"""Small networks that read the cached features of a frozen encoder."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Mix(nn.Module):
    """Scales the two halves of the features, the class token and the figure, by their `shares`.

    Both are also scaled by `gain`, so that one weight decay suits any number of classes.
    """

    shares: Tensor

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.gain = math.sqrt(outputs / 2)
        self.register_buffer("shares", torch.tensor([1.0, 0.0]))

    def forward(self, features: Tensor) -> Tensor:
        return (features.unflatten(1, (2, -1)) * (self.gain * self.shares[:, None])).flatten(1)


def build_token_head(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A linear layer on the cached features of a transformer: its class token, then its figure.

    It reads the class token alone, unless a method changes the shares of `Mix`.
    """
    return nn.Sequential(nn.Flatten(), Mix(outputs), nn.Linear(math.prod(shape), outputs))


class UnitLength(nn.Module):
    def forward(self, features: Tensor) -> Tensor:
        return F.normalize(features, dim=1)


def build_cosine_head(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """A linear map of cached features, and then the cosine with each class's prototype."""
    width = math.prod(shape)
    return nn.Sequential(
        nn.Flatten(), nn.Linear(width, width), UnitLength(), nn.Linear(width, outputs, bias=False)
    )


class CaptionedHead(nn.Module):
    """A cosine head, whose answer among the `named` classes is also moved by their captions.

    The named classes keep the probability that the pictures gave them together. So a class without
    a telling name has just the probability that it would have if no class had one.
    """

    named: Tensor

    def __init__(self, shape: tuple[int, ...], outputs: int) -> None:
        super().__init__()
        self.pictures = build_cosine_head(shape, outputs)
        self.captions = nn.Linear(math.prod(shape), outputs, bias=False)
        nn.init.zeros_(self.captions.weight)
        self.register_buffer("named", torch.zeros(outputs))

    def forward(self, features: Tensor) -> Tensor:
        seen, left_out = self.pictures(features), 1e4 * (self.named - 1)
        read = self.captions(features.flatten(1))
        before, after = ((each + left_out).logsumexp(1, True) for each in (seen, seen + read))
        return seen + self.named * (read + before - after)

    def with_features(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self(features), features.flatten(1)[:, None]


def build_captioned_head(shape: tuple[int, ...], outputs: int) -> nn.Module:
    return CaptionedHead(shape, outputs)


class RunningScale(nn.Module):
    """Standardises by all the training features so far.

    Batch norm would give a method that takes one domain at a time other statistics than it is
    tested with, which cost Fish and MLDG five points of validation accuracy.
    """

    sums: Tensor  # (3, F): the count, the sum and the sum of squares

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("sums", torch.zeros(3, features))

    def forward(self, features: Tensor) -> Tensor:
        if self.training:
            seen = features.detach()
            self.sums[0] += len(seen)
            self.sums[1:] += torch.stack([seen.sum(0), seen.square().sum(0)])
        mean, square = self.sums[1:] / self.sums[0].clamp_min(1)
        return (features - mean) * ((square - mean.square()).clamp_min(0) + 1e-5).rsqrt()


def build_feature_head(shape: tuple[int, ...], outputs: int) -> nn.Module:
    """One hidden layer for the cached features of a frozen network."""
    inputs = math.prod(shape)
    return nn.Sequential(
        nn.Flatten(),
        RunningScale(inputs),
        nn.Dropout(0.3),
        nn.Linear(inputs, 256),
        nn.ReLU(),
        nn.Linear(256, outputs),
    )
