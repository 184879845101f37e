"""Winograd's algorithm for a wide 4x4 convolution of stride 2 with fixed weights, on a CPU.

On each of the four phases of the pixels such a convolution has 2x2 taps. A tile of 4x4 outputs
then takes 25 products of channels by channels instead of 64. Transforming the weights costs more
than that saves in one pass, so it pays only where they serve many, as in refinement.
"""

from functools import lru_cache
from itertools import product
from typing import TypeGuard

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn

from figureground.methods._sparse import Sparse

TILE, TAPS = 4, 2
#: Where the polynomials of a tile are evaluated, besides at infinity.
POINTS = (0, 1, -1, 2)
SPAN = len(POINTS) + 1
#: With fewer input channels, transforming the images takes the time that is saved.
WIDE = 128


def _powers(terms: int) -> NDArray[np.float64]:
    """(SPAN, terms): from a polynomial's coefficients to its values."""
    return np.vstack([np.vander(POINTS, terms, increasing=True), np.eye(terms)[-1]])


def _transforms_along(side: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """From pixels (SPAN, tiles, 2 phases, side), and to outputs (side / 2, SPAN, tiles)."""
    tiles = -(-(side // 2) // TILE)
    inward = np.zeros((SPAN, tiles, 2, 2 * TILE * tiles + 3))  # of the padded pixels
    outward = np.zeros((TILE * tiles, SPAN, tiles))
    interpolation = np.linalg.inv(_powers(SPAN)).T.round(12)
    for tile, phase in product(range(tiles), range(2)):
        inward[:, tile, phase, 2 * (TILE * tile + np.arange(SPAN)) + phase] = interpolation
        outward[TILE * tile : TILE * (tile + 1), :, tile] = _powers(TILE).T
    return inward[..., 1 : side + 1], outward[: side // 2]


@lru_cache(8)
def _transforms(count: int, side: int) -> tuple[Sparse, Sparse]:
    """Between the pixels of all images and the rows of the products, point by point."""
    inward, outward = _transforms_along(side)
    found = []
    for matrix in (inward, outward.transpose(1, 2, 0)[:, :, None]):
        flat = sparse.csr_array(matrix.reshape(-1, matrix.shape[3]))
        whole = sparse.kron(sparse.eye_array(count), sparse.kron(flat, flat, "csr"), "csr")
        rows = np.arange(whole.shape[0]).reshape(count, *matrix.shape[:3] * 2)
        found.append(whole[rows.transpose(1, 4, 0, 2, 5, 3, 6).ravel()])
    return Sparse(found[0]), Sparse(found[1].T)


def suits(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    if not isinstance(layer, nn.Conv2d) or not layer.weight.is_cpu or layer.in_channels < WIDE:
        return False
    shape = (layer.kernel_size, layer.stride, layer.padding, layer.dilation, layer.groups)
    return shape == ((4, 4), (2, 2), (1, 1), (1, 1), 1) and layer.padding_mode == "zeros"


class Winograd(nn.Module):
    """Gives what a convolution that `suits` does, and its gradient in the images."""

    def __init__(self, plain: nn.Conv2d) -> None:
        super().__init__()
        self.plain = plain
        # Kernels are (outputs, inputs, tap, phase, tap, phase).
        kernels = plain.weight.detach().unflatten(3, (TAPS, 2)).unflatten(2, (TAPS, 2))
        evaluation = torch.tensor(np.kron(_powers(TAPS), _powers(TAPS)), dtype=torch.float32)
        weights = evaluation @ kernels.permute(2, 4, 0, 3, 5, 1).reshape(TAPS**2, -1)
        self.weights = weights.view(SPAN**2, plain.out_channels, -1).mT

    def forward(self, images: Tensor) -> Tensor:
        count, channels, side, width = images.shape
        if side != width:
            return self.plain(images)
        inward, outward = _transforms(count, side)
        tiles = inward @ images.permute(0, 2, 3, 1).reshape(-1, channels)
        outputs = outward @ (tiles.view(SPAN**2, -1, 4 * channels) @ self.weights).flatten(0, 1)
        if self.plain.bias is not None:
            outputs = outputs + self.plain.bias
        return outputs.view(count, side // 2, side // 2, -1).permute(0, 3, 1, 2)
