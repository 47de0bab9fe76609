"""Callers' graphs as the tensors that the graph encoders read."""

import zlib
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import torch
from torch_geometric.data import Batch, Data, HeteroData

from mgn.matching.attributed import Attributed, Marks, comparable
from mgn.matching.conversion import AnyGraph, Keys, attributed
from mgn.matching.encoders import GraphPairs
from parsers.graphs.exchange import GraphError

LABEL_WIDTH = 32
LEARNED_PAIRS = 400_000_000  # its plan is dense
UNWEIGHTED = Keys(weight=None)  # encoders read no weights

Graphs: TypeAlias = AnyGraph | Sequence[AnyGraph]


def is_many(graphs: Any) -> bool:
    if isinstance(graphs, np.ndarray | torch.Tensor):
        return graphs.ndim == 3 or graphs.dtype == object
    single = isinstance(graphs, AnyGraph | HeteroData | str) or not isinstance(graphs, Iterable)
    return isinstance(graphs, Batch) or not single


def paired(
    sources: Graphs,
    targets: Graphs,
    keys: Keys = UNWEIGHTED,
    read: Callable[[AnyGraph, Keys], Attributed] = attributed,
) -> list[tuple[Attributed, Attributed]]:
    """Two lists side by side, or one graph with each of a list. A graph that comes again is read once."""
    seen: dict[int, tuple[AnyGraph, Attributed]] = {}  # holding the graph keeps its id from being reused

    def once(graph: AnyGraph) -> Attributed:
        if id(graph) not in seen:
            seen[id(graph)] = graph, read(graph, keys)
        return seen[id(graph)][1]

    def listed(graphs: Any) -> list[Attributed]:
        if isinstance(graphs, Batch):
            graphs = graphs.to_data_list()
        return [once(graph) for graph in (graphs if is_many(graphs) else [graphs])]

    left, right = listed(sources), listed(targets)
    if not is_many(sources):
        left *= len(right)
    elif not is_many(targets):
        right *= len(left)
    if len(left) != len(right):
        raise GraphError(f"there are {len(left)} source graphs, but {len(right)} target graphs")
    return list(zip(left, right, strict=True))


def graph_pairs(sources: Graphs, targets: Graphs, device: torch.device | str = "cpu") -> GraphPairs:
    """A batch for `GIN`, `GCN` or an encoder of your own.

    A node's or an edge's vector is its features, then a fixed code of its label. Zeros bring both to
    one width, the batch's ``width``. Messages flow along the edges.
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


def vectors(marks: Marks) -> np.ndarray:
    """[count, width]: the features, then the label's code. Without either, a 1."""
    parts = [] if marks.features is None else [marks.features]
    if marks.labels is not None:
        parts.append(np.array([_code(label) for label in marks.labels]).reshape(-1, LABEL_WIDTH))
    return np.hstack(parts or [np.ones((marks.count, 1))])


@lru_cache(maxsize=4096, typed=True)
def _code(label: Hashable) -> np.ndarray:
    """A random vector that depends on the label alone, so that labels need no vocabulary."""
    return np.random.default_rng(zlib.crc32(repr(label).encode())).standard_normal(LABEL_WIDTH)
