"""Matching many small pairs of graphs at once, by annealing them in one compiled loop."""

import numpy as np
from numba.extending import register_jitable

from mgn.matching.alignment.evidence import SearchEvidence
from mgn.matching.alignment.exchanges import Tables, anneal
from mgn.matching.alignment.parallel import in_threads
from mgn.matching.alignment.problem import Problem, Side
from mgn.matching.alignment.rivals import lead_of
from programs.compiling import compiled, copy_into

_PAIRS_A_TASK = 32
_CHAINS = 12
_SAMPLES = 24
_HOT, _COLD = 0.6, 0.15  # in units of what a kept edge gains


def small_evidence(problem: Problem, bounds: np.ndarray) -> SearchEvidence:
    """Match each pair by the best of several chains. The chains that score nearly as well are its samples."""
    images, values = anneal_pairs(problem.source, problem.target, bounds, problem.likeness, _CHAINS)
    sizes = np.diff(bounds[:, 0])
    pair, nodes = np.repeat(np.arange(len(sizes)), sizes), np.arange(problem.source.size)
    ranks = np.argsort(-values.round(6), axis=0, kind="stable")
    images, values = images[ranks[:, pair], nodes], np.take_along_axis(values, ranks, 0)
    images = np.ascontiguousarray(images)  # numba would compile its readers again for another layout
    equals = np.count_nonzero(values > values[0] - 0.5, axis=0)
    samples = images[np.arange(_SAMPLES)[:, None] * equals[pair] // _SAMPLES, nodes]
    agreed = np.array(
        [np.bincount(pair, (image == images[0]) & (image >= 0), len(sizes)) for image in images]
    )
    rival = (values * (agreed < 0.5 * agreed[0])).max(0)
    sides = problem.source, problem.target
    ours, theirs = (np.diff(side.starts[ends]) / 2 for side, ends in zip(sides, bounds.T, strict=True))
    closeness, lead = rival / values[0].clip(min=1), lead_of(values[0] - rival, values[0], ours, theirs)
    misfits, ties = np.zeros(len(nodes)), np.ones(len(nodes))
    return SearchEvidence(images[0], samples, images[1:], misfits, closeness[pair], lead[pair], ties)


def anneal_pairs(
    source: Side, target: Side, bounds: np.ndarray, gains: np.ndarray, chains: int
) -> tuple[np.ndarray, np.ndarray]:
    """The image that each chain finds [chains, n], and its value for each pair [chains, pairs].

    Args:
        source, target: each holds one graph of every pair.
        bounds: [pairs + 1, 2], where each pair's nodes begin in the source and in the target.
        gains: [kinds, kinds], for an edge that lies on another; about 1.
    """
    images = np.full((chains, source.size), -1, np.int32)
    firsts = range(0, len(bounds) - 1, _PAIRS_A_TASK)
    values = in_threads(
        lambda first: _anneal_pairs(source, target, bounds[first : first + _PAIRS_A_TASK + 1], gains, images),
        firsts,
    )
    return images, np.hstack(values)


@compiled(nogil=True)
def _anneal_pairs(
    source: Side, target: Side, bounds: np.ndarray, gains: np.ndarray, images: np.ndarray
) -> np.ndarray:
    values = np.zeros((len(images), len(bounds) - 1))
    for pair in range(len(bounds) - 1):
        (i0, j0), (i1, j1) = bounds[pair], bounds[pair + 1]
        classes, start = _padded(source.classes[i0:i1], target.classes[j0:j1])
        tables = _tables(source, target, gains, bounds[pair], bounds[pair + 1], classes)
        steps = 6 + min(i1 - i0, j1 - j0) ** 2 // 6
        temperatures = np.zeros(steps + 1)
        for step in range(steps):
            temperatures[step] = _HOT * (_COLD / _HOT) ** (step / steps)
        columns = start.copy()
        for chain in range(len(images)):
            np.random.seed(chain)
            for _ in range(2 * len(columns) if len(tables.swaps) else 0):
                r, s = tables.swaps[np.random.randint(len(tables.swaps))]
                columns[r], columns[s] = columns[s], columns[r]
            best, values[chain, pair] = anneal(tables, columns, temperatures, chain)
            copy_into(columns, best)
            for row in range(i1 - i0):
                images[chain, i0 + row] = j0 + best[row] if best[row] < j1 - j0 else -1
    return values


@register_jitable
def _padded(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class and a column of that class, with spare rows and columns for the nodes left over."""
    classes, columns = (
        np.empty(len(ours) + len(theirs), np.int32),
        np.empty(len(ours) + len(theirs), np.int64),
    )
    taken, spare = np.zeros(len(theirs), np.bool_), len(theirs)
    for row, own in enumerate(ours):
        column = 0
        while column < len(theirs) and (taken[column] or theirs[column] != own):
            column += 1
        if column < len(theirs):
            taken[column] = True
        else:
            column, spare = spare, spare + 1
        classes[row], columns[row] = own, column
    row = len(ours)
    for column, own in enumerate(theirs):
        if not taken[column]:
            classes[row], columns[row] = own, column
            row += 1
    return classes[:row], columns[:row]


@register_jitable
def _tables(
    source: Side, target: Side, gains: np.ndarray, begin: np.ndarray, end: np.ndarray, classes: np.ndarray
) -> Tables:
    """Build the annealing tables: a channel per kind of source link, and self-loops as the linear term."""
    (i0, j0), (i1, j1), size = begin, end, len(classes)
    kinds = [np.int32(0)][:0]
    for i in range(i0, i1):
        for link in range(source.starts[i], source.starts[i + 1]):
            if source.ends[link] != i and source.kinds[link] not in kinds:
                kinds.append(source.kinds[link])
    linear, ours, theirs = (
        np.zeros((size, size)),
        np.zeros((len(kinds), size, size)),
        np.zeros((len(kinds), size, size)),
    )
    for j in range(j0, j1):
        for link in range(target.starts[j], target.starts[j + 1]):
            for channel, kind in enumerate(kinds):
                theirs[channel, j - j0, target.ends[link] - j0] += gains[kind, target.kinds[link]] * (
                    target.ends[link] != j
                )
    for i in range(i0, i1):
        for link in range(source.starts[i], source.starts[i + 1]):
            if source.ends[link] != i:
                ours[kinds.index(source.kinds[link]), i - i0, source.ends[link] - i0] += 1
                continue
            for j in range(j0, j1):
                for other in range(target.starts[j], target.starts[j + 1]):
                    linear[i - i0, j - j0] += gains[source.kinds[link], target.kinds[other]] * (
                        target.ends[other] == j
                    )
    swaps, count = np.empty((size * size // 2, 2), np.int64), 0
    for r in range(i1 - i0):
        for s in range(r + 1, size):
            if classes[r] == classes[s]:
                swaps[count, 0], swaps[count, 1] = r, s
                count += 1
    return Tables(linear, ours, theirs, swaps[:count])
