"""Pairing the sources and targets of a call, each of which is one graph or a list of graphs."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np

from mgn.matching.attributed import Attributed
from mgn.matching.conversion import AnyGraph, Keys, attributed
from mgn.matching.torch_inputs import is_batch, is_hetero_data, is_tensor
from parsers.graphs.exchange import GraphError

UNWEIGHTED = Keys(weight=None)  # encoders read no weights

Graphs: TypeAlias = AnyGraph | Sequence[AnyGraph]


def is_many(graphs: Any) -> bool:
    if isinstance(graphs, np.ndarray) or is_tensor(graphs):
        return graphs.ndim == 3 or graphs.dtype == object
    if is_batch(graphs):
        return True
    return isinstance(graphs, Iterable) and not (isinstance(graphs, AnyGraph | str) or is_hetero_data(graphs))


def paired(
    sources: Graphs,
    targets: Graphs,
    keys: Keys = UNWEIGHTED,
    read: Callable[[AnyGraph, Keys], Attributed] = attributed,
) -> list[tuple[Attributed, Attributed]]:
    """Pair two lists in order, or one graph with each graph of a list. A repeated graph is converted once."""
    seen: dict[int, tuple[AnyGraph, Attributed]] = {}  # holding the graph keeps its id from being reused

    def once(graph: AnyGraph) -> Attributed:
        if id(graph) not in seen:
            seen[id(graph)] = graph, read(graph, keys)
        return seen[id(graph)][1]

    def listed(graphs: Any) -> list[Attributed]:
        if is_batch(graphs):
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
