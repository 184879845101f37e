"""Continues from a model that lacks some of the classes."""

import torch
from torch import Tensor

from figureground.model.classifier import Classifier

#: The share of the training images that the new classes get, unless they have more.
NEW = 0.15


def carry_over(earlier: Classifier, model: Classifier) -> Tensor:
    """Copy the weights, and return by how much each class's odds in training are to grow."""
    rows = [model.classes.index(name) for name in earlier.classes]
    outputs, weights = rows + [-1] * model.abstains, model.network.state_dict()
    for name, value in earlier.network.state_dict().items():
        if weights[name].shape == value.shape:
            weights[name].copy_(value)
        else:  # the last layer, where a new class starts as the mean of the others
            weights[name][:] = value.mean(0)
            weights[name][outputs] = value
    growth = max(NEW / (1 - NEW) * len(rows) / (len(model.classes) - len(rows)), 1)
    return torch.tensor([1 if name in earlier.classes else growth for name in model.classes])
