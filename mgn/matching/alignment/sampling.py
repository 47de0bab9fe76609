"""Metropolis sampling of assignments, which improves a match and estimates the certainty of its pairs.

An assignment is an ``image`` [n]: each source node's target node, or -1. `likelihood.Model` scores it.
Inner loops allocate nothing, and ``_nrt=False`` spares them counting references, which took half their time.

Two habits shorten the first compilation, here and in the other compiled modules. Node numbers are cast to
int64 before a call, since numba compiles a function again for each combination of types. A function that
only compiled code calls is a ``register_jitable``, which gets no wrapper for calls from Python.
"""

import numpy as np
from numba.extending import register_jitable

from mgn.matching.alignment.likelihood import Model, pair_fit
from mgn.matching.alignment.problem import Side
from programs.compiling import compiled, copy_into


@compiled(inline="always")
def owners_of(image: np.ndarray, m: int) -> np.ndarray:
    """Invert an image to [m + 1] source nodes, or -1. The last entry absorbs writes to the index -1."""
    owner = np.full(m + 1, -1, np.int32)
    for i in range(len(image)):
        owner[image[i]] = i
    return owner


@compiled(fastmath=True, _nrt=False)
def added_fit(
    source: Side,
    target: Side,
    model: Model,
    image: np.ndarray,
    owner: np.ndarray,
    first: np.ndarray,
    i: int,
    j: int,
) -> float:
    """Return the log-likelihood gained by pairing the free nodes i and j. ``first`` [m + 1] is scratch."""
    if i < 0 or j < 0:
        return 0.0
    total = pair_fit(source, target, model, i, j)
    begin, end = target.starts[j], target.starts[j + 1]
    ours = theirs = 0
    for link in range(end - 1, begin - 1, -1):
        neighbour = target.ends[link]
        first[neighbour] = link
        theirs += (owner[neighbour] >= 0) | (neighbour == j)
    for link in range(source.starts[i], source.starts[i + 1]):
        neighbour = source.ends[link]
        partner = j if neighbour == i else image[neighbour]
        ours += partner >= 0
        other = first[partner]
        if begin <= other:
            while other < end and target.ends[other] == partner:
                total += model.gains[source.kinds[link], target.kinds[other]]
                other += 1
    return total - model.lost * ours - model.gained * theirs


@compiled(fastmath=True, nogil=True)
def log_likelihood(source: Side, target: Side, model: Model, image: np.ndarray) -> float:
    so_far = np.full_like(image, -1)
    owner = owners_of(so_far, len(target.classes))
    first = owner.copy()
    total = 0.0
    for i, j in enumerate(image):
        total += added_fit(source, target, model, so_far, owner, first, i, np.int64(j))
        so_far[i], owner[j] = j, i
    return total


@compiled(inline="always")
def _proposal(source: Side, target: Side, image: np.ndarray, candidates: np.ndarray, i: int) -> int:
    """Propose one of the node's candidates, a neighbour of a neighbour's partner, or -1."""
    draw, degree = np.random.random(), source.starts[i + 1] - source.starts[i]
    if draw < 0.3 or degree == 0:
        return candidates[i, int(np.random.random() * candidates.shape[1])]
    partner = image[source.ends[source.starts[i] + int((draw - 0.3) / 0.7 * degree)]]
    begin, end = target.starts[partner], target.starts[partner + 1]
    return target.ends[begin + int(np.random.random() * (end - begin))] if begin < end else -1


@compiled(inline="always")
def _degree(side: Side, node: int) -> int:
    return side.starts[node + 1] - side.starts[node]


@register_jitable(fastmath=True, _nrt=False)
def _sweep(
    source: Side,
    target: Side,
    model: Model,
    image: np.ndarray,
    owner: np.ndarray,
    first: np.ndarray,
    nodes: np.ndarray,
    candidates: np.ndarray,
    temperature: float,
    moves: int,
) -> None:
    """Try ``moves`` moves for each node. The node is freed first, and its first move is to stay unmatched."""
    for node in nodes:
        i, old = np.int64(node), np.int64(image[node])
        image[i] = owner[old] = -1
        held = added_fit(source, target, model, image, owner, first, i, old)
        for move in range(moves):
            j = np.int64(_proposal(source, target, image, candidates, node) if move else -1)
            if j == old or (move and (j < 0 or source.classes[i] != target.classes[j])):
                continue
            least = temperature * np.log(np.random.random() + 1e-300) + 1e-4
            rival = np.int64(owner[j]) if j >= 0 else -1
            if rival < 0:
                offered = added_fit(source, target, model, image, owner, first, i, j)
                if offered - held > least:
                    old, held = j, offered
                continue
            if _degree(source, rival) > 8 * (_degree(source, node) + 4):  # a hub is costly, and moves itself
                continue
            image[rival], owner[old], owner[j] = old, rival, -1
            offered = added_fit(source, target, model, image, owner, first, i, j)
            image[rival] = owner[old] = -1
            # Most swaps fail on this half alone. A swap that helps only the rival is left to its turn.
            if offered - held > least / 2:
                change = offered - held - added_fit(source, target, model, image, owner, first, rival, j)
                if change + added_fit(source, target, model, image, owner, first, rival, old) > least:
                    image[rival], owner[old] = old, rival
                    old, held = j, offered
                    continue
            image[rival], owner[j] = j, rival
        image[i], owner[old] = old, i


@compiled(fastmath=True, nogil=True)
def walk(
    source: Side,
    target: Side,
    model: Model,
    image: np.ndarray,
    nodes: np.ndarray,
    candidates: np.ndarray,
    temperatures: np.ndarray,
    moves: int,
    seed: int,
) -> np.ndarray:
    """Try ``moves`` moves for each of ``nodes`` at each temperature. Return the images [temperatures, n].

    A move gives a node another partner, whose owner gets the old one. ``image`` is changed in place.
    A negative ``seed`` continues the random sequence of this thread's previous call.
    """
    if seed >= 0:
        np.random.seed(seed)  # numba's own generator, not NumPy's
    owner = owners_of(image, len(target.classes))
    first = np.full_like(owner, -1)
    states = np.empty((len(temperatures), len(image)), np.int32)
    for state, temperature in enumerate(temperatures):
        _sweep(source, target, model, image, owner, first, nodes, candidates, temperature, moves)
        copy_into(states[state], image)
    return states
