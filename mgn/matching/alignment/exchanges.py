r"""Simulated annealing of a permutation π by swaps, for problems that fit in dense tables. It maximises

.. math:: \sum_i L[i, π_i] + \tfrac12 \sum_c \sum_{i, k} A_c[i, k] \, B_c[π_i, π_k]

The table ``fields[i, j]`` holds what row i would add in column j if the other rows stayed. With it a swap
is evaluated in a few operations, and only an accepted swap costs more.
"""

from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from programs.compiling import compiled, copy_into

_EXPONENTIALS = np.random.default_rng(0).exponential(size=2**14)  # reading one is quicker than drawing it


class Tables(NamedTuple):
    """The terms of the objective.

    The diagonals of A and B are 0. The transpose of an asymmetric channel is included as another channel.
    """

    linear: np.ndarray  # L, [n, n]
    ours: np.ndarray  # A, [channels, n, n]
    theirs: np.ndarray  # B, [channels, n, n]
    swaps: np.ndarray  # [k, 2]: the rows that may exchange their columns


@register_jitable(fastmath=True)
def fields_of(tables: Tables, columns: np.ndarray) -> np.ndarray:
    fields = tables.linear.copy()
    for channel, row, other in np.ndindex(tables.ours.shape):
        weight = tables.ours[channel, row, other]
        if weight != 0:
            for column in range(len(columns)):
                fields[other, column] += weight * tables.theirs[channel, columns[row], column]
    return fields


@compiled(fastmath=True, inline="always")
def change_of(tables: Tables, fields: np.ndarray, columns: np.ndarray, r: int, s: int) -> float:
    """Return the gain from swapping the columns of rows r and s."""
    a, b = columns[r], columns[s]
    change = fields[r, b] + fields[s, a] - fields[r, a] - fields[s, b]
    for channel in range(len(tables.ours)):
        change += tables.ours[channel, r, s] * (tables.theirs[channel, a, b] + tables.theirs[channel, b, a])
    return change


@register_jitable(fastmath=True, _nrt=False)
def _exchange(tables: Tables, fields: np.ndarray, columns: np.ndarray, r: int, s: int) -> None:
    a, b, n = columns[r], columns[s], len(columns)
    for channel in range(len(tables.ours)):
        new, old = tables.theirs[channel, b], tables.theirs[channel, a]
        for row in range(n):
            weight, field = tables.ours[channel, r, row] - tables.ours[channel, s, row], fields[row]
            if weight != 0:
                for column in range(n):
                    field[column] += weight * (new[column] - old[column])
    columns[r], columns[s] = b, a


@register_jitable(fastmath=True, _nrt=False)
def _sweeps(
    tables: Tables, fields: np.ndarray, columns: np.ndarray, best: np.ndarray, temperatures: np.ndarray
) -> float:
    lead = most = 0.0
    for temperature in temperatures:
        draw = np.random.randint(len(_EXPONENTIALS))
        for swap in range(len(tables.swaps)):
            r, s = tables.swaps[swap, 0], tables.swaps[swap, 1]
            change = change_of(tables, fields, columns, r, s)
            if change > -temperature * _EXPONENTIALS[(draw + swap) & (len(_EXPONENTIALS) - 1)]:
                _exchange(tables, fields, columns, r, s)
                lead += change
                if lead >= most:
                    most = lead
                    copy_into(best, columns)
    return most


@compiled(fastmath=True, nogil=True)
def anneal(
    tables: Tables, columns: np.ndarray, temperatures: np.ndarray, seed: int
) -> tuple[np.ndarray, float]:
    """Anneal from ``columns``, one sweep per temperature. Return the best permutation [n] and its value."""
    np.random.seed(seed)  # numba's own generator, not NumPy's
    fields, best, start = fields_of(tables, columns), columns.copy(), 0.0
    for row, column in enumerate(columns):
        start += (fields[row, column] + tables.linear[row, column]) / 2
    return best, start + _sweeps(tables, fields, columns.copy(), best, temperatures)
