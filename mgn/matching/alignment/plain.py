"""A plain reference version of `relaxation.relax`, for reading and for tests.

The solver does not import this module. It uses torch so that the gradient is derived automatically.
"""

import numpy as np
import torch
from torch import Tensor

from mgn.matching.alignment.gradient import channels
from mgn.matching.alignment.problem import Problem
from mgn.matching.alignment.relaxation import LEAN, MOMENTUM, NODE_PULL, SWEEPS, node_logits, spare_nodes


def relax(problem: Problem, steps: int) -> Tensor:
    adjacency = [[torch.tensor(matrix.toarray()) for matrix in pair] for pair in channels(problem)]
    allowed = torch.tensor(problem.source.classes[:, None] == problem.target.classes)
    spare_rows, spare_columns = map(torch.tensor, spare_nodes(problem))
    fits = torch.tensor(node_logits(problem))

    def objective(plan: Tensor, lean: float) -> Tensor:
        total = torch.zeros(())
        for a, b in adjacency:
            ap, pb = a @ plan, plan @ b
            total = total + (ap - pb).square().sum() - lean * (ap.square().sum() + pb.square().sum())
        return total / 2

    def sinkhorn(logits: Tensor, columns: Tensor, sweeps: int) -> tuple[Tensor, Tensor]:
        """Rows and columns sum to 1; those of spare nodes are only ever scaled down."""
        logits = logits.masked_fill(~allowed, -torch.inf)
        for _ in range(sweeps):
            rows = -(logits + columns).logsumexp(1)
            rows = torch.where(spare_rows, rows.clamp(max=0), rows)[:, None]
            columns = -(logits + rows).logsumexp(0)
            columns = torch.where(spare_columns, columns.clamp(max=0), columns)
        return (logits + rows + columns).exp(), columns

    logits, velocity = fits, torch.zeros_like(fits)
    plan, columns = sinkhorn(logits, torch.zeros(problem.target.size), 4 * SWEEPS)
    for lean in np.linspace(0, LEAN, steps).tolist():
        descent = -torch.func.grad(objective)(plan, lean) * allowed
        velocity = MOMENTUM * velocity + descent / descent.abs().amax(1).mean()
        logits = logits + velocity + NODE_PULL * fits
        plan, columns = sinkhorn(logits, columns, SWEEPS)
    return plan
