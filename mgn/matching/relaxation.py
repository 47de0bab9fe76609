"""Matching without training, by probabilistic relaxation.

Only nodes of equal label may match. Each round scores a pair (i, j) by the log-likelihood that the
neighbours of i, as they are matched so far, are neighbours of j, and the reverse. Sinkhorn then makes
the scores a correspondence. A round costs O(nodes × edges).
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import torch
from scipy.cluster.vq import kmeans, vq
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from mgn.matching.attributed import Attributed, Marks
from mgn.matching.isomorphism import find_isomorphism, numbered
from mgn.matching.transport import sinkhorn

ROUNDS = 60
SETTLED = 0.002  # a round that moves no entry of the plan further is the last
SWEEPS = 10
NOISE = 0.3  # how likely an edge is to have no counterpart, as a multiple of the density of edges
DAMPING = 0.3  # the old plan's share of the new one; without it, a bipartite graph swings to and fro
EDGE_KINDS = 16  # edge features are rounded to so many prototypes
TIE_BREAKS = 32


class _Side(NamedTuple):
    """The arcs of one kind in one graph, between the nodes that have any."""

    tails: np.ndarray
    heads: np.ndarray
    adjacency: csr_array  # [tails, heads]


class Relaxation:
    """One pair of `comparable` graphs, neither of them empty."""

    def __init__(self, source: Attributed, target: Attributed) -> None:
        if source.directed != target.directed:
            source, target = source.undirected(), target.undirected()
        self.source, self.target = source, target
        rows, cols = _classes(source.nodes, target.nodes)
        self.allowed = rows[:, None] == cols
        self.blocks = _blocks(rows, cols)
        self.affinity = _affinity(source.nodes, target.nodes)
        self.channels = _channels(source, target)

    def solve(self) -> tuple[np.ndarray, np.ndarray]:
        """The plan [n, m], and the pairs [k, 2] of the assignment."""
        plan = self._relax(self._normalise(self.affinity), self.affinity)
        best = pairs = self._assign(plan)
        fewest = broken = self._broken(pairs)
        # In a symmetric graph, equal choices that are made one by one need not fit together.
        if broken and (exact := self._isomorphism()) is not None:
            return plan, exact
        # Failing an exact fit, make one choice, and let it spread.
        affinity, pinned = self.affinity.copy(), plan
        for _ in range(TIE_BREAKS):
            top = pinned.max(1, keepdims=True)
            tied = ((pinned > 0.99 * top).sum(1) > 1) & np.isin(np.arange(len(plan)), broken)
            if not tied.any():
                break
            row = np.argmax(top[:, 0] * tied)
            affinity[row, pinned[row].argmax()] += 1000
            pinned = self._relax(pinned, affinity)
            pairs = self._assign(pinned)
            broken = self._broken(pairs)
            if len(broken) < len(fewest):
                best, fewest = pairs, broken
        return plan, best

    def _isomorphism(self) -> np.ndarray | None:
        """Pairs that keep every label and arc. Nodes' features must be equal too, or it might defy them."""
        source, target = self.source, self.target
        if (source.nodes.count, source.edges.count) != (target.nodes.count, target.edges.count):
            return None
        kinds = _kinds(source.edges, target.edges)
        marks = [
            *zip(_labels(source.nodes, target.nodes), source.nodes.rows() + target.nodes.rows(), strict=True)
        ]
        arcs = np.vstack([source.arcs, target.arcs + source.nodes.count]).tolist()
        image = find_isomorphism(marks, arcs, [*kinds[0], *kinds[1]])
        return None if image is None else np.array(list(enumerate(image)))

    def _relax(self, plan: np.ndarray, affinity: np.ndarray) -> np.ndarray:
        for _ in range(ROUNDS):
            scores, turned = affinity.copy(), np.zeros(plan.shape[::-1], np.float32)
            for ours, theirs in self.channels:
                _add_support(scores, plan, ours, theirs)
                _add_support(turned, plan.T, theirs, ours)
            fresh = self._normalise(scores + turned.T)
            if np.abs(fresh - plan).max() < SETTLED:
                break
            plan = DAMPING * plan + (1 - DAMPING) * fresh
        return fresh

    def _normalise(self, scores: np.ndarray) -> np.ndarray:
        """Sinkhorn within each label. Index -1 is padding, and lands in a spare row and column."""
        plan = np.zeros((scores.shape[0] + 1, scores.shape[1] + 1), np.float32)
        for rows, cols in self.blocks:
            block = rows[:, :, None], cols[:, None, :]
            part, real_rows, real_cols = map(torch.from_numpy, (scores[block], rows >= 0, cols >= 0))
            plan[block] = sinkhorn(part, real_rows, real_cols, max_iter=SWEEPS, tol=0).plan.numpy()
        return plan[:-1, :-1]

    def _assign(self, plan: np.ndarray) -> np.ndarray:
        pairs = np.stack(linear_sum_assignment(plan + self.allowed, maximize=True), axis=1)
        return pairs[self.allowed[pairs[:, 0], pairs[:, 1]]]

    def _broken(self, pairs: np.ndarray) -> list[int]:
        """An end of each arc between matched source nodes that the target lacks."""
        image, arcs = dict(pairs.tolist()), set(map(tuple, self.target.arcs.tolist()))
        inside = ((u, v) for u, v in self.source.arcs.tolist() if u in image and v in image)
        return [end for u, v in inside if (image[u], image[v]) not in arcs for end in (u, v)]


def _add_support(scores: np.ndarray, plan: np.ndarray, ours: _Side, theirs: _Side) -> None:
    """scores[i, j] += Σ over i's neighbours k of log(1 + P(k's match is a neighbour of j) / chance)."""
    near = theirs.adjacency @ plan[ours.heads][:, theirs.heads].T  # [their tails, our heads]
    chance = NOISE * theirs.adjacency.nnz / plan.shape[1] ** 2
    # The larger graph's arcs mostly cannot have a counterpart, so they count for less.
    weight = min(1.0, theirs.adjacency.nnz / ours.adjacency.nnz)
    scores[np.ix_(ours.tails, theirs.tails)] += weight * (ours.adjacency @ np.log1p(near / chance).T)


def _classes(source: Marks, target: Marks) -> tuple[np.ndarray, np.ndarray]:
    """A number for each label."""
    numbers = np.array(numbered(_labels(source, target)))
    return numbers[: source.count], numbers[source.count :]


def _labels(source: Marks, target: Marks) -> list[Hashable]:
    return [label for marks in (source, target) for label in marks.labels or [None] * marks.count]


def _blocks(rows: np.ndarray, cols: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each shared label's source and target nodes, batched with labels that are about as common."""
    batches = defaultdict(list)
    for label in np.intersect1d(rows, cols):
        members = np.flatnonzero(rows == label), np.flatnonzero(cols == label)
        batches[max(map(len, members)).bit_length() // 3].append(members)

    def padded(lists: tuple[np.ndarray, ...]) -> np.ndarray:
        width = max(map(len, lists))
        return np.stack([np.pad(nodes, (0, width - len(nodes)), constant_values=-1) for nodes in lists])

    sides = (tuple(zip(*batch, strict=True)) for batch in batches.values())
    return [(padded(ours), padded(theirs)) for ours, theirs in sides]


def _affinity(source: Marks, target: Marks) -> np.ndarray:
    """Minus the squared distance of features, in units of the noise that nearest neighbours suggest."""
    if source.features is None or target.features is None:
        return np.zeros((source.count, target.count), np.float32)
    distances = cdist(source.features, target.features, "sqeuclidean")
    noise = min(np.median(distances.min(axis)) for axis in (0, 1)) + 0.02 * distances.mean()
    return (-np.sqrt(source.features.shape[1]) * distances / (noise or 1)).astype(np.float32)


def _channels(source: Attributed, target: Attributed) -> list[tuple[_Side, _Side]]:
    """The arcs of each kind that both graphs have, and in a directed graph also those arcs reversed."""
    grouped = [
        _by_kind(graph.arcs, kinds)
        for graph, kinds in zip((source, target), _kinds(source.edges, target.edges), strict=True)
    ]
    return [
        (_side(arcs[:, ::step]), _side(grouped[1][kind][:, ::step]))
        for kind, arcs in grouped[0].items()
        if kind in grouped[1]
        for step in ((1, -1) if source.directed else (1,))
    ]


def _kinds(source: Marks, target: Marks) -> tuple[list[Hashable], list[Hashable]]:
    """For each arc, its label and the prototype of its features."""
    labels = _labels(source, target)
    prototypes = np.zeros(len(labels), int)
    if source.features is not None and target.features is not None:
        features = np.vstack([source.features, target.features])
        centres = np.unique(features, axis=0)
        if len(centres) > EDGE_KINDS:
            centres = kmeans(centres, EDGE_KINDS, iter=1, seed=0)[0]
        prototypes = vq(features, centres)[0]
    kinds: list[Hashable] = list(zip(labels, prototypes.tolist(), strict=True))
    return kinds[: source.count], kinds[source.count :]


def _by_kind(arcs: np.ndarray, kinds: list[Hashable]) -> dict[Hashable, np.ndarray]:
    """Loops are kinds of their own, as is the second of two like arcs. All arcs also share one kind."""
    grouped: dict[Hashable, list[tuple[int, int]]] = defaultdict(list)
    copies: Counter[Hashable] = Counter()
    for (tail, head), kind in zip(arcs.tolist(), kinds, strict=True):
        for group in dict.fromkeys(((None, 0), kind)):
            copies[tail, head, group] += 1
            grouped[group, tail == head, copies[tail, head, group]].append((tail, head))
    return {kind: np.array(members) for kind, members in grouped.items()}


def _side(arcs: np.ndarray) -> _Side:
    (tails, rows), (heads, cols) = (np.unique(ends, return_inverse=True) for ends in arcs.T)
    return _Side(tails, heads, csr_array((np.ones(len(arcs), np.float32), (rows, cols))))
