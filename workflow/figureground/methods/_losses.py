"""Losses and metrics that several methods share. Logits are (N, K), labels (N,)."""

import torch.nn.functional as F
from torch import Tensor


def cross_entropy(logits: Tensor, labels: Tensor) -> Tensor:
    """One loss a sample."""
    return F.cross_entropy(logits, labels, reduction="none")


def generalised(losses: Tensor, q: float) -> Tensor:
    """Generalised cross-entropy, `q * sg(p^q) * CE`, from per-sample cross-entropies.

    It favours the samples that are already easy, so a model trained on it takes the shortcut.
    """
    return q * (-q * losses.detach()).exp() * losses


def relative_difficulty(biased: Tensor, main: Tensor) -> Tensor:
    """Near 1 where only the biased model's loss is high, near 0 where only the main one's is."""
    return (biased / (biased + main + 1e-8)).detach()


def accuracy(logits: Tensor, labels: Tensor) -> Tensor:
    """In per cent."""
    return 100 * (logits.argmax(1) == labels).float().mean()
