"""Lossless conversion between `Graph` and networkx."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import msgspec
import networkx as nx

from parsers.graphs.graph import Edge, Graph, Node
from programs.errors import InputError

EDGE_FIELDS = Edge._fields[2:]
GRAPH_FIELDS = tuple(field.name for field in fields(Graph))[2:]


class GraphError(InputError):
    """A graph cannot be converted, because a field is missing or invalid."""


def to_networkx(graph: Graph) -> nx.MultiDiGraph:
    """Convert a `Graph` to networkx, with every field as an attribute.

    Each node is named by its index, and each edge has its index as its key.
    """
    result = nx.MultiDiGraph(**{name: getattr(graph, name) for name in GRAPH_FIELDS})
    result.add_nodes_from((index, node._asdict()) for index, node in enumerate(graph.nodes))
    for key, (source, target, *rest) in enumerate(graph.edges):
        result.add_edge(source, target, key, **dict(zip(EDGE_FIELDS, rest, strict=True)))
    return result


def from_networkx(graph: nx.Graph) -> Graph:
    """Convert a networkx graph, such as one from `to_networkx`, to a `Graph`.

    Nodes need the attributes ``kind``, ``label`` and ``owner``, and edges need ``kind`` and ``label``.
    """
    index = {name: place for place, name in enumerate(graph)}
    nodes = [field_values(Node, held, f"node {name!r}") for name, held in graph.nodes(data=True)]
    keyed = nx.MultiDiGraph(graph) if graph.is_directed() else nx.MultiGraph(graph)
    edges = [
        field_values(Edge, held | {"source": index[u], "target": index[v]}, f"edge {u!r} → {v!r}")
        for u, v, _, held in sorted(
            keyed.edges(keys=True, data=True), key=lambda edge: edge[2] if isinstance(edge[2], int) else 0
        )
    ]
    rest = {name: graph.graph[name] for name in GRAPH_FIELDS if name in graph.graph}
    return checked_graph({"nodes": nodes, "edges": edges, **rest})


def field_values(kind: type[Node] | type[Edge], held: Mapping[str, Any], place: str) -> list[Any]:
    if missing := [name for name in kind._fields if name not in held and name not in kind._field_defaults]:
        raise GraphError(f"{place} has no {' and no '.join(map(repr, missing))}")
    return [held[name] if name in held else kind._field_defaults[name] for name in kind._fields]


def checked_graph(parts: Mapping[str, Any]) -> Graph:
    """Build a `Graph` from plain data, checking the types and turning JSON's lists back into tuples."""
    try:
        return msgspec.convert(parts, Graph)
    except msgspec.ValidationError as error:
        raise GraphError(f"not one of our graphs: {error}") from None
