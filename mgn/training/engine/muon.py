"""Muon (Jordan et al. 2024) for the matrices of hidden layers."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95
_QUINTIC = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.AdamW):
    """The Muon optimiser: ``matrices`` follow their orthogonalised momentum, and ``others`` use AdamW.

    torch's own Muon works in bfloat16 and on one matrix at a time, which is slow on a CPU (see
    benchmarks/muon.py).
    """

    def __init__(
        self,
        matrices: Iterable[nn.Parameter],
        others: Iterable[nn.Parameter],
        rate: float,
        weight_decay: float,
    ) -> None:
        groups: list[dict[str, Any]] = [
            {"params": list(others), "weight_decay": 0.0},
            {"params": list(matrices)},
        ]
        super().__init__(groups, rate, (0.9, 0.98), weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """Take one step. ``closure`` recomputes the gradients first, and its loss is returned."""
        # AdamW cannot call the closure, whose `zero_grad` would then miss the hidden matrices.
        with torch.enable_grad():
            loss = None if closure is None else closure()
        hidden = self.param_groups.pop()
        try:
            super().step()
        finally:
            self.param_groups.append(hidden)
        by_shape = defaultdict(list)
        for matrix in hidden["params"]:
            if matrix.grad is not None:
                by_shape[matrix.shape].append(matrix)
        for (rows, columns), matrices in by_shape.items():
            steps = orthogonalised(torch.stack([self._direction(matrix) for matrix in matrices]))
            # This scale gives the steps the size of AdamW's, so that one rate serves both.
            scale = hidden["lr"] * 0.4 * max(rows, columns) ** 0.5
            for matrix, step in zip(matrices, steps, strict=True):
                matrix.mul_(1 - hidden["lr"] * hidden["weight_decay"]).sub_(step, alpha=scale)
        return loss

    def _direction(self, matrix: Tensor) -> Tensor:
        assert matrix.grad is not None
        state = self.state[matrix]
        if not state:
            state |= {"step": torch.zeros(()), "momentum": torch.zeros_like(matrix)}
        return matrix.grad.lerp(state["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM), _MOMENTUM)


def orthogonalised(matrices: Tensor) -> Tensor:
    """Bring the singular values of ``matrices`` [count, rows, columns] near 1 by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    linear, cubic, quintic = _QUINTIC
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(5):
        gram = result @ result.mT
        result = result.baddbmm(gram.baddbmm(gram, gram, beta=cubic, alpha=quintic), result, beta=linear)
    return result
