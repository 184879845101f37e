"""Sees textures and no shapes: a bag of patches an eighth of the side. A bias model for ReBias."""

from torch import Tensor, nn


class Bag(nn.Module):
    """The mean of two layers that see one patch at a time.

    Linear layers, because oneDNN's strided 1x1 convolution corrupts memory on three channels.
    """

    def __init__(self, channels: int, patch: int, stride: int, width: int) -> None:
        super().__init__()
        self.patch, self.stride = patch, stride
        self.layers = nn.Sequential(
            nn.Linear(channels * patch**2, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
        )

    def forward(self, images: Tensor) -> Tensor:
        patches = images.unfold(2, self.patch, self.stride).unfold(3, self.patch, self.stride)
        return self.layers(patches.movedim(1, 3).flatten(3).flatten(1, 2)).mean(1)


def build(shape: tuple[int, ...], outputs: int) -> nn.Module:
    patch = max(min(shape[1:]) // 8, 1)
    return nn.Sequential(Bag(shape[0], patch, patch, 32), nn.Linear(32, outputs))
