"""Converting mgn, networkx and PyG graphs and adjacency matrices to `Attributed` graphs."""

import reprlib
import warnings
from collections.abc import Hashable, Sized
from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import networkx as nx
import numpy as np
from scipy import sparse

from mgn.io.networks.limits import check_size
from mgn.matching.attributed import Attributed, AttributeTable
from mgn.matching.torch_inputs import (
    PygData,
    TorchTensor,
    dense_array,
    is_hetero_data,
    is_tensor,
    sparse_array,
)
from parsers.graphs.exchange import GraphError, to_networkx
from parsers.graphs.graph import Graph

Matrix: TypeAlias = np.ndarray | sparse.sparray | sparse.spmatrix | TorchTensor
AnyGraph: TypeAlias = Graph | nx.Graph | Matrix | PygData

_LARGEST_FEATURE = 1e30  # sums of them must fit in single precision


class Keys(NamedTuple):
    """The attributes that hold the nodes' labels and the edges' weights. With None, they are not read."""

    node_label: Hashable = "label"
    weight: Hashable = "weight"


def attributed(graph: AnyGraph, keys: Keys) -> Attributed:
    if isinstance(graph, Graph):
        graph = to_networkx(graph)
    if isinstance(graph, nx.Graph):
        return _from_networkx(graph, keys)
    if isinstance(graph, PygData):
        return _from_pyg(graph, keys)
    if isinstance(graph, Matrix):
        return _from_matrix(graph, keys)
    if is_hetero_data(graph):
        raise GraphError(
            'HeteroData cannot be matched as it is; give data.to_homogeneous(), with node_label="node_type"'
        )
    raise GraphError(
        "expected an mgn graph, a networkx graph, PyG Data or an adjacency matrix, "
        f"but got {type(graph).__name__}"
    )


def _check_keys(keys: Keys, nodes: AttributeTable, edges: AttributeTable, weights: object) -> None:
    """Report an attribute name that the caller chose but the graph lacks, since it may be mistyped."""
    if nodes.count and nodes.labels is None and keys.node_label not in (None, Keys().node_label):
        raise GraphError(f"no node of a graph has the attribute {keys.node_label!r}")
    if edges.count and weights is None and keys.weight not in (None, Keys().weight):
        warnings.warn(
            f"no edge of a graph has the attribute {keys.weight!r}, so no weights are used", stacklevel=2
        )


def _from_networkx(graph: nx.Graph, keys: Keys) -> Attributed:
    def column(held: list[dict[Hashable, Any]], key: Hashable) -> list[Any] | None:
        values = [item.get(key) for item in held]
        return values if any(value is not None for value in values) else None

    check_size(len(graph), graph.number_of_edges())
    index = {name: place for place, name in enumerate(graph)}
    listed = list(graph.edges(data=True))
    nodes, edges = [held for _, held in graph.nodes(data=True)], [held for *_, held in listed]
    marks = _marks(len(edges), column(edges, "label"), column(edges, "edge_attr"), what="edge")
    weights = column(edges, keys.weight)
    if weights is not None:  # as in networkx, a missing weight is 1
        marks = _weighted(marks, [1 if weight is None else weight for weight in weights])
    features = column(nodes, "x")
    if features and all("y" in held and isinstance(held["x"], Real | str) for held in nodes if "x" in held):
        warnings.warn(
            "the nodes' x and y look like a layout and are ignored; to match by them, set x to [x, y]",
            stacklevel=2,
        )
        features = None
    result = Attributed(
        list(graph),
        _marks(len(nodes), column(nodes, keys.node_label), features, what="node"),
        np.array([(index[u], index[v]) for u, v, _ in listed], dtype=np.int64).reshape(-1, 2),
        marks,
        directed=True,
    )
    _check_keys(keys, result.nodes, marks, weights)
    return (
        result if graph.is_directed() else result.with_reverse(np.flatnonzero(np.diff(result.arcs, axis=1)))
    )


def _from_pyg(data: Any, keys: Keys) -> Attributed:
    def marks(count: int, labels: Any, features: Any, what: str) -> AttributeTable:
        if is_tensor(features):
            features = features.to_dense()
        elif sparse.issparse(features):
            features = features.toarray()
        categorical = is_tensor(features) and features.dim() == 1 and not features.is_floating_point()
        if labels is None and categorical:
            labels, features = features, None
        return _marks(count, labels, features, what=what)

    count = (data.num_nodes or 0) if len(data) else 0
    index, weights = data.edge_index, data.get("edge_weight")
    if index is None and (name := next((name for name in ("adj_t", "adj") if name in data), None)):
        index, weights = _entries(data[name], count)
        index = index.flip(0) if name == "adj_t" else index
    if index is None:
        index = np.zeros((2, 0))
    if index.ndim != 2 or len(index) != 2 or ((index < 0) | (index >= count)).any():
        raise GraphError(f"edge_index must be [2, edges], and hold node numbers from 0 to {count - 1}")
    check_size(count, index.shape[1] // 2)
    arcs = index.T.long().cpu().numpy() if is_tensor(index) else index.T.astype(np.int64)
    # In a split for link prediction, edge_label belongs to the pairs in edge_label_index.
    labels = None if "edge_label_index" in data else data.get("edge_label")
    edges = marks(len(arcs), data.get("edge_type") if labels is None else labels, data.edge_attr, "edge")
    weights = data.get(keys.weight, weights if keys.weight == Keys().weight else None)
    if weights is not None:
        edges = _weighted(edges, _plain(weights))
    nodes = marks(count, data.get(keys.node_label), data.x, "node")
    _check_keys(keys, nodes, edges, weights)
    return _of_arcs(nodes, arcs, edges)


def _entries(matrix: Any, count: int) -> tuple[Any, Any]:
    """Return the indices [2, edges] and the values of an adjacency matrix's entries."""
    if not is_tensor(matrix):  # a SparseTensor of torch_sparse
        from torch_geometric.utils import to_edge_index

        return to_edge_index(matrix)
    if matrix.shape != (count, count):
        raise GraphError(f"a graph has {count} nodes, but an adjacency matrix of {list(matrix.shape)}")
    entries = matrix.to_sparse_coo().coalesce()
    return entries.indices(), entries.values()


def _from_matrix(matrix: Any, keys: Keys) -> Attributed:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise GraphError(f"an adjacency matrix must be square, but this one is {list(matrix.shape)}")
    check_size(matrix.shape[0])
    if is_tensor(matrix):
        matrix = sparse_array(matrix)
    if matrix.dtype.kind not in "biuf" or not np.isfinite((matrix := matrix.astype(float)).sum()):
        raise GraphError("an adjacency matrix must hold real numbers, and no NaN or infinity")
    check_size(0, int(matrix.nnz if sparse.issparse(matrix) else np.count_nonzero(matrix)) // 2)
    matrix = sparse.csr_array(matrix)
    if matrix.nnz and abs(matrix - matrix.T).max() <= 1e-6 * abs(matrix).max():  # symmetric but for rounding
        matrix = (matrix + matrix.T) / 2
    tails, heads, weights = sparse.find(matrix)
    edges = (
        AttributeTable(len(weights))
        if keys.weight is None
        else _weighted(AttributeTable(len(weights)), weights)
    )
    return _of_arcs(AttributeTable(matrix.shape[0]), np.column_stack([tails, heads]).astype(np.int64), edges)


def _of_arcs(nodes: AttributeTable, arcs: np.ndarray, edges: AttributeTable) -> Attributed:
    """Build a graph, which is undirected if every arc has an equal reverse arc."""
    graph = Attributed(list(range(nodes.count)), nodes, arcs, edges, directed=True)
    return replace(graph, directed=len(graph.one_way()) > 0)


def _weighted(edges: AttributeTable, weights: Any) -> AttributeTable:
    """Attach the weights to the edges, unless they are all 1 or are invalid."""
    try:
        numbers = np.asarray(weights, dtype=np.float64).reshape(edges.count)
        if not (np.abs(numbers) <= _LARGEST_FEATURE).all():
            raise ValueError
    except (TypeError, ValueError, OverflowError, RuntimeError):
        warnings.warn(
            "a graph's weights are not one finite number for each edge, and are ignored", stacklevel=2
        )
        return edges
    return edges if (numbers == 1).all() else replace(edges, weights=numbers)


def _marks(count: int, labels: Any, features: Any, *, what: str) -> AttributeTable:
    if not count:
        return AttributeTable(0)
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
            rows = dense_array(features) if is_tensor(features) else list(map(_plain, features))
            features = np.asarray(rows, dtype=np.float64).reshape(count, -1)
        except (TypeError, ValueError, OverflowError):
            raise GraphError(f"mismatched {what} features: each {what} needs equally many numbers") from None
        if not (sound := np.abs(features) <= _LARGEST_FEATURE).all():
            place = np.argwhere(~sound)[0, 0]
            raise GraphError(
                f"the features of {what} number {place} are missing, NaN or beyond ±{_LARGEST_FEATURE}"
            )
    return AttributeTable(count, labels, features)


def _plain(value: Any) -> Any:
    """Convert tensors and arrays to Python values, which compare and hash by value."""
    return value.tolist() if isinstance(value, np.ndarray | np.generic) or is_tensor(value) else value
