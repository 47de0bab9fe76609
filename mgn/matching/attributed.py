"""Any caller's graph, in the one form that matching reads."""

import reprlib
from collections import Counter
from collections.abc import Hashable, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import networkx as nx
import numpy as np
import torch
from torch_geometric.data import Data

from parsers.graphs.exchange import GraphError, to_networkx
from parsers.graphs.graph import Graph

AnyGraph: TypeAlias = Graph | nx.Graph | Data

_LARGEST_FEATURE = 1e30  # sums of them must fit in single precision


@dataclass(frozen=True)
class Marks:
    """What the nodes of a graph carry, or its edges."""

    count: int
    labels: list[Hashable] | None = None
    features: np.ndarray | None = None  # [count, width]

    def __str__(self) -> str:
        width = None if self.features is None else f"{self.features.shape[1]} features"
        return (
            " and ".join(filter(None, ("labels" if self.labels else None, width)))
            or "neither labels nor features"
        )

    def rows(self) -> list[bytes]:
        """Each one's features, in a form that can be hashed."""
        return [b""] * self.count if self.features is None else [row.tobytes() for row in self.features]

    def select(self, indices: np.ndarray) -> "Marks":
        labels = None if self.labels is None else [self.labels[index] for index in indices]
        return Marks(len(indices), labels, None if self.features is None else self.features[indices])


@dataclass(frozen=True)
class Attributed:
    """An undirected edge is held as two arcs, one each way."""

    names: list[Hashable]
    nodes: Marks
    arcs: np.ndarray  # [arcs, 2]: from, to
    edges: Marks
    directed: bool

    def undirected(self) -> "Attributed":
        if not self.directed:
            return self
        links = np.flatnonzero(self.arcs[:, 0] != self.arcs[:, 1])
        edges = self.edges.select(np.concatenate([np.arange(len(self.arcs)), links]))
        return replace(self, arcs=np.vstack([self.arcs, self.arcs[links, ::-1]]), edges=edges, directed=False)


def attributed(graph: AnyGraph) -> Attributed:
    if isinstance(graph, Graph):
        graph = to_networkx(graph)
    if isinstance(graph, nx.Graph):
        return _from_networkx(graph)
    if isinstance(graph, Data):
        return _from_pyg(graph)
    raise GraphError(f"expected an mgn graph, a networkx graph or PyG Data, but got {type(graph).__name__}")


def comparable(graphs: Sequence[Attributed]) -> list[Attributed]:
    """The graphs with just the kinds of marks that all of them have."""
    nodes = _shared([graph.nodes for graph in graphs], "nodes")
    edges = _shared([graph.edges for graph in graphs], "edges")
    return [replace(graph, nodes=n, edges=e) for graph, n, e in zip(graphs, nodes, edges, strict=True)]


def _shared(marks: list[Marks], what: str) -> list[Marks]:
    filled = [item for item in marks if item.count]
    labelled = bool(filled) and all(item.labels is not None for item in filled)
    widths = {0 if item.features is None else item.features.shape[1] for item in filled}
    kinds = list(dict.fromkeys(map(str, filled)))
    if len(widths - {0}) > 1 or (len(kinds) > 1 and not labelled and 0 in widths):
        raise GraphError(f"mismatched {what}: one graph's have {kinds[0]}, but another's have {kinds[1]}")
    width = min(widths, default=0)
    return [
        Marks(
            item.count,
            (item.labels or []) if labelled else None,
            (item.features if item.count else np.zeros((0, width))) if width else None,
        )
        for item in marks
    ]


def _from_networkx(graph: nx.Graph) -> Attributed:
    def marks(held: list[dict[str, Any]], features: str, what: str) -> Marks:
        labels, vectors = ([item.get(key) for item in held] for key in ("label", features))
        return _marks(
            len(held),
            *(column if any(value is not None for value in column) else None for column in (labels, vectors)),
            what=what,
        )

    index = {name: place for place, name in enumerate(graph)}
    edges = list(graph.edges(data=True))
    result = Attributed(
        list(graph),
        marks([held for _, held in graph.nodes(data=True)], "x", "node"),
        np.array([(index[u], index[v]) for u, v, _ in edges], dtype=np.int64).reshape(-1, 2),
        marks([held for *_, held in edges], "edge_attr", "edge"),
        directed=True,
    )
    return result if graph.is_directed() else result.undirected()


def _from_pyg(data: Data) -> Attributed:
    def marks(count: int, labels: Any, features: Any, what: str) -> Marks:
        categorical = torch.is_tensor(features) and features.dim() == 1 and not features.is_floating_point()
        if labels is None and categorical:
            labels, features = features, None
        return _marks(count, labels, features, what=what)

    count = (data.num_nodes or 0) if len(data) else 0
    index = torch.zeros(2, 0) if data.edge_index is None else data.edge_index
    if index.dim() != 2 or len(index) != 2 or ((index < 0) | (index >= count)).any():
        raise GraphError(f"edge_index must be [2, edges], and hold node numbers from 0 to {count - 1}")
    arcs = index.T.long().cpu().numpy()
    pairs = list(map(tuple, arcs.tolist()))
    edges = marks(len(arcs), data.get("edge_label"), data.edge_attr, "edge")
    # PyG has no undirected graphs, only those in which each arc has its like the other way.
    carried = list(zip(edges.labels or [None] * len(arcs), edges.rows(), strict=True))
    forward = Counter(zip(pairs, carried, strict=True))
    directed = any(forward[pair[::-1], mark] != times for (pair, mark), times in forward.items())
    return Attributed(
        list(range(count)), marks(count, data.get("label"), data.x, "node"), arcs, edges, directed
    )


def _marks(count: int, labels: Any, features: Any, *, what: str) -> Marks:
    if not count:
        return Marks(0)
    for name, column in (("labels", labels), ("features", features)):
        if column is not None and (found := len(column) if isinstance(column, Sized) else 1) != count:
            raise GraphError(f"a graph has {count} {what}s, but {name} for {found}")
    if labels is not None:
        labels = [_plain(label) for label in _plain(labels)]
        for label in labels:
            try:
                hash(label)
            except TypeError:
                raise GraphError(
                    f"the {what} label {reprlib.repr(label)} is not hashable; use text or a number"
                ) from None
    if features is not None:
        try:
            rows = features.detach().cpu() if torch.is_tensor(features) else list(map(_plain, features))
            features = np.asarray(rows, dtype=np.float64).reshape(count, -1)
        except (TypeError, ValueError, OverflowError):
            raise GraphError(f"mismatched {what} features: each {what} needs as many numbers") from None
        if not (sound := np.abs(features) <= _LARGEST_FEATURE).all():
            place = np.argwhere(~sound)[0, 0]
            raise GraphError(
                f"the features of {what} number {place} are missing, NaN or beyond ±{_LARGEST_FEATURE}"
            )
    return Marks(count, labels, features)


def _plain(value: Any) -> Any:
    """Tensors and arrays as Python's own numbers, which compare and hash by value."""
    return value.tolist() if isinstance(value, torch.Tensor | np.ndarray | np.generic) else value
