"""Dense matching by mirror descent on a relaxed assignment. `plain` has the reference version."""

import numpy as np

from mgn.matching.alignment import progress
from mgn.matching.alignment.gradient import Descent
from mgn.matching.alignment.numerics import squared_distances
from mgn.matching.alignment.problem import Problem

STEPS = 40
MOMENTUM = 0.8
LEAN = 0.55  # the last step's λ; see `gradient`
SWEEPS = 2
SPREAD = 25.0  # logits are clipped here, so that no product is a slow subnormal number
NODE_PULL = 0.1


def node_logits(problem: Problem) -> np.ndarray:
    """Return `node_fit` plus the prior for all pairs [n, m], minus each row's maximum."""
    ours, theirs, prior = problem.source.features, problem.target.features, problem.prior
    fits = np.log1p(squared_distances(ours, theirs))
    fits *= -(3 + ours.shape[1] ** 0.5) / 2
    fits[prior.rows, prior.columns] += problem.prior_unit * prior.values
    fits -= fits.max(1, keepdims=True)
    return fits


def spare_nodes(problem: Problem) -> list[np.ndarray]:
    """For each graph, mark the nodes that may stay unmatched because their class is larger in that graph."""
    ours, theirs = problem.source.classes, problem.target.classes
    count = max(ours.max(), theirs.max()) + 1
    surplus = np.bincount(ours, minlength=count) - np.bincount(theirs, minlength=count)
    return [surplus[ours] > 0, surplus[theirs] < 0]


def relax(problem: Problem, steps: int = STEPS) -> np.ndarray:
    """Solve the relaxation and return its plan [n, m]."""
    allowed = problem.source.classes[:, None] == problem.target.classes
    mask = None if allowed.all() else allowed.astype(np.float32)
    informed = problem.source.features.size or problem.prior.values.size
    logits = node_logits(problem) if informed else np.zeros(allowed.shape, np.float32)
    pull = NODE_PULL * logits if informed else None
    descend, scale, velocity = Descent(problem), _Scaling(problem, mask), np.zeros_like(logits)
    plan = scale(logits, 4 * SWEEPS)
    for lean in np.linspace(0, LEAN, steps).tolist():
        descent = descend(plan, lean)
        if mask is not None:
            descent *= mask
        descent *= 1 / max(float(np.maximum(descent.max(1), -descent.min(1)).mean()), 1e-20)
        velocity *= MOMENTUM
        velocity += descent
        logits += velocity
        if pull is not None:
            logits += pull
        plan = scale(logits, SWEEPS)
        progress.advance()
    return plan


class _Scaling:
    """Sinkhorn scaling that is added to the logits, so that each call continues from the previous one.

    A spare node's sum may stay below 1: the total scale of its row or column never exceeds 1.
    """

    def __init__(self, problem: Problem, mask: np.ndarray | None) -> None:
        self.room = [np.where(spare, 0, np.inf).astype(np.float32) for spare in spare_nodes(problem)]
        self.mask, self.plan = mask, np.empty((problem.source.size, problem.target.size), np.float32)

    def __call__(self, logits: np.ndarray, sweeps: int) -> np.ndarray:
        plan = np.exp(logits.clip(-SPREAD, SPREAD, out=self.plan), out=self.plan)
        if self.mask is not None:
            plan *= self.mask
        row_floor, col_floor = (np.exp(-room.clip(max=SPREAD)) for room in self.room)
        v = np.ones_like(col_floor)
        for _ in range(sweeps):
            u = 1 / np.maximum(plan @ v, row_floor)
            v = 1 / np.maximum(u @ plan, col_floor)
        self.room = [self.room[0] - np.log(u), self.room[1] - np.log(v)]
        logits += np.log(u)[:, None]
        logits += np.log(v)
        plan *= u[:, None]
        plan *= v
        return plan
