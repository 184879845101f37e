"""Named random streams without hidden state."""

import hashlib
from dataclasses import dataclass

import torch
from torch import Tensor


def derive(seed: int, *name: object) -> int:
    digest = hashlib.sha256(repr((seed, *name)).encode()).digest()
    return int.from_bytes(digest[:8], "little") >> 1


@dataclass(frozen=True)
class Streams:
    """`streams("warp", step)` is a generator that depends on the seed, name and step alone.

    So a new stream shifts no other, and a resumed job needs only its step to draw what an
    unbroken one would.
    """

    seed: int
    device: torch.device

    def __call__(self, *name: object) -> torch.Generator:
        return torch.Generator(self.device).manual_seed(derive(self.seed, *name))

    def on_host(self, *name: object) -> torch.Generator:
        """A generator on the CPU, for draws of shapes or branches that would wait for a GPU."""
        return torch.Generator().manual_seed(derive(self.seed, *name))

    def seed_default(self, *name: object) -> None:
        """Seed the generators that torch uses unasked, for initial weights or dropout."""
        seed = derive(self.seed, *name)
        torch.default_generator.manual_seed(seed)
        if self.device.type != "cpu":  # far cheaper than seeding every backend
            getattr(torch, self.device.type).manual_seed(seed)


def send(values: Tensor, device: torch.device) -> Tensor:
    """Copy a tensor from the host to `device`, without waiting for a GPU to finish its work."""
    if device.type == "cuda":
        return values.pin_memory().to(device, non_blocking=True)
    return values.to(device, non_blocking=device.type == "cpu")


def uniform(rng: torch.Generator, *shape: int, low: float = 0, high: float = 1) -> Tensor:
    return torch.empty(shape, device=rng.device).uniform_(low, high, generator=rng)


def normal(rng: torch.Generator, *shape: int) -> Tensor:
    return torch.randn(shape, generator=rng, device=rng.device)


def integers(rng: torch.Generator, *shape: int, below: int) -> Tensor:
    return torch.randint(below, shape, generator=rng, device=rng.device)


def permutation(rng: torch.Generator, count: int) -> Tensor:
    return torch.randperm(count, generator=rng, device=rng.device)


def weighted(rng: torch.Generator, count: int, ends: Tensor) -> Tensor:
    """Indices drawn with replacement, `ends` being the cumulative sum of their weights."""
    return torch.searchsorted(ends, uniform(rng, count) * ends[-1])
