"""Winograd's algorithm for wide convolutions with fixed weights, on a CPU.

A tile of 4x4 outputs of the sign network takes 25 products of channels by channels for each phase
of the pixels, instead of 64. Transforming the weights costs more than that saves in one pass, so
it pays only where they serve many, as in refinement.
"""

from functools import lru_cache
from itertools import product
from typing import NamedTuple, TypeGuard

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn

from figureground.methods.drawings._sparse import Sparse

Matrix = NDArray[np.float64]

#: Where the polynomials of a tile are evaluated, besides at infinity.
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
#: By kernel and stride: a tile's height and width, and the fewest input channels that gain.
TILES = {(4, 2): (4, 4, 128), (3, 1): (1, 6, 32)}
FEWEST_OUTPUTS = 128


class Axis(NamedTuple):
    kernel: int
    stride: int
    padding: int
    tile: int

    @property
    def phases(self) -> int:
        """Neighbouring pixels that count as channels. With a tile of 1, nothing is left to do."""
        return self.stride if self.tile > 1 else self.kernel

    @property
    def taps(self) -> int:
        return self.kernel // self.phases

    @property
    def span(self) -> int:
        return self.tile + self.taps - 1

    def outputs(self, side: int) -> int:
        return (side + 2 * self.padding - self.kernel) // self.stride + 1

    def powers(self, terms: int) -> Matrix:
        """(span, terms): from a polynomial's coefficients to its values."""
        finite = np.vander(POINTS[: self.span - 1], terms, increasing=True)
        return np.vstack([finite, np.eye(terms)[-1]])

    def transforms(self, side: int) -> tuple[Matrix, Matrix]:
        """Of pixels (span, tiles, phases, side) and of outputs (span, tiles, 1, outputs)."""
        tile, outputs = self.tile, self.outputs(side)
        tiles = -(-outputs // tile)
        inward = np.zeros((self.span, tiles, self.phases, self.stride * tile * tiles + self.kernel))
        outward = np.zeros((self.span, tiles, 1, tile * tiles))
        interpolation = np.linalg.inv(self.powers(self.span)).T.round(12)
        for number, phase in product(range(tiles), range(self.phases)):
            pixels = self.stride * tile * number + self.phases * np.arange(self.span) + phase
            inward[:, number, phase, pixels] = interpolation
            outward[:, number, 0, tile * number : tile * (number + 1)] = self.powers(tile)
        return inward[..., self.padding : self.padding + side], outward[..., :outputs]


@lru_cache(8)
def _transforms(rows: Axis, columns: Axis, shape: tuple[int, ...]) -> tuple[Sparse, Sparse]:
    """Between the pixels of all images and the rows of the products, point by point."""
    (count, _, height, width), found = shape, []
    for pair in zip(rows.transforms(height), columns.transforms(width), strict=True):
        down, across = (sparse.csr_array(each.reshape(-1, each.shape[3])) for each in pair)
        whole = sparse.kron(sparse.eye_array(count), sparse.kron(down, across, "csr"), "csr")
        order = np.arange(whole.shape[0]).reshape(count, *pair[0].shape[:3], *pair[1].shape[:3])
        found.append(whole[order.transpose(1, 4, 0, 2, 5, 3, 6).ravel()])
    return Sparse(found[0]), Sparse(found[1].T)


def suits(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    if not isinstance(layer, nn.Conv2d) or isinstance(layer.padding, str):
        return False
    kinds = set(zip(layer.kernel_size, layer.stride, strict=True))
    is_plain = (layer.dilation, layer.groups, layer.padding_mode) == ((1, 1), 1, "zeros")
    if len(kinds) > 1 or not is_plain or (kind := kinds.pop()) not in TILES:
        return False
    return layer.in_channels >= TILES[kind][2] and layer.out_channels >= FEWEST_OUTPUTS


class Winograd(nn.Module):
    """Gives what a convolution that `suits` does, and its gradient in the images."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        kind = plain.kernel_size[0], plain.stride[0]
        self.rows, self.columns = rows, columns = [
            Axis(*kind, int(plain.padding[axis]), TILES[kind][axis]) for axis in (0, 1)
        ]
        kernels = plain.weight.detach().unflatten(3, (columns.taps, -1))
        kernels = kernels.unflatten(2, (rows.taps, -1)).permute(2, 4, 0, 3, 5, 1)
        evaluation = torch.tensor(np.kron(rows.powers(rows.taps), columns.powers(columns.taps)))
        weights = evaluation.float() @ kernels.reshape(rows.taps * columns.taps, -1)
        self.weights, self.bias = weights.view(len(weights), plain.out_channels, -1).mT, plain.bias

    def forward(self, images: Tensor) -> Tensor:
        (count, channels, height, _), (points, inputs, outputs) = images.shape, self.weights.shape
        inward, outward = _transforms(self.rows, self.columns, tuple(images.shape))
        tiles = inward @ images.permute(0, 2, 3, 1).reshape(-1, channels)
        pixels = outward @ (tiles.view(points, -1, inputs) @ self.weights).flatten(0, 1)
        if self.bias is not None:
            pixels += self.bias.detach()
        return pixels.view(count, self.rows.outputs(height), -1, outputs).permute(0, 3, 1, 2)
