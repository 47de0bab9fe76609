"""What stands in front of Sinkhorn: the `Encoder` protocol, and the graph networks of equations 1 and 2."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn
from torch_geometric.data import Batch
from torch_geometric.nn import GCNConv, GINEConv
from torch_geometric.utils import to_dense_batch

from programs.errors import InputError

EncoderFactory = Callable[[int, int], nn.Module]  # (features, width) → a graph network


class NodeVectors(NamedTuple):
    """The masks are true at real nodes, and the vectors are zero at padding."""

    source: Tensor  # [batch, n, width]
    source_mask: Tensor  # [batch, n]
    target: Tensor  # [batch, m, width]
    target_mask: Tensor  # [batch, m]


class Encoder(Protocol):
    """A batch of pairs in, in whatever form the encoder reads; a vector for each node out."""

    def __call__(self, batch: Any, /) -> NodeVectors: ...


class GraphPairs(NamedTuple):
    """What the graph encoders read. Source ``i`` is paired with target ``i``, or ``target_of[i]``."""

    source: Batch
    target: Batch
    target_of: Tensor | None = None  # lets many sources share a target, which is then encoded once

    @property
    def width(self) -> int:
        """Of the node and edge features."""
        return self.source.x.shape[1]


class SharedNetwork(nn.Module):
    """Equation 1: one network Ψ encodes both graphs."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features

    def embed(self, graphs: Batch) -> Tensor:
        """[nodes, width]"""
        raise NotImplementedError

    def forward(self, batch: GraphPairs) -> NodeVectors:
        source, source_mask = self._padded(batch.source)
        target, target_mask = self._padded(batch.target)
        if batch.target_of is not None:
            target, target_mask = target.index_select(0, batch.target_of), target_mask[batch.target_of]
        return NodeVectors(source, source_mask, target, target_mask)

    def _padded(self, graphs: Batch) -> tuple[Tensor, Tensor]:
        if not len(graphs.x):  # empty graphs cannot tell the width of their features
            none = graphs.x.new_zeros(0, self.features)
            graphs = Batch(
                x=none, edge_index=graphs.edge_index, edge_attr=none, batch=graphs.batch, ptr=graphs.ptr
            )
        if graphs.x.shape[1] != self.features:
            raise InputError(
                f"mismatched features: the encoder takes {self.features}, and got {graphs.x.shape[1]}"
            )
        largest = max(1, int(graphs.ptr.diff().max()))
        return to_dense_batch(
            self.embed(graphs), graphs.batch, max_num_nodes=largest, batch_size=graphs.num_graphs
        )


class CustomEncoder(SharedNetwork):
    """A caller's graph network in the GIN's place, called as ``network(x, edge_index, edge_attr=...)``."""

    def __init__(self, make: EncoderFactory, features: int, width: int) -> None:
        super().__init__(features)
        network = make(features, width) if callable(make) and not isinstance(make, nn.Module) else None
        if not isinstance(network, nn.Module):
            raise InputError("encoder must be a function of (features, width) that returns a torch module")
        self.network = network
        # A trial call also gives lazy layers their weights, before any are loaded or optimised.
        x, edge_index = torch.zeros(2, features), torch.tensor([[0, 1], [1, 0]])
        with torch.no_grad():
            nodes = self.network.eval()(x, edge_index, edge_attr=x)
        self.network.train()
        if getattr(nodes, "shape", None) != (2, width):
            raise InputError(f"the encoder must give one tensor [nodes, {width}], a vector for each node")

    def embed(self, graphs: Batch) -> Tensor:
        return self.network(graphs.x, graphs.edge_index, edge_attr=graphs.edge_attr)


def _gine_layer(features: int) -> GINEConv:
    # GINEConv draws the weights anew. The fork keeps this first draw from shifting what a seed gives.
    with torch.random.fork_rng(devices=[]):
        mlp = nn.Sequential(
            nn.Linear(features, 2 * features),
            nn.ReLU(),
            nn.Linear(2 * features, features),
            nn.LayerNorm(features),  # batch norm would let one pair's result depend on the others
        )
    return GINEConv(mlp, train_eps=True)


class GIN(SharedNetwork):
    r"""A graph isomorphism network with edge features (equation 2):

    .. math:: h_v \leftarrow \mathrm{MLP}\big((1 + \epsilon) h_v + \sum_u \mathrm{ReLU}(h_u + e_{uv})\big)

    Args:
        features: the width of node and edge features, and of the hidden layers.
        width: the width of the result, which is a linear map of all layers' outputs.
    """

    def __init__(self, features: int, width: int, layers: int = 2) -> None:
        super().__init__(features)
        self.width = width
        self.layers = nn.ModuleList(_gine_layer(features) for _ in range(layers))
        self.outputs = nn.ModuleList(nn.Linear(features, width, bias=False) for _ in range(layers + 1))

    def embed(self, graphs: Batch) -> Tensor:
        states = [graphs.x]
        for layer in self.layers:
            states.append(layer(states[-1], graphs.edge_index, graphs.edge_attr))
        first, *rest = (output(state) for output, state in zip(self.outputs, states, strict=True))
        return sum(rest, first) / len(states)


class GCN(SharedNetwork):
    r"""Kipf and Welling's graph convolution, :math:`H \leftarrow \hat D^{-1/2} \hat A \hat D^{-1/2} H W`.

    It has no use for edge features: to it, left and right are one relation.
    """

    def __init__(self, features: int, width: int, layers: int = 2) -> None:
        super().__init__(features)
        self.width = width
        self.layers = nn.ModuleList(GCNConv(*sizes) for sizes in pairwise([*[features] * layers, width]))

    def embed(self, graphs: Batch) -> Tensor:
        state = graphs.x
        for depth, layer in enumerate(self.layers):
            state = layer(state.relu() if depth else state, graphs.edge_index)
        return state
