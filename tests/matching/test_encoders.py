import pytest
import torch
from torch import nn
from torch_geometric.nn import GCNConv, GINEConv
from torch_geometric.utils import to_dense_batch

from mgn.matching.encoders import GCN, GIN, GraphPairs
from parsers.features import GraphTensors


@pytest.fixture
def graphs():
    """Four graphs, of which two are empty, with loops, doubled edges and a lone node."""
    torch.manual_seed(0)
    edges = torch.cat([torch.randint(4, (2, 20)), torch.randint(5, 8, (2, 9))], dim=1)
    return GraphTensors(torch.randn(8, 6), edges, torch.randn(29, 6), torch.tensor([0] * 5 + [2] * 3), 4)


@pytest.mark.parametrize("kind", [GIN, GCN])
def test_pygs_layers_take_our_weights_and_give_our_vectors_and_gradients(graphs, kind):
    ours, theirs = kind(6, 5), kind(6, 5)
    for parameter in ours.parameters():
        nn.init.normal_(parameter)
    theirs.layers = nn.ModuleList(
        GINEConv(layer.nn, train_eps=True) if kind is GIN else GCNConv(*layer.lin.weight.shape[::-1])
        for layer in theirs.layers
    )
    theirs.load_state_dict(ours.state_dict())

    found = ours(GraphPairs(graphs, graphs))
    expected, mask = to_dense_batch(theirs.embed(graphs), graphs.batch, batch_size=4)
    assert torch.equal(found.source_mask, mask)
    torch.testing.assert_close(found.source, expected)
    found.source.sin().sum().backward()
    expected.sin().sum().backward()
    gradients = ({name: p.grad for name, p in model.named_parameters()} for model in (ours, theirs))
    torch.testing.assert_close(*gradients, rtol=1e-4, atol=1e-4)
