"""ResNet-18 with random weights, on ImageNet's input scale. For pretrained ones, see `_timm`."""

from operator import ne

from torch import nn

from figureground.networks._layers import Standardise
from figureground.networks._resnet import body


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, outputs)]
    return nn.Sequential(Standardise(0.449, 0.226), *body(shape[0], 64, ne), *head)
