import random

import networkx as nx
import numpy as np
import pytest

from mgn.matching.alignment.isomorphism import find_isomorphism
from mgn.matching.alignment.problem import exact_sides
from mgn.matching.conversion import Keys, attributed


def search(first, second):
    graphs = [attributed(graph, Keys()) for graph in (first, second)]
    return find_isomorphism(*exact_sides(*graphs, [np.zeros(len(first), int)] * 2))


@pytest.mark.parametrize("nodes", [6, 8, 10])
def test_agrees_with_networkx_on_regular_graphs(nodes):
    rng, verdicts = random.Random(0), set()
    for _ in range(60):
        first, second = (
            nx.convert_node_labels_to_integers(nx.random_regular_graph(3, nodes, rng)) for _ in "ab"
        )
        image = search(first, second)
        verdicts.add(image is None)
        assert (image is not None) == nx.is_isomorphic(first, second)
        assert image is None or all(second.has_edge(image[u], image[v]) for u, v in first.edges)
    assert verdicts == {True, False}


def test_gives_up_where_the_search_would_never_end(monkeypatch):
    monkeypatch.setattr("mgn.matching.alignment.isomorphism.BUDGET", 50_000)
    triangles = [nx.cycle_graph(3)] * 20
    assert (
        search(nx.disjoint_union_all(triangles), nx.disjoint_union_all([*triangles[2:], nx.cycle_graph(6)]))
        is None
    )
