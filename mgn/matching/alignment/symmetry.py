"""Nodes that nothing tells apart."""

import numpy as np

from mgn.matching.alignment.problem import Side
from mgn.matching.alignment.signatures import ball_counts
from mgn.matching.attributed import row_codes

_ROUNDS = 200
_DENSE = 1e9  # visits to a link; in a denser graph, no triangles are counted


def orbits_of(side: Side, marks: np.ndarray) -> np.ndarray:
    """[nodes]: one number for those that look the same however far one looks, and have equal ``marks``.

    This is colour refinement (Weisfeiler and Leman). It begins with triangles and the sizes of balls, so
    that it also tells apart the nodes of most regular graphs.
    """
    colours = _refined(side, row_codes(np.column_stack([side.classes, marks, side.features]))[0])
    alike = np.flatnonzero(np.bincount(colours)[colours] > 1)
    if np.square(side.degrees, dtype=float).sum() < _DENSE:
        counts = np.zeros((side.size, 3))
        counts[alike] = ball_counts(side, alike, 2)
        colours = _refined(side, row_codes(np.column_stack([colours, counts]))[0])
    return colours


def _refined(side: Side, colours: np.ndarray) -> np.ndarray:
    """A sum of hashes stands for the multiset of a node's links, each with its kind and its end's colour."""
    kinds = _hashed(side.kinds.astype(np.uint64) + np.uint64(2**40))
    for _ in range(_ROUNDS):
        own = _hashed(colours.astype(np.uint64))
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_hashed(own[side.ends] + kinds))])
        finer = np.unique(own + np.diff(sums[side.starts]), return_inverse=True)[1]
        if finer.max() == colours.max():
            break
        colours = finer
    return colours


def _hashed(numbers: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))
