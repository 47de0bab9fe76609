"""Equations 1 to 5, against values worked out by hand or with dense matrices."""

import math

import pytest
import torch
from torch_geometric.data import Data

import mgn
from mgn.matching.encoders import GCN, GIN, NodeVectors
from mgn.matching.pairs import graph_pairs

WIDTH = 4


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def random_graph(nodes):
    arcs = ((torch.rand(nodes, nodes) < 0.5) & ~torch.eye(nodes, dtype=torch.bool)).nonzero().T
    return Data(torch.randn(nodes, WIDTH), arcs, torch.randn(arcs.shape[1], WIDTH))


def test_the_gin_is_equation_2_on_both_graphs():
    gin, graphs = GIN(WIDTH, 3), (random_graph(4), random_graph(5))
    for layer in gin.layers:
        layer.eps.data.fill_(0.3)
    vectors = gin(graph_pairs(*graphs))
    for graph, found in zip(graphs, (vectors.source, vectors.target), strict=True):
        states = [graph.x]
        for layer in gin.layers:
            summed = 1.3 * states[-1]
            for (sender, receiver), edge in zip(graph.edge_index.T, graph.edge_attr, strict=True):
                summed[receiver] += (states[-1][sender] + edge).relu()
            states.append(layer.nn(summed))
        expected = sum(state @ output.weight.T for state, output in zip(states, gin.outputs, strict=True)) / 3
        torch.testing.assert_close(found[0], expected)


def test_the_gcn_is_kipf_and_wellings():
    gcn, graph = GCN(WIDTH, 3), random_graph(5)
    adjacency = torch.eye(5)
    adjacency[graph.edge_index[1], graph.edge_index[0]] = 1
    root = adjacency.sum(1).rsqrt()
    smooth = root[:, None] * adjacency * root
    first, second = gcn.layers
    hidden = (smooth @ graph.x @ first.lin.weight.T + first.bias).relu()
    expected = smooth @ hidden @ second.lin.weight.T + second.bias
    torch.testing.assert_close(gcn(graph_pairs(graph, graph)).source[0], expected)


def test_correspondence_projection_readout_and_loss_by_hand():
    source, target = torch.eye(2)[None], torch.tensor([[[6.0, 1.0], [3.0, 2.0]]]).log()
    real = torch.ones(1, 2, dtype=torch.bool)
    matching = mgn.Matcher(lambda _: NodeVectors(source, real, target, real), capacity=2)(None)
    # exp(scores) is [[6, 3], [1, 2]], the slot's is 1, and no column reaches its capacity.
    torch.testing.assert_close(matching.plan, torch.tensor([[[0.6, 0.3], [0.25, 0.5]]]))
    torch.testing.assert_close(matching.unmatched, torch.tensor([[0.1, 0.25]]))
    torch.testing.assert_close(matching.projected_source, torch.tensor([[[0.6, 0.25], [0.3, 0.5]]]))
    matched = [0.85 * math.log(6) + 0.8 * math.log(3), 0.8 * math.log(2)]
    torch.testing.assert_close(matching.joint, torch.tensor([[1, 1, *matched]]))
    gold = torch.tensor([[[False, True], [False, False]]])
    assert matching.loss(gold, real).item() == pytest.approx(-(math.log(0.3) + math.log(0.25)) / 2)


def test_a_full_column_sends_the_rest_to_the_slot():
    source, target = torch.full((1, 3, 1), 2.0), torch.full((1, 1, 1), 2.0)
    vectors = NodeVectors(source, source[:, :, 0] > 0, target, target[:, :, 0] > 0)
    matching = mgn.Matcher(lambda _: vectors, iterations=30)(None)
    assert matching.plan.flatten().tolist() == pytest.approx([1 / 3] * 3, abs=1e-4)
    assert matching.unmatched.flatten().tolist() == pytest.approx([2 / 3] * 3, abs=1e-4)


@pytest.mark.parametrize("encoder", [GIN, GCN])
def test_neither_padding_nor_the_order_of_nodes_matters(encoder):
    matcher, source, target = mgn.Matcher(encoder(WIDTH, 6)), random_graph(3), random_graph(5)
    alone = matcher(graph_pairs(source, target))
    padded = matcher(graph_pairs([random_graph(7), source], [random_graph(9), target]))
    torch.testing.assert_close(padded.plan[1, :3, :5], alone.plan[0])
    torch.testing.assert_close(padded.joint[1], alone.joint[0])
    assert padded.plan[1, 3:].sum() == padded.plan[1, :, 5:].sum() == 0

    rows, cols = torch.tensor([2, 0, 1]), torch.tensor([4, 2, 0, 3, 1])
    shuffled = (
        Data(graph.x[order], order.argsort()[graph.edge_index], graph.edge_attr)
        for graph, order in ((source, rows), (target, cols))
    )
    permuted = matcher(graph_pairs(*shuffled))
    torch.testing.assert_close(permuted.plan[0], alone.plan[0][rows][:, cols])
    torch.testing.assert_close(permuted.joint, alone.joint)


def test_sources_that_share_a_target_get_what_copies_would_give():
    matcher, sources, target = mgn.Matcher(GIN(WIDTH, 6)), [random_graph(2), random_graph(4)], random_graph(5)
    copied = graph_pairs(sources, target)
    shared = copied._replace(target=graph_pairs(target, target).target, target_of=torch.tensor([0, 0]))
    torch.testing.assert_close(matcher(shared).joint, matcher(copied).joint)


def test_an_encoder_of_another_width_says_so():
    with pytest.raises(mgn.InputError, match="takes 7, and got 4"):
        mgn.match(random_graph(2), random_graph(2), mgn.Matcher(GIN(7, 3)))
