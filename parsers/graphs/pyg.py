"""Lossless conversion between `Graph` and PyTorch Geometric."""

import torch
from torch_geometric.data import Data

from parsers.graphs.exchange import EDGE_FIELDS, GRAPH_FIELDS, GraphError, checked_graph, field_values
from parsers.graphs.graph import OBJECT, Edge, Graph, Node
from programs.clevr import CLEVR
from programs.world import World


def to_pyg(graph: Graph, world: World = CLEVR) -> Data:
    """Convert a `Graph` to a PyTorch Geometric ``Data`` object.

    ``x`` and ``edge_attr`` are one-hot over the world's labels. The nodes' fields are stored as lists under
    their own names, the edges' fields under ``edge_…``, and the graph's under ``graph_…``.
    """

    def one_hot(items: tuple[Node, ...] | tuple[Edge, ...], labels: list[tuple[str, str]]) -> torch.Tensor:
        columns = {label: column for column, label in enumerate(labels)}
        vectors = torch.zeros(len(items), len(labels))
        try:
            vectors[range(len(items)), [columns[item.kind, item.label] for item in items]] = 1
        except KeyError as error:
            raise GraphError(f"the world has no {' '.join(map(repr, error.args[0]))}") from None
        return vectors

    labels = [(attribute, label) for attribute, known in world.labels.items() for label in known]
    links = [(kind, name) for kind in ("attribute", "matching") for name in world.attributes]
    return Data(
        x=one_hot(graph.nodes, [(OBJECT, OBJECT), *labels]),
        edge_index=torch.tensor([edge[:2] for edge in graph.edges], dtype=torch.long)
        .view(-1, 2)
        .T.contiguous(),
        edge_attr=one_hot(graph.edges, [*links, *(("spatial", name) for name in world.relations)]),
        **{name: [getattr(node, name) for node in graph.nodes] for name in Node._fields},
        **{f"edge_{name}": [getattr(edge, name) for edge in graph.edges] for name in EDGE_FIELDS},
        **{f"graph_{name}": getattr(graph, name) for name in GRAPH_FIELDS},
    )


def from_pyg(data: Data) -> Graph:
    """Convert a ``Data`` object from `to_pyg` back to a `Graph`."""
    columns = {name: data[name] for name in Node._fields if name in data}
    nodes = [
        field_values(Node, {name: column[index] for name, column in columns.items()}, f"node {index}")
        for index in range(data.num_nodes)
    ]
    columns = {name: data[f"edge_{name}"] for name in EDGE_FIELDS if f"edge_{name}" in data}
    if data.edge_index is not None:
        columns["source"], columns["target"] = data.edge_index.tolist()
    edges = [
        field_values(Edge, {name: column[index] for name, column in columns.items()}, f"edge {index}")
        for index in range(data.num_edges)
    ]
    rest = {name: data[f"graph_{name}"] for name in GRAPH_FIELDS if f"graph_{name}" in data}
    return checked_graph({"nodes": nodes, "edges": edges, **rest})
