"""Two kernels that are faster than torch's own on a CPU: sparse products, and wide convolutions.

docs/speed.md says what each saves.
"""

from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple, TypeGuard

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from scipy import sparse
from torch import Tensor, nn


class _Compressed:
    """A sparse matrix by rows, in the form that `embedding_bag` takes."""

    def __init__(self, matrix: Any) -> None:
        matrix = sparse.csr_array(matrix)
        self.columns, self.starts = torch.tensor(matrix.indices), torch.tensor(matrix.indptr[:-1])
        self.values = torch.tensor(matrix.data, dtype=torch.float32)

    def times(self, dense: Tensor) -> Tensor:
        rows = dense.detach().contiguous()
        return F.embedding_bag(
            self.columns, rows, self.starts, mode="sum", per_sample_weights=self.values
        )


class _SparseProduct(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: "Sparse", dense: Tensor) -> Tensor:
        context.transposed = matrix.transposed
        return matrix.rows.times(dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.transposed.times(gradient)


class Sparse:
    """A fixed sparse matrix, made from one of SciPy's, to multiply with dense ones.

    Such a product is sums of weighted rows. `embedding_bag` does those several times as fast as
    torch's own sparse matrices, which gain nothing on dense ones at a fifth full.
    """

    def __init__(self, matrix: Any) -> None:
        self.rows, self.transposed = _Compressed(matrix), _Compressed(matrix.T)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """The product, which is differentiable in `dense`."""
        return _SparseProduct.apply(self, dense)


Matrix = NDArray[np.float64]

#: Where the polynomials of a tile are evaluated, besides at infinity.
POINTS = (0, 1, -1, 2, -2, 0.5, -0.5)
#: (kernel, stride) -> a tile's height and width, and the fewest input channels at which it pays.
TILES = {(4, 2): (4, 4, 128), (3, 1): (1, 6, 32)}
FEWEST_OUTPUT_CHANNELS = 128


class Axis(NamedTuple):
    """One axis of a convolution whose outputs are computed `tile` at a time."""

    kernel: int
    stride: int
    padding: int
    tile: int

    @property
    def phases(self) -> int:
        """How many neighbouring pixels are treated as channels, to remove the stride.

        With a tile of 1 the whole kernel is, so that this axis needs no transform.
        """
        return self.stride if self.tile > 1 else self.kernel

    @property
    def taps(self) -> int:
        """The length of the kernel within one phase."""
        return self.kernel // self.phases

    @property
    def span(self) -> int:
        """How many inputs of one phase a tile reads."""
        return self.tile + self.taps - 1

    def outputs(self, side: int) -> int:
        return (side + 2 * self.padding - self.kernel) // self.stride + 1

    def powers(self, terms: int) -> Matrix:
        """The matrix (span, terms) that evaluates a polynomial at the `POINTS`."""
        finite = np.vander(POINTS[: self.span - 1], terms, increasing=True)
        return np.vstack([finite, np.eye(terms)[-1]])

    def transforms(self, side: int) -> tuple[Matrix, Matrix]:
        """The input and the output transform, for an axis of `side` pixels.

        They are (span, tiles, phases, side) and (span, tiles, 1, outputs).
        """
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
    """The input and output transforms of a whole batch, along both axes, ordered by point."""
    count, _, height, width = shape
    found = []
    for pair in zip(rows.transforms(height), columns.transforms(width), strict=True):
        down, across = (sparse.csr_array(each.reshape(-1, each.shape[3])) for each in pair)
        whole = sparse.kron(sparse.eye_array(count), sparse.kron(down, across, "csr"), "csr")
        order = np.arange(whole.shape[0]).reshape(count, *pair[0].shape[:3], *pair[1].shape[:3])
        found.append(whole[order.transpose(1, 4, 0, 2, 5, 3, 6).ravel()])
    return Sparse(found[0]), Sparse(found[1].T)


def suits_winograd(layer: nn.Module) -> TypeGuard[nn.Conv2d]:
    """Whether `layer` is a convolution that `Winograd` can replace, and would be faster for."""
    if not isinstance(layer, nn.Conv2d) or isinstance(layer.padding, str):
        return False
    kinds = set(zip(layer.kernel_size, layer.stride, strict=True))
    is_plain = (layer.dilation, layer.groups, layer.padding_mode) == ((1, 1), 1, "zeros")
    if len(kinds) > 1 or not is_plain or (kind := kinds.pop()) not in TILES:
        return False
    return layer.in_channels >= TILES[kind][2] and layer.out_channels >= FEWEST_OUTPUT_CHANNELS


class Winograd(nn.Module):
    """A convolution with fixed weights by Winograd's algorithm, differentiable in the images.

    A tile of 4x4 outputs of the sign network takes 25 products of channels by channels for each
    phase of the pixels, instead of 64. Transforming the weights costs more than that saves in one
    pass, so it pays only where they serve many, as in refinement.
    """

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
        count, channels, height, _ = images.shape
        points, inputs, outputs = self.weights.shape
        inward, outward = _transforms(self.rows, self.columns, tuple(images.shape))
        tiles = inward @ images.permute(0, 2, 3, 1).reshape(-1, channels)
        pixels = outward @ (tiles.view(points, -1, inputs) @ self.weights).flatten(0, 1)
        if self.bias is not None:
            pixels += self.bias.detach()
        return pixels.view(count, self.rows.outputs(height), -1, outputs).permute(0, 3, 1, 2)
