from copy import deepcopy

import networkx as nx
import pytest
import torch
from torch import nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GAT, GINEConv

from mgn import InputError, graph_pairs
from mgn.matching.encoders import GCN, GIN, CustomEncoder, GraphPairs


def custom(features, width):
    return CustomEncoder(lambda features, width: GAT(features, width, 2, edge_dim=features), features, width)


@pytest.fixture
def graphs():
    """Four graphs, of which two are empty, with loops, doubled edges and a lone node."""
    torch.manual_seed(0)
    return [
        Data(torch.randn(nodes, 6), torch.randint(max(linked, 1), (2, edges)), torch.randn(edges, 6))
        for nodes, linked, edges in [(5, 4, 20), (0, 0, 0), (3, 3, 9), (0, 0, 0)]
    ]


@pytest.mark.parametrize("kind", [GIN, GCN, custom])
def test_a_graph_has_the_same_vectors_in_a_batch_as_alone(graphs, kind):
    encoder, batch = kind(6, 5), Batch.from_data_list(graphs)
    found = encoder(GraphPairs(batch, batch))
    assert found.source_mask.sum(1).tolist() == [5, 0, 3, 0]
    assert not found.source[~found.source_mask].any()
    for row in (0, 2):
        alone = encoder.embed(graphs[row].x, graphs[row].edge_index, graphs[row].edge_attr)
        torch.testing.assert_close(found.source[row, : len(alone)], alone)


def test_the_gin_computes_equation_2(graphs):
    gin, graph = GIN(6, 5, layers=1), graphs[0]
    layer = gin.layers[0]
    nn.init.constant_(layer.eps, 0.3)
    sums = 1.3 * graph.x
    for (sender, receiver), edge in zip(graph.edge_index.T, graph.edge_attr, strict=True):
        sums[receiver] += (graph.x[sender] + edge).relu()
    expected = (gin.outputs[0](graph.x) + gin.outputs[1](layer.nn(sums))) / 2
    torch.testing.assert_close(gin.embed(graph.x, graph.edge_index, graph.edge_attr), expected)


def test_a_layer_of_the_gin_has_the_weights_and_results_of_pygs(graphs):
    layer, graph = GIN(6, 5).layers[0], graphs[0]
    nn.init.constant_(layer.eps, 0.3)
    theirs = GINEConv(deepcopy(layer.nn), train_eps=True)
    theirs.load_state_dict(layer.state_dict())
    inputs = graph.x, graph.edge_index, graph.edge_attr
    torch.testing.assert_close(layer(*inputs), theirs(*inputs))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (GAT(6, 5, 2), "a function of"),
        ("gat", "a function of"),
        (lambda features, width: GAT(features, width + 1, 2), r"\[nodes, 5\]"),
    ],
)
def test_a_wrong_encoder_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        CustomEncoder(make, 6, 5)


def test_graph_pairs_gives_whole_batches():
    pairs = graph_pairs([nx.path_graph(3), nx.star_graph(4)], [nx.path_graph(2), nx.empty_graph(1)])
    source = pairs.source
    assert (source.num_nodes, source.num_edges, len(source.edge_attr), source.num_graphs) == (8, 12, 12, 2)
    assert source.batch.tolist() == [0] * 3 + [1] * 5 and pairs.target.ptr.tolist() == [0, 2, 3]
    assert [graph.num_nodes for graph in source.to_data_list()] == [3, 5]
