"""Batches of graph pairs, joined into one pair so that array operations process them together."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.kinds import share_labels
from mgn.matching.attributed import Attributed, AttributeTable, label_codes, row_codes

SMALL_NODES = 32
_PAIRS = 512
_LABELS = 150  # per batch; the tables of edge kinds must have room for all of them


class PairBatch(NamedTuple):
    """Pairs of `comparable` graphs, joined into one source graph and one target graph.

    The graphs are all directed or all undirected. Only `is_small` pairs share a batch.
    """

    source: Attributed
    target: Attributed
    bounds: np.ndarray  # [pairs + 1, 2]: where each pair's nodes begin, in the source and in the target

    @property
    def pair_numbers(self) -> list[np.ndarray]:
        """For the source and the target, the index of the pair that each node belongs to, [nodes]."""
        return [np.repeat(np.arange(len(sizes)), sizes) for sizes in np.diff(self.bounds, axis=0).T]

    def classes(self, seeds: np.ndarray) -> list[np.ndarray]:
        """Return both graphs' node classes [nodes]: one per label and pair, and one per seed [k, 2]."""
        labels = label_codes(self.source.nodes, self.target.nodes)
        for side, nodes in zip(labels, seeds.T, strict=True):
            side[nodes] = -1 - np.arange(len(seeds))
        return row_codes(*map(np.column_stack, zip(labels, self.pair_numbers, strict=True)))


def is_small(source: Attributed, target: Attributed) -> bool:
    """Whether a pair can share a batch. Weights and features rule that out, as they are scaled per pair."""
    numbers = source.nodes.features, source.edges.features, source.edges.weights
    return (
        all(0 < graph.nodes.count <= SMALL_NODES for graph in (source, target))
        and all(part is None for part in numbers)
        and share_labels(source.edges, target.edges)
    )


def grouped(pairs: Sequence[tuple[Attributed, Attributed]], small: Sequence[bool]) -> list[list[int]]:
    """Group the indices of the pairs into batches."""
    groups: list[list[int]] = []
    filling: dict[Hashable, list[int]] = {}
    labels: dict[Hashable, set[Hashable]] = defaultdict(set)
    for place, (source, target) in enumerate(pairs):
        key = (
            (source.directed, source.nodes.labels is None, source.edges.labels is None)
            if small[place]
            else place
        )
        own = {
            label
            for marks in (source.nodes, source.edges, target.nodes, target.edges)
            for label in marks.labels or ()
        }
        if key not in filling or len(filling[key]) == _PAIRS or len(labels[key] | own) > _LABELS:
            filling[key], labels[key] = [], set()
            groups.append(filling[key])
        filling[key].append(place)
        labels[key] |= own
    return groups


def work_of(pairs: Iterable[tuple[Attributed, Attributed]]) -> int:
    """A rough measure of how long these pairs take to match."""
    return sum(1 + graph.nodes.count + len(graph.arcs) for pair in pairs for graph in pair)


def batch_of(pairs: Sequence[tuple[Attributed, Attributed]]) -> PairBatch:
    bounds = np.cumsum(
        [(0, 0), *((source.nodes.count, target.nodes.count) for source, target in pairs)], axis=0
    )
    source, target = map(joined, zip(*pairs, strict=True))
    return PairBatch(source, target, bounds)


def joined(graphs: Sequence[Attributed]) -> Attributed:
    """Return the disjoint union of the graphs. If there are several, only their labels are kept."""
    if len(graphs) == 1:
        return graphs[0]

    def marks(parts: list[AttributeTable]) -> AttributeTable:
        labels = (
            None
            if parts[0].labels is None
            else list(chain.from_iterable(part.labels or () for part in parts))
        )
        return AttributeTable(sum(part.count for part in parts), labels)

    firsts = np.cumsum([0, *(graph.nodes.count for graph in graphs[:-1])])
    offsets = np.repeat(firsts, [len(graph.arcs) for graph in graphs])
    return Attributed(
        list(chain.from_iterable(graph.names for graph in graphs)),
        marks([graph.nodes for graph in graphs]),
        np.vstack([graph.arcs for graph in graphs]) + offsets[:, None],
        marks([graph.edges for graph in graphs]),
        graphs[0].directed,
    )
