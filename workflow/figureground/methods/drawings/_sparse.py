"""Products of a fixed sparse matrix and a dense one, on a CPU.

Such a product is sums of weighted rows. `embedding_bag` does those several times as fast as
torch's own sparse matrices, which gain nothing on dense ones at a fifth full.
"""

from typing import Any

import torch
import torch.nn.functional as F
from scipy import sparse
from torch import Tensor


class _Rows:
    def __init__(self, matrix: Any) -> None:
        matrix = sparse.csr_array(matrix)
        self.columns, self.starts = torch.tensor(matrix.indices), torch.tensor(matrix.indptr[:-1])
        self.values = torch.tensor(matrix.data, dtype=torch.float32)

    def times(self, dense: Tensor) -> Tensor:
        rows = dense.detach().contiguous()
        return F.embedding_bag(
            self.columns, rows, self.starts, mode="sum", per_sample_weights=self.values
        )


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, matrix: "Sparse", dense: Tensor) -> Tensor:
        context.transposed = matrix.transposed
        return matrix.rows.times(dense)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.transposed.times(gradient)


class Sparse:
    def __init__(self, matrix: Any) -> None:
        """From one of SciPy's."""
        self.rows, self.transposed = _Rows(matrix), _Rows(matrix.T)

    def __matmul__(self, dense: Tensor) -> Tensor:
        """With a gradient in `dense`."""
        return _Product.apply(self, dense)
