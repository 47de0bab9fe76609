"""Converting pairs of graphs to the tensors that the graph encoders read."""

from collections.abc import Sequence

import numpy as np
import torch
from torch_geometric.data import Batch, Data

from mgn.matching.attributed import Attributed, comparable
from mgn.matching.encoders import GraphPairs
from mgn.matching.lists import Graphs, paired
from mgn.matching.vectors import vectors
from parsers.graphs.exchange import GraphError

LEARNED_PAIRS = 400_000_000  # the most node pairs, since a learned matcher's plan is dense


def graph_pairs(sources: Graphs, targets: Graphs, device: torch.device | str = "cpu") -> GraphPairs:
    """Batch pairs of graphs for `GIN`, `GCN` or an encoder of your own.

    A node's or an edge's vector is its features followed by a fixed code of its label. Both are padded with
    zeros to the batch's ``width``. Messages flow in the direction of the edges.
    """
    return as_tensors(paired(sources, targets), device)


def as_tensors(
    pairs: Sequence[tuple[Attributed, Attributed]], device: torch.device | str = "cpu"
) -> GraphPairs:
    if not pairs:
        raise GraphError("there are no graphs")
    n, m = (max(graph.nodes.count for graph in side) for side in zip(*pairs, strict=True))
    if n * m > LEARNED_PAIRS:
        raise GraphError(
            f"a learned matcher takes up to {LEARNED_PAIRS:,} pairs of nodes, and {n:,} × {m:,} are more; "
            "match without it"
        )
    graphs = comparable([graph for pair in pairs for graph in pair])
    nodes, edges = [vectors(graph.nodes) for graph in graphs], [vectors(graph.edges) for graph in graphs]
    width = max(nodes[0].shape[1], edges[0].shape[1])

    def widened(part: np.ndarray) -> torch.Tensor:
        return torch.nn.functional.pad(torch.as_tensor(part, dtype=torch.float32), (0, width - part.shape[1]))

    def side(first: int) -> Batch:
        parts = zip(graphs[first::2], nodes[first::2], edges[first::2], strict=True)
        listed = [Data(widened(x), torch.as_tensor(graph.arcs).long().T, widened(e)) for graph, x, e in parts]
        return Batch.from_data_list(listed).to(device)

    return GraphPairs(side(0), side(1))
