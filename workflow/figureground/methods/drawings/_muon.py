"""Muon for convolutions: momentum, orthogonalised before each step.

torch's own takes only matrices and always works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

from figureground.model.precision import fastest_type

MOMENTUM = 0.9


def orthogonalise(matrix: Tensor, steps: int = 4) -> Tensor:
    """Bring all singular values near 1, by a quintic Newton-Schulz iteration."""
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(steps):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.Optimizer):
    def __init__(self, kernels: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for kernel in group["params"]:
            if not self.state[kernel]:
                self.state[kernel]["momentum"] = torch.zeros_like(kernel)
            momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 1 - MOMENTUM)
            ahead = kernel.grad.lerp(momentum, MOMENTUM).permute(0, 2, 3, 1)  # channels are last
            direction = orthogonalise(ahead.flatten(1).to(fastest_type(kernel.device)))
            kernel.mul_(1 - group["lr"] * group["weight_decay"])
            kernel.sub_(direction.view(ahead.shape).permute(0, 3, 1, 2), alpha=group["lr"])
