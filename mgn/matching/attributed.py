"""The attributed graph to which every input is converted, and helpers that encode its attributes."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from parsers.graphs.exchange import GraphError


@dataclass(frozen=True)
class AttributeTable:
    """The labels, features and weights of a graph's nodes or of its edges."""

    count: int
    labels: list[Hashable] | None = None
    features: np.ndarray | None = None  # [count, width]
    weights: np.ndarray | None = None  # [count]

    def __str__(self) -> str:
        width = None if self.features is None else f"{self.features.shape[1]} features"
        return (
            " and ".join(filter(None, ("labels" if self.labels else None, width)))
            or "neither labels nor features"
        )

    def select(self, indices: np.ndarray) -> "AttributeTable":
        labels = None if self.labels is None else [self.labels[index] for index in indices.tolist()]
        numbers = (None if part is None else part[indices] for part in (self.features, self.weights))
        return AttributeTable(len(indices), labels, *numbers)


@dataclass(frozen=True)
class Attributed:
    """A graph with node and edge attributes. An undirected edge is stored as two opposite arcs."""

    names: list[Hashable]
    nodes: AttributeTable
    arcs: np.ndarray  # [arcs, 2]: from, to
    edges: AttributeTable
    directed: bool

    @property
    def once(self) -> np.ndarray:
        """A mask [arcs] that selects one arc of each edge."""
        return self.directed | (self.arcs[:, 0] <= self.arcs[:, 1])

    def one_way(self) -> np.ndarray:
        """Return the indices of the arcs that have no reverse arc with equal attributes."""
        (marks,) = codes(self.edges)
        forward, backward = row_codes(*(np.column_stack([self.arcs[:, ::step], marks]) for step in (1, -1)))
        return np.flatnonzero(~found_in(backward, forward))

    def undirected(self) -> "Attributed":
        """Return the undirected graph, in which two equal arcs in opposite directions become one edge."""
        return self.with_reverse(self.one_way()) if self.directed else self

    def with_reverse(self, links: np.ndarray) -> "Attributed":
        """Return the undirected graph made by adding the reverse of the arcs with the indices ``links``."""
        edges = self.edges.select(np.concatenate([np.arange(len(self.arcs)), links]))
        return replace(self, arcs=np.vstack([self.arcs, self.arcs[links, ::-1]]), edges=edges, directed=False)


def comparable(graphs: Sequence[Attributed]) -> list[Attributed]:
    """Return the graphs with only the kinds of attributes that all of them have."""
    nodes = _shared([graph.nodes for graph in graphs], "nodes")
    edges = _shared([graph.edges for graph in graphs], "edges")
    return [replace(graph, nodes=n, edges=e) for graph, n, e in zip(graphs, nodes, edges, strict=True)]


def with_one_direction(source: Attributed, target: Attributed) -> tuple[Attributed, Attributed]:
    """If only one of the graphs is directed, its directions are dropped."""
    return (
        (source, target) if source.directed == target.directed else (source.undirected(), target.undirected())
    )


def _shared(marks: list[AttributeTable], what: str) -> list[AttributeTable]:
    filled = [item for item in marks if item.count]
    labelled = bool(filled) and all(item.labels is not None for item in filled)
    widths = {0 if item.features is None else item.features.shape[1] for item in filled}
    kinds = list(dict.fromkeys(map(str, filled)))
    if len(widths - {0}) > 1 or (len(kinds) > 1 and not labelled and 0 in widths):
        raise GraphError(f"mismatched {what}: one graph has {kinds[0]}, but another has {kinds[1]}")
    width = min(widths, default=0)
    weighted = bool(filled) and all(item.weights is not None for item in filled)
    return [
        AttributeTable(
            item.count,
            (item.labels or []) if labelled else None,
            (item.features if item.count else np.zeros((0, width))) if width else None,
            (item.weights if item.count else np.zeros(0)) if weighted else None,
        )
        for item in marks
    ]


def numbered(items: Iterable[Hashable]) -> np.ndarray:
    """Number the items from 0, giving equal items the same number."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int64)


def label_codes(*marks: AttributeTable) -> list[np.ndarray]:
    """Encode the labels of each of ``marks`` as integers [count], with one numbering for all."""
    numbers = numbered(label for item in marks for label in item.labels or [None] * item.count)
    return np.split(numbers, np.cumsum([item.count for item in marks[:-1]], dtype=int))


def codes(*marks: AttributeTable) -> list[np.ndarray]:
    """Like `label_codes`, but for labels, features and weights together, compared in single precision."""
    tables = []
    for item, labels in zip(marks, label_codes(*marks), strict=True):
        numbers = [part.astype(np.float32) for part in (item.features, item.weights) if part is not None]
        tables.append(np.column_stack([labels, *numbers]))
    return row_codes(*tables)


def row_codes(*tables: np.ndarray) -> list[np.ndarray]:
    """Encode the rows of each table as integers [rows] from 0, with one numbering for all tables."""
    rows = np.vstack(tables)
    order = np.lexsort(rows.T)
    numbers = np.zeros(len(rows), np.int64)
    numbers[order[1:]] = np.cumsum((rows[order[1:]] != rows[order[:-1]]).any(1))
    return np.split(numbers, np.cumsum([len(table) for table in tables[:-1]], dtype=int))


def copy_numbers(numbers: np.ndarray) -> np.ndarray:
    """For each number, count its earlier occurrences."""
    order = np.argsort(numbers, kind="stable")
    copies = np.empty(len(numbers), np.int64)
    copies[order] = np.arange(len(numbers)) - np.searchsorted(numbers[order], numbers[order])
    return copies


def found_in(numbers: np.ndarray, stock: np.ndarray) -> np.ndarray:
    """Whether each number occurs in ``stock``, where each entry of ``stock`` can be used only once."""
    return copy_numbers(numbers) < np.bincount(stock, minlength=numbers.max(initial=0) + 1)[numbers]


def equal_pairs(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pair as many equal numbers of the two arrays as possible, one to one, and return their indices."""
    most = max(len(ours), len(theirs))
    first, second = (side.astype(np.int64) * most + copy_numbers(side) for side in (ours, theirs))
    return np.intersect1d(first, second, assume_unique=True, return_indices=True)[1:]
