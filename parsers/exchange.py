"""Our graphs to and from networkx and PyTorch Geometric, without loss."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import msgspec
import networkx as nx

from parsers.graph import OBJECT, Edge, Graph, Node
from programs.errors import InputError
from programs.world import CLEVR, World

if TYPE_CHECKING:
    from torch_geometric.data import Data

_EDGE_FIELDS = Edge._fields[2:]
_GRAPH_FIELDS = tuple(field.name for field in fields(Graph))[2:]


class GraphError(InputError):
    """A graph lacks what is needed of it."""


def to_networkx(graph: Graph) -> nx.MultiDiGraph:
    """Nodes are named by their index, and an edge's key is its index. Every field becomes an attribute."""
    result = nx.MultiDiGraph(**{name: getattr(graph, name) for name in _GRAPH_FIELDS})
    result.add_nodes_from((index, node._asdict()) for index, node in enumerate(graph.nodes))
    for key, (source, target, *rest) in enumerate(graph.edges):
        result.add_edge(source, target, key, **dict(zip(_EDGE_FIELDS, rest, strict=True)))
    return result


def from_networkx(graph: nx.Graph) -> Graph:
    """Nodes need a ``kind``, a ``label`` and an ``owner``, and edges a ``kind`` and a ``label``."""
    index = {name: place for place, name in enumerate(graph)}
    nodes = [_record(Node, held, f"node {name!r}") for name, held in graph.nodes(data=True)]
    keyed = nx.MultiDiGraph(graph) if graph.is_directed() else nx.MultiGraph(graph)
    edges = [
        _record(Edge, held | {"source": index[u], "target": index[v]}, f"edge {u!r} → {v!r}")
        for u, v, _, held in sorted(
            keyed.edges(keys=True, data=True), key=lambda edge: edge[2] if isinstance(edge[2], int) else 0
        )
    ]
    rest = {name: graph.graph[name] for name in _GRAPH_FIELDS if name in graph.graph}
    return _graph({"nodes": nodes, "edges": edges, **rest})


def to_pyg(graph: Graph, world: World = CLEVR) -> "Data":
    """``x`` and ``edge_attr`` are one-hot over the world's labels.

    The nodes' fields are lists under their own names, the edges' under ``edge_…``, and the graph's
    stand under ``graph_…``.
    """
    import torch
    from torch_geometric.data import Data

    def one_hot(items: tuple[Node, ...] | tuple[Edge, ...], labels: list[tuple[str, str]]) -> torch.Tensor:
        for item in items:
            if (item.kind, item.label) not in labels:
                raise GraphError(f"the world has no {item.kind!r} {item.label!r}")
        return torch.eye(len(labels))[[labels.index((item.kind, item.label)) for item in items]]

    values = [(name, value) for name, values in world.attributes.items() for value in values]
    links = [(kind, name) for kind in ("attribute", "matching") for name in world.attributes]
    return Data(
        x=one_hot(graph.nodes, [(OBJECT, OBJECT), *values]),
        edge_index=torch.tensor([edge[:2] for edge in graph.edges], dtype=torch.long)
        .view(-1, 2)
        .T.contiguous(),
        edge_attr=one_hot(graph.edges, [*links, *(("spatial", name) for name in world.relations)]),
        **{name: [getattr(node, name) for node in graph.nodes] for name in Node._fields},
        **{f"edge_{name}": [getattr(edge, name) for edge in graph.edges] for name in _EDGE_FIELDS},
        **{f"graph_{name}": getattr(graph, name) for name in _GRAPH_FIELDS},
    )


def from_pyg(data: "Data") -> Graph:
    """The inverse of `to_pyg`."""
    columns = {name: data[name] for name in Node._fields if name in data}
    nodes = [
        _record(Node, {name: column[index] for name, column in columns.items()}, f"node {index}")
        for index in range(data.num_nodes)
    ]
    columns = {name: data[f"edge_{name}"] for name in _EDGE_FIELDS if f"edge_{name}" in data}
    if data.edge_index is not None:
        columns["source"], columns["target"] = data.edge_index.tolist()
    edges = [
        _record(Edge, {name: column[index] for name, column in columns.items()}, f"edge {index}")
        for index in range(data.num_edges)
    ]
    rest = {name: data[f"graph_{name}"] for name in _GRAPH_FIELDS if f"graph_{name}" in data}
    return _graph({"nodes": nodes, "edges": edges, **rest})


def _record(kind: type[Node] | type[Edge], held: Mapping[str, Any], place: str) -> list[Any]:
    if missing := [name for name in kind._fields if name not in held and name not in kind._field_defaults]:
        raise GraphError(f"{place} has no {' and no '.join(map(repr, missing))}")
    return [held[name] if name in held else kind._field_defaults[name] for name in kind._fields]


def _graph(parts: Mapping[str, Any]) -> Graph:
    """Checks the types, and makes tuples again of what JSON made lists."""
    try:
        return msgspec.convert(parts, Graph)
    except msgspec.ValidationError as error:
        raise GraphError(f"not one of our graphs: {error}") from None
