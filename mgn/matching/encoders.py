"""The `Encoder` protocol, and the graph networks of equations 1 and 2, whose vectors Sinkhorn matches.

Importing PyTorch Geometric takes as long as importing torch. The default model needs only `GIN.embed`, so
the library is imported where it is used.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from programs.errors import InputError

if TYPE_CHECKING:
    from torch_geometric.data import Batch

EncoderFactory = Callable[[int, int], nn.Module]  # (features, width) → a graph network


class NodeVectors(NamedTuple):
    """The node vectors of a batch of graph pairs. Masks are true at real nodes; padding vectors are zero."""

    source: Tensor  # [batch, n, width]
    source_mask: Tensor  # [batch, n]
    target: Tensor  # [batch, m, width]
    target_mask: Tensor  # [batch, m]


class Encoder(Protocol):
    """A callable that maps a batch of graph pairs, in any form that it accepts, to `NodeVectors`."""

    def __call__(self, batch: Any, /) -> NodeVectors: ...


class GraphPairs(NamedTuple):
    """The input of the graph encoders. Source ``i`` is paired with target ``i``, or ``target_of[i]``."""

    source: "Batch"
    target: "Batch"
    target_of: Tensor | None = None  # lets many sources share a target, which is then encoded once

    @property
    def width(self) -> int:
        """The width of the node and edge features."""
        return self.source.x.shape[1]


class SharedNetwork(nn.Module):
    """Equation 1: one network Ψ encodes both graphs."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features

    def embed(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        """[nodes, features], [2, edges] and [edges, features] → [nodes, width]"""
        raise NotImplementedError

    def forward(self, batch: GraphPairs) -> NodeVectors:
        source, source_mask = self._padded(batch.source)
        target, target_mask = self._padded(batch.target)
        if batch.target_of is not None:
            target, target_mask = target.index_select(0, batch.target_of), target_mask[batch.target_of]
        return NodeVectors(source, source_mask, target, target_mask)

    def _padded(self, graphs: "Batch") -> tuple[Tensor, Tensor]:
        from torch_geometric.utils import to_dense_batch

        x, edge_attr = graphs.x, graphs.edge_attr
        if not len(x):  # empty graphs cannot tell the width of their features
            x = edge_attr = x.new_zeros(0, self.features)
        if x.shape[1] != self.features:
            raise InputError(f"mismatched features: the encoder takes {self.features}, and got {x.shape[1]}")
        nodes = self.embed(x, graphs.edge_index, edge_attr)
        largest = max(1, int(graphs.ptr.diff().max()))
        return to_dense_batch(nodes, graphs.batch, max_num_nodes=largest, batch_size=graphs.num_graphs)


class CustomEncoder(SharedNetwork):
    """Wraps a user's graph network, which is called as ``network(x, edge_index, edge_attr=...)``."""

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

    def embed(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        return self.network(x, edge_index, edge_attr=edge_attr)


class _GINLayer(nn.Module):
    """One round of message passing. It has the weights and the results of PyTorch Geometric's GINEConv."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.eps = nn.Parameter(torch.zeros(1))
        self.nn = nn.Sequential(
            nn.Linear(features, 2 * features),
            nn.ReLU(inplace=True),
            nn.Linear(2 * features, features),
            nn.LayerNorm(features),  # batch norm would let one pair's result depend on the others
        )

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        senders, receivers = edge_index
        messages = (x.index_select(0, senders) + edge_attr).relu_()
        received = messages.new_zeros(x.shape).index_add_(0, receivers, messages)
        return self.nn(received + (1 + self.eps) * x)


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
        self.layers = nn.ModuleList(_GINLayer(features) for _ in range(layers))
        self.outputs = nn.ModuleList(nn.Linear(features, width, bias=False) for _ in range(layers + 1))

    def embed(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        states = [x]
        for layer in self.layers:
            states.append(layer(states[-1], edge_index, edge_attr))
        first, *rest = (output(state) for output, state in zip(self.outputs, states, strict=True))
        return sum(rest, first) / len(states)


class GCN(SharedNetwork):
    r"""Kipf and Welling's graph convolution, :math:`H \leftarrow \hat D^{-1/2} \hat A \hat D^{-1/2} H W`.

    It ignores edge features, so it cannot distinguish relations such as left and right.
    """

    def __init__(self, features: int, width: int, layers: int = 2) -> None:
        from torch_geometric.nn import GCNConv

        super().__init__(features)
        self.width = width
        self.layers = nn.ModuleList(GCNConv(*sizes) for sizes in pairwise([*[features] * layers, width]))

    def embed(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers):
            x = layer(x.relu() if depth else x, edge_index)
        return x


def graph_network(kind: str, custom: EncoderFactory | None) -> Callable[[int, int], SharedNetwork] | None:
    """The graph network that a model's config names, or None if ``kind`` is another kind of encoder."""
    if kind == "custom":
        if custom is None:
            raise InputError("the model has an encoder of your own; in Python, give it again as encoder=...")
        return partial(CustomEncoder, custom)
    if custom is not None:
        raise InputError(f"the model's encoder is {kind!r}, so it takes no encoder=")
    return GIN if kind == "gin" else GCN if kind == "gcn" else None
