"""A networkx graph as JSON: its ``type``, its ``nodes`` and its ``edges``, each with its ``attrs``."""

from collections.abc import Iterable
from typing import Any, Literal

import msgspec
import networkx as nx

from mgn.io.decoding import decode_json, open_text
from mgn.io.encoding import json_line, open_output, refuse_table
from mgn.io.output import PathLike
from parsers.graphs.exchange import GraphError

NodeName = str | int | tuple[str | int, ...]  # networkx names a grid's nodes by tuples


class _Node(msgspec.Struct):
    id: NodeName
    attrs: dict[str, Any] = {}


class _Edge(msgspec.Struct):
    source: NodeName
    target: NodeName
    key: str | int | None = None
    attrs: dict[str, Any] = {}


class _Graph(msgspec.Struct):
    type: Literal["Graph", "DiGraph", "MultiGraph", "MultiDiGraph"]
    nodes: list[_Node]
    edges: list[_Edge]
    attrs: dict[str, Any] = {}


def graph_to_json(graph: nx.Graph) -> dict[str, Any]:
    kind = f"{'Multi' * graph.is_multigraph()}{'Di' * graph.is_directed()}Graph"
    edges = graph.edges(keys=True, data=True) if graph.is_multigraph() else graph.edges(data=True)
    record = {
        "type": kind,
        "nodes": [{"id": name, "attrs": held} for name, held in graph.nodes(data=True)],
        "edges": [
            {**dict(zip(("source", "target", "key"), ends, strict=False)), "attrs": held}
            for *ends, held in edges
        ],
    }
    return msgspec.json.decode(json_line(record | ({"attrs": graph.graph} if graph.graph else {})))


def graph_from_json(record: object) -> nx.Graph:
    try:
        decoded = msgspec.convert(record, _Graph)
    except msgspec.ValidationError as error:
        raise GraphError(f"not a graph: {error}") from None
    graph = getattr(nx, decoded.type)()
    graph.graph.update(decoded.attrs)
    for node in decoded.nodes:
        if node.id in graph:
            raise GraphError(f"two nodes have the id {node.id!r}")
        graph.add_nodes_from([(node.id, node.attrs)])
    for number, edge in enumerate(decoded.edges):
        for end in (edge.source, edge.target):
            if end not in graph:
                raise GraphError(f"edge {number} ends at {end!r}, which is not a node")
        key = (edge.key,) if graph.is_multigraph() else ()
        graph.add_edges_from([(edge.source, edge.target, *key, edge.attrs)])
    if graph.number_of_edges() != len(decoded.edges):
        raise GraphError("an edge is listed twice; parallel edges need a MultiGraph, and keys that differ")
    return graph


def read_graph(path: PathLike) -> nx.Graph:
    """Read a networkx graph from the JSON that `write_graph` writes."""
    with open_text(path) as text:
        return graph_from_json(decode_json(text.read()))


def write_graph(path: PathLike, graph: nx.Graph, inputs: Iterable[PathLike | None] = ()) -> None:
    """Write a networkx graph as JSON. ``inputs`` are files that must not be overwritten."""
    refuse_table(path)
    with open_output(path, inputs) as file:
        file.write(json_line(graph_to_json(graph)))
