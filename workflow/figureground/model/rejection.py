"""From logits to probabilities, and the one rule by which an answer is "none of these"."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor


def with_none(logits: Tensor, abstains: bool) -> Tensor:
    """The logits of all answers. A model that abstains has a last one, "none of these", at zero."""
    return F.pad(logits, (0, 1)) if abstains else logits


def probabilities(logits: Tensor, abstains: bool) -> Tensor:
    """The classes' probabilities. What they lack of 1 is the probability of none of them."""
    return with_none(logits, abstains).softmax(1)[:, : logits.shape[1]]


def accepts(confidence: Any, threshold: float | None) -> Any:
    """Whether a confidence is enough to name a class. It is a number, an array or a tensor."""
    return confidence >= (threshold or 0)
