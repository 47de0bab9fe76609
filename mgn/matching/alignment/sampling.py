"""Metropolis moves on an assignment: to improve it, and to see how sure each of its pairs is.

An assignment is an ``image`` [n]: each source node's target node, or -1. Its log-likelihood is the sum of
`node_fit` over its pairs, and of ``gains`` over the pairs of edges that it lays on each other.
"""

import numpy as np

from mgn.matching.alignment.problem import Side
from programs.compiling import compiled, copy_into


@compiled(fastmath=True, inline="always")
def node_fit(ours: np.ndarray, theirs: np.ndarray, i: int, j: int) -> float:
    """The log-density of Student's t, with three degrees of freedom, for the difference of features."""
    width = ours.shape[1]
    if width == 0:
        return 0.0
    distance = np.float32(0)
    for axis in range(width):
        distance += (ours[i, axis] - theirs[j, axis]) ** 2
    return -(3 + np.sqrt(width)) * np.log1p(distance) / 2


@compiled(fastmath=True, inline="always")
def _fit(
    source: Side,
    target: Side,
    gains: np.ndarray,
    image: np.ndarray,
    first: np.ndarray,
    i: int,
    j: int,
    skipped: int,
) -> float:
    """What the pair (i, j) adds, less its edge to ``skipped``. ``first`` [m + 1] is scratch space."""
    if i < 0 or j < 0:
        return 0.0
    total = node_fit(source.features, target.features, i, j)
    begin, end = target.starts[j], target.starts[j + 1]
    for link in range(end - 1, begin - 1, -1):
        first[target.ends[link]] = link
    for link in range(source.starts[i], source.starts[i + 1]):
        neighbour = source.ends[link]
        partner = image[neighbour]
        other = first[partner]
        if begin <= other < end and neighbour != skipped:
            while other < end and target.ends[other] == partner:
                total += gains[source.kinds[link], target.kinds[other]]
                other += 1
    return total


@compiled(fastmath=True)
def log_likelihood(source: Side, target: Side, gains: np.ndarray, image: np.ndarray) -> float:
    first = np.full(len(target.classes) + 1, -1, np.int32)
    so_far = np.full_like(image, -1)
    total = 0.0
    for i in range(len(image)):
        so_far[i] = image[i]
        total += _fit(source, target, gains, so_far, first, i, image[i], -1)
    return total


@compiled(inline="always")
def _proposal(source: Side, target: Side, image: np.ndarray, candidates: np.ndarray, i: int) -> int:
    """One of the node's candidates, or a neighbour of its neighbour's partner. It may be -1."""
    draw, degree = np.random.random(), source.starts[i + 1] - source.starts[i]
    if draw < 0.5 or degree == 0:
        return candidates[i, int(np.random.random() * candidates.shape[1])]
    partner = image[source.ends[source.starts[i] + int((2 * draw - 1) * degree)]]
    begin, end = target.starts[partner], target.starts[partner + 1]
    return target.ends[begin + int(np.random.random() * (end - begin))] if begin < end else -1


@compiled(fastmath=True, nogil=True)
def walk(
    source: Side,
    target: Side,
    gains: np.ndarray,
    image: np.ndarray,
    candidates: np.ndarray,
    temperatures: np.ndarray,
    moves: int,
    seed: int,
) -> np.ndarray:
    """The images [temperatures, n] after ``moves`` tries for each node at each temperature.

    A move gives a node another partner, whose owner gets the old one. ``image`` is changed in place.
    """
    np.random.seed(seed)  # numba's own generator, not NumPy's
    n, m = len(source.classes), len(target.classes)
    owner = np.full(m + 1, -1, np.int32)
    for i in range(n):
        owner[image[i]] = i
    first = np.full(m + 1, -1, np.int32)
    degrees = source.starts[1:] - source.starts[:-1]
    states = np.empty((len(temperatures), n), np.int32)
    for state, temperature in enumerate(temperatures):
        for i in range(n):
            held = _fit(source, target, gains, image, first, i, image[i], -1)
            for _ in range(moves):
                old, j = image[i], _proposal(source, target, image, candidates, i)
                if j < 0 or j == old or source.classes[i] != target.classes[j]:
                    continue
                rival = owner[j]
                if rival >= 0 and degrees[rival] > 8 * (degrees[i] + 4):  # a hub is costly, and moves itself
                    continue
                least = temperature * np.log(np.random.random() + 1e-300) + 1e-4
                image[i] = j
                if rival >= 0:
                    image[rival] = old
                offered = _fit(source, target, gains, image, first, i, j, -1)
                change = offered - held
                # Most exchanges fail on this half alone. One that only the rival wants is left to the rival.
                if rival >= 0 and change > least / 2:
                    change += _fit(source, target, gains, image, first, rival, old, i)
                    image[rival] = j
                    change -= _fit(source, target, gains, image, first, rival, j, i)
                elif rival >= 0:
                    image[rival], change = j, least
                if change <= least:
                    image[i] = old
                    continue
                owner[j], owner[old], held = i, rival, offered
                if rival >= 0:
                    image[rival] = old
        copy_into(states[state], image)
    return states
