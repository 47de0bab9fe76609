"""Pairs of graphs laid side by side as one pair, so that array operations serve them all at once."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.kinds import share_labels
from mgn.matching.attributed import Attributed, Marks, label_codes, row_codes

SMALL_NODES = 32
_PAIRS = 512
_LABELS = 150  # in one batch; the tables of kinds must have room for all, as they have for one pair's


class Batch(NamedTuple):
    """Of `comparable` graphs that are all directed or all not. Only `is_small` pairs share one."""

    source: Attributed
    target: Attributed
    bounds: np.ndarray  # [pairs + 1, 2]: where each pair's nodes begin, in the source and in the target

    @property
    def pair_numbers(self) -> list[np.ndarray]:
        """For each graph [nodes]"""
        return [np.repeat(np.arange(len(sizes)), sizes) for sizes in np.diff(self.bounds, axis=0).T]

    def classes(self, seeds: np.ndarray) -> list[np.ndarray]:
        """For each graph [nodes]: a class for each label in each pair, and for each of ``seeds`` [k, 2]."""
        labels = label_codes(self.source.nodes, self.target.nodes)
        for side, nodes in zip(labels, seeds.T, strict=True):
            side[nodes] = -1 - np.arange(len(seeds))
        return row_codes(*map(np.column_stack, zip(labels, self.pair_numbers, strict=True)))


def is_small(source: Attributed, target: Attributed) -> bool:
    """Weights and features are scaled pair by pair, so graphs that have them are matched one at a time."""
    numbers = source.nodes.features, source.edges.features, source.edges.weights
    return (
        all(0 < graph.nodes.count <= SMALL_NODES for graph in (source, target))
        and all(part is None for part in numbers)
        and share_labels(source.edges, target.edges)
    )


def grouped(pairs: Sequence[tuple[Attributed, Attributed]], small: Sequence[bool]) -> list[list[int]]:
    """The places of the pairs that go into each batch."""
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


def batch_of(pairs: Sequence[tuple[Attributed, Attributed]]) -> Batch:
    bounds = np.cumsum(
        [(0, 0), *((source.nodes.count, target.nodes.count) for source, target in pairs)], axis=0
    )
    source, target = map(joined, zip(*pairs, strict=True))
    return Batch(source, target, bounds)


def joined(graphs: Sequence[Attributed]) -> Attributed:
    """One graph, or several that carry only labels."""
    if len(graphs) == 1:
        return graphs[0]

    def marks(parts: list[Marks]) -> Marks:
        labels = (
            None
            if parts[0].labels is None
            else list(chain.from_iterable(part.labels or () for part in parts))
        )
        return Marks(sum(part.count for part in parts), labels)

    firsts = np.cumsum([0, *(graph.nodes.count for graph in graphs[:-1])])
    offsets = np.repeat(firsts, [len(graph.arcs) for graph in graphs])
    return Attributed(
        list(chain.from_iterable(graph.names for graph in graphs)),
        marks([graph.nodes for graph in graphs]),
        np.vstack([graph.arcs for graph in graphs]) + offsets[:, None],
        marks([graph.edges for graph in graphs]),
        graphs[0].directed,
    )
