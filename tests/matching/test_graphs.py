import math
import random

import networkx as nx
import pytest
import torch
from torch_geometric.data import Batch, Data

import mgn
from mgn.matching.encoders import GIN
from mgn.matching.pairs import graph_pairs
from mgn.synthesis.planted import planted_pair
from mgn.training.matching import fit_matcher
from parsers.graphs.scene_graph import scene_graph
from parsers.text.parser import TextParser
from tests.executor.samples import ROW
from tests.matching.samples import shuffled


def labelled(labels, edges=(), kind=nx.Graph):
    graph = kind()
    graph.add_nodes_from((name, {"label": label}) for name, label in labels.items())
    graph.add_edges_from(edges)
    return graph


def as_data(graph):
    arcs = torch.tensor(list(graph.to_directed().edges)).T
    return Data(torch.eye(4)[[label for _, label in graph.nodes(data="label")]], arcs)


@pytest.mark.parametrize(
    ("nodes", "disturbance", "least"),
    [(10, {}, 1), (200, {}, 0.99), (80, {"noise": 0.1}, 0.95), (80, {"extra": 0.2}, 0.95)],
)
def test_a_planted_permutation_comes_back(nodes, disturbance, least):
    source, target, truth = planted_pair(random.Random(7), nodes, **disturbance)
    result = mgn.match(source, target)
    assert len(result.assignment.items() & truth.items()) >= least * nodes
    assert len(result.unmatched_target) == len(target) - nodes


def test_pyg_graphs_one_or_many():
    pairs = [planted_pair(random.Random(seed), 15) for seed in range(2)]
    sources, targets = ([as_data(pair[side]) for pair in pairs] for side in (0, 1))
    assert mgn.match(sources[0], targets[0]).assignment == pairs[0].truth
    results = mgn.match(Batch.from_data_list(sources), targets)
    assert [result.assignment for result in results] == [pair.truth for pair in pairs]
    assert mgn.match(sources[1], targets)[1].assignment == pairs[1].truth
    assert mgn.match([], []) == []


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(12),
        nx.path_graph(30),
        nx.grid_2d_graph(4, 4),
        nx.petersen_graph(),
        nx.balanced_tree(2, 3),
        nx.disjoint_union_all([nx.cycle_graph(3), nx.cycle_graph(3), nx.path_graph(4)]),
        nx.disjoint_union_all(map(nx.cycle_graph, (3, 4, 5, 6))),
        nx.frucht_graph(),
        nx.random_regular_graph(4, 60, seed=0),
    ],
    ids=["cycle", "path", "grid", "petersen", "tree", "pieces", "cycles", "frucht", "regular"],
)
def test_symmetric_graphs_get_an_isomorphism(graph):
    copy = shuffled(graph)
    image = mgn.match(graph, copy).assignment
    assert all(copy.has_edge(image[u], image[v]) for u, v in graph.edges)


@pytest.mark.parametrize(
    "graph",
    [
        nx.DiGraph([(0, 1), (1, 2)]),
        nx.Graph([(0, 1), (1, 2), (2, 2)]),
        nx.MultiGraph([(0, 1), (1, 2), (1, 2)]),
        nx.Graph([(0, 1, {"label": "a"}), (1, 2, {"label": "b"})]),
        nx.Graph([(0, 1, {"edge_attr": [0.0, 1.0]}), (1, 2, {"edge_attr": [0.5, 0.2]})]),
    ],
    ids=["direction", "loop", "parallel edges", "edge labels", "edge features"],
)
def test_what_tells_the_ends_of_a_path_apart(graph):
    for seed in range(3):
        result = mgn.match(graph, shuffled(graph, seed))
        assert result.assignment == {node: ("copy", node) for node in graph}
        assert result.plan.amax(1).min() > 0.8


def test_noisy_features_on_nodes_and_edges():
    torch.manual_seed(0)
    x, order = torch.randn(40, 8), torch.randperm(40)
    arcs, weights = torch.randint(40, (2, 90)), torch.randn(90, 3)
    target = Data(x[order] + 0.3 * torch.randn(40, 8), order.argsort()[arcs], weights + 0.05)
    assert mgn.match(Data(x, arcs, weights), target).assignment == dict(enumerate(order.argsort().tolist()))


def test_unmatched_nodes_on_either_side():
    source = labelled({"a": "x", "b": "x", "c": "y", "d": "only here"}, ["bc"])
    target = labelled({1: "y", 2: "x", 3: "only there"}, [(1, 2)])
    result = mgn.match(source, target)
    assert result.assignment == {"b": 2, "c": 1}
    assert (result.unmatched_source, result.unmatched_target) == (["a", "d"], [3])
    assert result.plan.sum(0).tolist() == pytest.approx([1, 1, 0])


def test_empty_graphs_and_single_nodes():
    one = labelled({"a": "x"})
    assert mgn.match(one, one).plan.tolist() == [[1]]
    for matcher, width in ((None, 100), (mgn.Matcher(GIN(32, 5)), 10)):
        for empty in (nx.Graph(), Data()):
            assert mgn.match(one, empty, matcher).unmatched_source == ["a"]
            assert mgn.match(empty, one, matcher).joint.tolist() == [0] * width
            assert mgn.match(empty, empty, matcher).joint.tolist() == [0] * width


def test_the_joint_vector_ignores_names_and_order_but_not_labels():
    source, target, _ = planted_pair(random.Random(0), 12)
    joint = mgn.match(source, target).joint
    torch.testing.assert_close(mgn.match(shuffled(source), shuffled(target)).joint, joint, atol=1e-4, rtol=0)
    target.nodes[0]["label"] = "new"
    assert not torch.allclose(mgn.match(source, target).joint, joint, atol=0.01)


def test_our_own_graphs():
    text, scene = TextParser().parse("the red cube right of the cylinder"), scene_graph(ROW)
    image = mgn.match(text, scene).assignment
    assert [scene.nodes[image[index]].owner for index in range(len(text.nodes))] == [4, 4, 4, 2, 2]


def test_a_matcher_is_fitted_to_labels_that_differ():
    rng = random.Random(0)
    words = [rng.sample("abcde", 3) for _ in range(40)]
    sources = [labelled({word: word for word in row}) for row in words]
    targets = [labelled({word: word.upper() for word in sorted(row) if word != "e"}) for row in words]
    truths = [{word: word for word in row if word != "e"} for row in words]
    torch.manual_seed(0)
    matcher = mgn.Matcher(GIN(graph_pairs(sources, targets).width, 16))
    fit_matcher(
        matcher, sources[:32], targets[:32], truths[:32], steps=50, learning_rate=0.01, progress=False
    )
    assert [result.assignment for result in mgn.match(sources[32:], targets[32:], matcher)] == truths[32:]
    with pytest.raises(mgn.InputError, match="assignment 0 names 'z'"):
        fit_matcher(matcher, sources[:1], targets[:1], [{"z": "a"}])


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        (Data(torch.ones(2, 3)), Data(torch.ones(2, 4)), "3 features, but another has 4 features"),
        (labelled({0: "a"}), Data(torch.ones(2, 4)), "has labels, but another has 4 features"),
        (Data(torch.tensor([[0], [math.nan]])), Data(torch.ones(1, 1)), "node number 1 .* NaN"),
        (nx.Graph([(0, 1, {"edge_attr": [1, 2]}), (1, 2)]), nx.Graph(), "mismatched edge features"),
        (Data(torch.ones(2, 1), torch.tensor([[0], [2]])), Data(), "from 0 to 1"),
        (labelled({0: ["a"]}), nx.Graph(), "not hashable"),
        (labelled({0: ([1],)}), nx.Graph(), "not hashable"),
        (nx.Graph([(0, 1, {"edge_attr": [1e300]})]), nx.Graph(), "edge number 0 .* beyond"),
        ([nx.Graph()], [nx.Graph()] * 2, "1 source graphs, but 2"),
        ("a red cube", nx.Graph(), "but got str"),
    ],
)
def test_bad_input_names_its_cause(source, target, cause):
    with pytest.raises(mgn.InputError, match=cause):
        mgn.match(source, target)
