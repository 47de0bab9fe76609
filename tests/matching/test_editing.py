import random

import networkx as nx
import numpy as np
import pytest

import mgn
from tests.matching.samples import random_graph, shuffled, thinned


def edited(source, target, path):
    """The source after the path's edits, under the target's names."""
    graph = source.copy()
    for edit in path.edits:
        if edit.operation == "delete":
            assert edit.part == "edge" or not graph.degree(edit.source)
            graph.remove_edge(*edit.source) if edit.part == "edge" else graph.remove_node(edit.source)
    graph = nx.relabel_nodes(graph, path.assignment)
    for edit in path.edits:
        if edit.operation != "delete" and edit.part == "node":
            graph.add_node(edit.target, **target.nodes[edit.target])
        elif edit.operation != "delete":
            graph.add_edge(*edit.target, **target.edges[edit.target])
    return graph


@pytest.mark.parametrize("directed", [False, True])
def test_the_distance_is_networkxs_and_the_path_leads_there(directed):
    rng = random.Random(0)
    for _ in range(25):
        source, other = (random_graph(rng, rng.randrange(6), 0.4, 2, directed) for _ in range(2))
        target = shuffled(other)
        path = mgn.edit_path(source, target)
        assert path.distance == nx.graph_edit_distance(source, target, dict.__eq__, dict.__eq__)
        assert nx.utils.graphs_equal(edited(source, target, path), target)


def test_a_few_edits_of_a_large_graph():
    source = random_graph(random.Random(0), 150, 0.04, 3)
    target = thinned(source, 5 / len(source.edges))
    target.nodes[7]["label"] = "new"
    assert mgn.edit_distance(source, shuffled(target)) == 6


def test_loops_and_parallel_edges():
    assert mgn.edit_distance(nx.MultiGraph([(0, 1), (0, 1), (1, 1)]), nx.MultiGraph([(5, 5), (5, 6)])) == 1


@pytest.mark.parametrize(
    "graph", [nx.path_graph(16), nx.random_regular_graph(4, 10, 0), nx.random_regular_graph(4, 16, 0)]
)
def test_a_shuffled_copy_is_no_edit_away(graph):
    assert {mgn.edit_distance(graph, shuffled(graph, seed)) for seed in range(5)} == {0}


def test_a_symmetric_matrix_keeps_both_arcs_beside_a_directed_one():
    assert mgn.edit_distance(np.array([[0, 1], [1, 0]]), np.array([[0, 1], [0, 0]])) == 1


def test_lists_give_what_their_pairs_give_alone():
    rng = random.Random(0)
    sizes = [0, 1, 4, 7, 10] * 8 + [40]
    sources, targets = (
        [random_graph(rng, nodes, 0.3, 2, rng.random() < 0.3) for nodes in rng.sample(sizes, len(sizes))]
        for _ in range(2)
    )
    paths = list(map(mgn.edit_path, sources, targets))
    assert mgn.edit_path(sources, targets) == paths
    assert mgn.edit_distance(sources, targets) == [path.distance for path in paths]
    assert mgn.edit_distance(sources[3], sources[2:5])[1] == 0 and mgn.edit_distance([], []) == []
