"""The dense stage: mirror descent on a relaxation of the assignment. `plain` is the same, step for step."""

import numpy as np
import torch
from torch import Tensor

from mgn.matching.alignment import progress
from mgn.matching.alignment.gradient import Descent
from mgn.matching.alignment.problem import Problem
from mgn.matching.transport import sweep

STEPS = 40
MOMENTUM = 0.8
LEAN = 0.55  # the last step's λ; see `gradient`
SWEEPS = 2
SPREAD = 25.0  # logits are clipped here, so that no product is a slow subnormal number
NODE_PULL = 0.1


def node_logits(problem: Problem) -> Tensor:
    """[n, m]: `node_fit` and the prior of all pairs, less each row's best."""
    ours, theirs = torch.from_numpy(problem.source.features), torch.from_numpy(problem.target.features)
    fits = torch.cdist(ours, theirs).square_().log1p_().mul_(-(3 + ours.shape[1] ** 0.5) / 2)
    prior = problem.prior
    fits.numpy()[prior.rows, prior.columns] += problem.prior_unit * prior.values
    return fits.sub_(fits.amax(1, keepdim=True))


def spare_nodes(problem: Problem) -> list[Tensor]:
    """For each graph [nodes]: whether the node's class is larger there, so that it may stay unmatched."""
    ours, theirs = problem.source.classes, problem.target.classes
    count = max(ours.max(), theirs.max()) + 1
    surplus = np.bincount(ours, minlength=count) - np.bincount(theirs, minlength=count)
    return [torch.from_numpy(surplus[ours] > 0), torch.from_numpy(surplus[theirs] < 0)]


def relax(problem: Problem, steps: int = STEPS) -> Tensor:
    """The plan [n, m]."""
    forbidden = torch.from_numpy(problem.source.classes[:, None] != problem.target.classes)
    mask = (~forbidden).float() if forbidden.any() else None
    informed = problem.source.features.size or problem.prior.values.size
    logits = node_logits(problem) if informed else torch.zeros(forbidden.shape)
    pull = NODE_PULL * logits if informed else None
    descend, scale, velocity = Descent(problem), _Scaling(problem, mask), torch.zeros_like(logits)
    plan = scale(logits, 4 * SWEEPS)
    for lean in np.linspace(0, LEAN, steps).tolist():
        descent = descend(plan, lean)
        if mask is not None:
            descent *= mask
        size = torch.maximum(descent.amax(1), -descent.amin(1)).mean().clamp(min=1e-20)
        logits += velocity.mul_(MOMENTUM).add_(descent, alpha=1 / float(size))
        if pull is not None:
            logits += pull
        plan = scale(logits, SWEEPS)
        progress.advance()
    return plan


class _Scaling:
    """Sinkhorn's sweeps, folded into the logits so that each call goes on from the last.

    A spare node's sum may stay below 1: its row or column is never scaled up, on the whole.
    """

    def __init__(self, problem: Problem, mask: Tensor | None) -> None:
        self.room = [torch.where(spare, 0.0, torch.inf) for spare in spare_nodes(problem)]
        self.mask, self.plan = mask, torch.empty(problem.source.size, problem.target.size)

    def __call__(self, logits: Tensor, sweeps: int) -> Tensor:
        plan = torch.clamp(logits, -SPREAD, SPREAD, out=self.plan).exp_()
        if self.mask is not None:
            plan *= self.mask
        row_floor, col_floor = ((-room.clamp(max=SPREAD)).exp() for room in self.room)
        v, no_slot, one = torch.ones(1, 1, len(col_floor)), torch.zeros(()), torch.ones(())
        for _ in range(sweeps):
            u, v = sweep(plan[None], v, row_floor, col_floor, spare=no_slot, room=one)
        u, v = u.flatten(), v.flatten()
        self.room = [self.room[0] - u.log(), self.room[1] - v.log()]
        logits.add_(u.log()[:, None]).add_(v.log())
        return plan.mul_(u[:, None]).mul_(v)
