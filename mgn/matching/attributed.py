"""A graph in the one form that matching reads."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from parsers.graphs.exchange import GraphError


@dataclass(frozen=True)
class Marks:
    """What the nodes of a graph carry, or its edges."""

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

    def select(self, indices: np.ndarray) -> "Marks":
        labels = None if self.labels is None else [self.labels[index] for index in indices.tolist()]
        numbers = (None if part is None else part[indices] for part in (self.features, self.weights))
        return Marks(len(indices), labels, *numbers)


@dataclass(frozen=True)
class Attributed:
    """An undirected edge is held as two arcs, one each way."""

    names: list[Hashable]
    nodes: Marks
    arcs: np.ndarray  # [arcs, 2]: from, to
    edges: Marks
    directed: bool

    @property
    def once(self) -> np.ndarray:
        """[arcs]: true for one arc of each edge."""
        return self.directed | (self.arcs[:, 0] <= self.arcs[:, 1])

    def one_way(self) -> np.ndarray:
        """The arcs that have no like the other way."""
        (marks,) = codes(self.edges)
        forward, backward = row_codes(*(np.column_stack([self.arcs[:, ::step], marks]) for step in (1, -1)))
        return np.flatnonzero(~found_in(backward, forward))

    def undirected(self) -> "Attributed":
        """Two like arcs in opposite directions become one edge."""
        return self.with_reverse(self.one_way()) if self.directed else self

    def with_reverse(self, links: np.ndarray) -> "Attributed":
        """The undirected graph in which the arcs with the numbers ``links`` also go the other way."""
        edges = self.edges.select(np.concatenate([np.arange(len(self.arcs)), links]))
        return replace(self, arcs=np.vstack([self.arcs, self.arcs[links, ::-1]]), edges=edges, directed=False)


def comparable(graphs: Sequence[Attributed]) -> list[Attributed]:
    """The graphs with just the kinds of marks that all of them have."""
    nodes = _shared([graph.nodes for graph in graphs], "nodes")
    edges = _shared([graph.edges for graph in graphs], "edges")
    return [replace(graph, nodes=n, edges=e) for graph, n, e in zip(graphs, nodes, edges, strict=True)]


def with_one_direction(source: Attributed, target: Attributed) -> tuple[Attributed, Attributed]:
    """If only one of the graphs is directed, its directions are dropped."""
    return (
        (source, target) if source.directed == target.directed else (source.undirected(), target.undirected())
    )


def _shared(marks: list[Marks], what: str) -> list[Marks]:
    filled = [item for item in marks if item.count]
    labelled = bool(filled) and all(item.labels is not None for item in filled)
    widths = {0 if item.features is None else item.features.shape[1] for item in filled}
    kinds = list(dict.fromkeys(map(str, filled)))
    if len(widths - {0}) > 1 or (len(kinds) > 1 and not labelled and 0 in widths):
        raise GraphError(f"mismatched {what}: one graph's have {kinds[0]}, but another's have {kinds[1]}")
    width = min(widths, default=0)
    weighted = bool(filled) and all(item.weights is not None for item in filled)
    return [
        Marks(
            item.count,
            (item.labels or []) if labelled else None,
            (item.features if item.count else np.zeros((0, width))) if width else None,
            (item.weights if item.count else np.zeros(0)) if weighted else None,
        )
        for item in marks
    ]


def numbered(items: Iterable[Hashable]) -> np.ndarray:
    """Equal items get one number, from 0 up."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(item, len(numbers)) for item in items], np.int64)


def label_codes(*marks: Marks) -> list[np.ndarray]:
    """For each of ``marks`` [count]: equal labels have one number in all."""
    numbers = numbered(label for item in marks for label in item.labels or [None] * item.count)
    return np.split(numbers, np.cumsum([item.count for item in marks[:-1]], dtype=int))


def codes(*marks: Marks) -> list[np.ndarray]:
    """Like `label_codes`, of all that is carried. Numbers need only be equal in single precision."""
    tables = []
    for item, labels in zip(marks, label_codes(*marks), strict=True):
        numbers = [part.astype(np.float32) for part in (item.features, item.weights) if part is not None]
        tables.append(np.column_stack([labels, *numbers]))
    return row_codes(*tables)


def row_codes(*tables: np.ndarray) -> list[np.ndarray]:
    """For each table [rows]: equal rows have one number in all, from 0 up."""
    rows = np.vstack(tables)
    order = np.lexsort(rows.T)
    numbers = np.zeros(len(rows), np.int64)
    numbers[order[1:]] = np.cumsum((rows[order[1:]] != rows[order[:-1]]).any(1))
    return np.split(numbers, np.cumsum([len(table) for table in tables[:-1]], dtype=int))


def copy_numbers(numbers: np.ndarray) -> np.ndarray:
    """For each number, how often it has come before."""
    order = np.argsort(numbers, kind="stable")
    copies = np.empty(len(numbers), np.int64)
    copies[order] = np.arange(len(numbers)) - np.searchsorted(numbers[order], numbers[order])
    return copies


def found_in(numbers: np.ndarray, stock: np.ndarray) -> np.ndarray:
    """Whether each number has its like in ``stock``, where each one there serves once."""
    return copy_numbers(numbers) < np.bincount(stock, minlength=numbers.max(initial=0) + 1)[numbers]


def equal_pairs(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Places in both with equal numbers, as many as can be if each serves once."""
    most = max(len(ours), len(theirs))
    first, second = (side.astype(np.int64) * most + copy_numbers(side) for side in (ours, theirs))
    return np.intersect1d(first, second, assume_unique=True, return_indices=True)[1:]
