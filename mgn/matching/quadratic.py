"""The quadratic assignment problem: place facilities so as to minimise the sum of flow times distance."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from mgn.matching.alignment.exchanges import Tables, anneal, change_of, fields_of
from mgn.matching.alignment.parallel import in_threads
from programs.compiling import compiled
from programs.errors import InputError

MOST_FACILITIES = 2_000
_MOST_EFFORT = 100_000  # the temperatures of all sweeps are held in memory
_SWEEPS = 4500  # of all chains together on a small problem; in a large one, each costs far more
_THREADED_WORK = 2e6  # twice the exchanges that are tried; fewer take only milliseconds
_HOT, _COLD = 10.0, 0.1  # about twice the exchanges that a row makes in a sweep


class QuadraticAssignment(NamedTuple):
    """The solution of a quadratic assignment problem, with the field names that SciPy uses."""

    col_ind: np.ndarray  # [n]: the place of each facility
    fun: float  # its cost


def quadratic_assignment(
    flow: Any, distance: Any, *, maximize: bool = False, effort: float = 1.0, seed: int = 0
) -> QuadraticAssignment:
    """Search by annealing for the permutation p that minimises Σ ``flow[i, k] * distance[p[i], p[k]]``.

    Args:
        flow, distance: square matrices of one size. They may be asymmetric, and have diagonals.
        maximize: whether to look for the greatest sum instead.
        effort: multiplies the time spent.
        seed: the random seed.
    """
    flow, distance = _matrix(flow, "flow"), _matrix(distance, "distance")
    if len(flow) != len(distance):
        raise InputError(
            f"flow is {list(flow.shape)} and distance {list(distance.shape)}; they must be of one size"
        )
    if not (isinstance(effort, Real) and 0 < float(effort) <= _MOST_EFFORT):
        raise InputError(f"effort must be a positive number of up to {_MOST_EFFORT:,}, but is {effort!r}")
    if not (isinstance(seed, Integral) and int(seed) >= 0):
        raise InputError(f"seed must be a whole number from 0 up, but is {seed!r}")
    n, rng = len(flow), np.random.default_rng(seed)
    tables = _tables(flow if maximize else -flow, distance)
    chains = 2 * int(np.clip(150 / (n + 1), 1, 8))
    sweeps = effort * max(_SWEEPS / (1 + (n / 50) ** 2), 100) / chains / len(tables.ours)
    temperatures = _temperatures(tables, rng.permutation(n), math.ceil(sweeps))
    starts = [(rng.permutation(n), int(rng.integers(2**31))) for _ in range(chains)]
    quick = n * n * len(temperatures) * chains < _THREADED_WORK
    found = in_threads(lambda start: anneal(tables, start[0], temperatures, start[1]), starts, quick)
    columns = max(found, key=lambda result: result[1])[0]
    return QuadraticAssignment(columns, float((flow * distance[np.ix_(columns, columns)]).sum()))


def _matrix(given: Any, name: str) -> np.ndarray:
    if (rows := max(getattr(given, "shape", ()), default=0)) > MOST_FACILITIES:
        raise InputError(
            f"{name} has {rows:,} rows, and at most {MOST_FACILITIES:,} are taken; for graphs, use match"
        )
    try:
        matrix = np.asarray(given.toarray() if sparse.issparse(given) else given).astype(
            np.float64, casting="same_kind"
        )
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a matrix of real numbers") from None
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"{name} must be a square matrix, but is {list(matrix.shape)}")
    if not (np.abs(matrix) < 1e100).all():
        raise InputError(f"{name} holds NaN, or a number beyond ±1e100")
    return matrix


def _tables(flow: np.ndarray, distance: np.ndarray) -> Tables:
    linear = np.outer(flow.diagonal(), distance.diagonal())
    a, b = (matrix - np.diag(matrix.diagonal()) for matrix in (flow, distance))
    if (a == a.T).all() or (b == b.T).all():
        ours, theirs = [a + a.T], [(b + b.T) / 2]
    else:
        ours, theirs = [a, a.T], [b, b.T]
    swaps = np.column_stack(np.triu_indices(len(flow), 1))
    return Tables(linear, np.ascontiguousarray(ours), np.ascontiguousarray(theirs), swaps)


def _temperatures(tables: Tables, start: np.ndarray, sweeps: int) -> np.ndarray:
    """Choose temperatures from the acceptance rate of swaps at a local optimum, as costs have any scale."""
    losses = _losses(tables, anneal(tables, start, np.zeros(10), 0)[0])
    losses = losses[losses > 1e-12 * losses.max(initial=0)]
    if not len(losses):
        return np.zeros(10)
    losses = np.sort(losses)[:: 1 + len(losses) // 500]
    trials = np.geomspace(losses[0] / 20, losses[-1], 60)
    hot, cold = np.interp(
        [min(_HOT / len(start), 0.3), _COLD / len(start)], np.exp(-losses / trials[:, None]).mean(1), trials
    )
    return np.concatenate([np.geomspace(hot, cold, sweeps), np.zeros(5)])


@compiled()
def _losses(tables: Tables, columns: np.ndarray) -> np.ndarray:
    fields, losses = fields_of(tables, columns), np.empty(len(tables.swaps))
    for swap, (r, s) in enumerate(tables.swaps):
        losses[swap] = -change_of(tables, fields, columns, r, s)
    return losses
