"""Two graphs as the arrays that the solver reads."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mgn.matching.alignment.kinds import arc_kinds, share_labels
from mgn.matching.alignment.numerics import principal_axes, squared_distances
from mgn.matching.attributed import Attributed, codes, row_codes

PATTERN_NODES = 20  # a graph with at most this many nodes is searched for as a whole in the other
_WIDTH = 48  # wider node features are projected on their principal axes
_PROBES = 200  # nodes whose nearest neighbours tell how noisy the features are


class Side(NamedTuple):
    """One graph in compressed sparse row form.

    Node i's links run from ``starts[i]`` to ``starts[i + 1]``, sorted by their ends and kinds.

    An edge is a link of both its nodes, and a loop is one link. If the graphs are directed, an edge's kind is
    even at its tail and odd at its head.
    """

    starts: np.ndarray  # [nodes + 1]
    ends: np.ndarray  # [links]
    kinds: np.ndarray  # [links]
    classes: np.ndarray  # [nodes]: only nodes of one class may match
    features: np.ndarray  # [nodes, width], in units of their noise

    @property
    def size(self) -> int:
        return len(self.classes)

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.starts)

    @property
    def owners(self) -> np.ndarray:
        """The node at which each link starts, [links]."""
        return np.repeat(np.arange(self.size), self.degrees)

    def part(self, begin: int, end: int) -> "Side":
        """Return the subgraph of the nodes from ``begin`` to ``end``, which have no links to other nodes."""
        links, nodes = slice(self.starts[begin], self.starts[end]), slice(begin, end)
        starts, ends = self.starts[begin : end + 1] - self.starts[begin], self.ends[links] - np.int32(begin)
        return Side(starts, ends, self.kinds[links], self.classes[nodes], self.features[nodes])


class Prior(NamedTuple):
    """Prior similarities of node pairs as a CSR matrix [n, m], in units of the gain of a kept edge."""

    starts: np.ndarray  # [n + 1]
    columns: np.ndarray  # [pairs], ascending within a row
    values: np.ndarray  # [pairs]

    @classmethod
    def of(cls, matrix: sparse.csr_array) -> "Prior":
        matrix.sort_indices()
        return cls(
            matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data.astype(np.float32)
        )

    @property
    def rows(self) -> np.ndarray:
        """The row of each stored pair, [pairs]."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


class Problem(NamedTuple):
    """A matching problem: two graphs, the likeness of their edge kinds, and a prior."""

    source: Side
    target: Side
    likeness: np.ndarray  # [kinds, kinds], from 0 to 1
    strengths: np.ndarray  # [kinds]: about 1, and more for heavy edges
    directed: bool
    shares_labels: bool  # false if the edges have labels, and none is in both graphs
    prior: Prior

    @property
    def is_pattern(self) -> bool:
        return min(self.source.size, self.target.size) <= PATTERN_NODES

    @property
    def seeded(self) -> np.ndarray:
        """Whether each source node [n] is alone in its class in both graphs, as a seed is."""
        classes, count = self.source.classes, max(self.source.classes.max(), self.target.classes.max()) + 1
        ours, theirs = (np.bincount(side.classes, minlength=count) for side in (self.source, self.target))
        return (ours[classes] == 1) & (theirs[classes] == 1)

    @property
    def density(self) -> float:
        """The chance of an edge between any two nodes of the larger graph."""
        larger = max(self.source, self.target, key=lambda side: side.size)
        return max(len(larger.ends), 1) / larger.size**2

    @property
    def prior_unit(self) -> float:
        """The approximate gain of a kept edge, before the noise has been estimated."""
        return float(np.log1p(3 / self.density))


def pose(
    source: Attributed, target: Attributed, classes: list[np.ndarray], prior: sparse.csr_array | None = None
) -> Problem:
    """Build the problem for two `comparable` graphs that are both directed or both undirected."""
    kinds, likeness, strengths = arc_kinds(source, target)
    ours, theirs = map(side_of, (source, target), kinds, classes, _features(source, target))
    if source.directed:
        likeness, strengths = np.kron(likeness, np.eye(2, dtype=np.float32)), np.repeat(strengths, 2)
    similarities = Prior.of(sparse.csr_array((ours.size, theirs.size)) if prior is None else prior)
    shared = share_labels(source.edges, target.edges)
    return Problem(ours, theirs, likeness, strengths, source.directed, shared, similarities)


def side_of(
    graph: Attributed, kinds: np.ndarray, classes: np.ndarray, features: np.ndarray | None = None
) -> Side:
    arcs = graph.arcs
    if graph.directed:
        back = arcs[:, 0] != arcs[:, 1]
        arcs, kinds = np.vstack([arcs, arcs[back, ::-1]]), np.concatenate([2 * kinds, 2 * kinds[back] + 1])
    order = np.lexsort((kinds, arcs[:, 1], arcs[:, 0]))
    starts = np.searchsorted(arcs[order, 0], np.arange(len(classes) + 1))
    return Side(
        starts.astype(np.int32),
        arcs[order, 1].astype(np.int32),
        kinds[order].astype(np.int32),
        classes.astype(np.int32),
        np.ascontiguousarray(np.zeros((len(classes), 0)) if features is None else features, np.float32),
    )


def exact_sides(source: Attributed, target: Attributed, classes: list[np.ndarray]) -> tuple[Side, Side]:
    """Build sides in which nodes share a class, and edges a kind, only if all their attributes are equal."""
    nodes = row_codes(*map(np.column_stack, zip(classes, codes(source.nodes, target.nodes), strict=True)))
    ours, theirs = map(side_of, (source, target), codes(source.edges, target.edges), nodes)
    return ours, theirs


def _features(source: Attributed, target: Attributed) -> list[np.ndarray]:
    if source.nodes.features is None or target.nodes.features is None:
        return [np.zeros((graph.nodes.count, 0)) for graph in (source, target)]
    return in_units_of_noise(source.nodes.features, target.nodes.features)


def in_units_of_noise(ours: np.ndarray, theirs: np.ndarray) -> list[np.ndarray]:
    """Scale two point sets so that the typical distance to the nearest point of the other is at most 1."""
    both = np.vstack([ours, theirs])
    both -= both.mean(0)
    both = principal_axes(both / (np.abs(both).max() or 1), _WIDTH)
    ours, theirs = np.split(both, [len(ours)])
    fewer, more = sorted((ours, theirs), key=len)
    nearest = np.sqrt(squared_distances(fewer[:: 1 + len(fewer) // _PROBES], more).min(1))
    noise = np.hypot(np.median(nearest), 0.1 * np.median(np.linalg.norm(both, axis=1))) or 0.1
    return [ours / noise, theirs / noise]
