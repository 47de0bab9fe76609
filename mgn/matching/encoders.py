"""What stands in front of Sinkhorn: the `Encoder` protocol, and the graph networks of equations 1 and 2."""

from itertools import pairwise
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from parsers.features import GraphTensors
from programs.errors import InputError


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

    source: GraphTensors
    target: GraphTensors
    target_of: Tensor | None = None  # lets many sources share a target, which is then encoded once

    @property
    def width(self) -> int:
        """Of the node and edge features."""
        return self.source.x.shape[1]


class _SharedNetwork(nn.Module):
    """Equation 1: one network Ψ encodes both graphs."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.features = features

    def embed(self, graphs: GraphTensors) -> Tensor:
        """[nodes, width]"""
        raise NotImplementedError

    def forward(self, batch: GraphPairs) -> NodeVectors:
        source, source_mask = self._padded(batch.source)
        target, target_mask = self._padded(batch.target)
        if batch.target_of is not None:
            target, target_mask = target.index_select(0, batch.target_of), target_mask[batch.target_of]
        return NodeVectors(source, source_mask, target, target_mask)

    def _padded(self, graphs: GraphTensors) -> tuple[Tensor, Tensor]:
        if not len(graphs.x):  # empty graphs cannot tell the width of their features
            graphs = graphs._replace(x=(none := graphs.x.new_zeros(0, self.features)), edge_attr=none)
        if graphs.x.shape[1] != self.features:
            raise InputError(
                f"mismatched features: the encoder takes {self.features}, and got {graphs.x.shape[1]}"
            )
        sizes = graphs.batch.bincount(minlength=graphs.num_graphs)
        mask = torch.arange(max([1, *sizes.tolist()]), device=sizes.device) < sizes[:, None]
        nodes = self.embed(graphs)
        return nodes.new_zeros(*mask.shape, nodes.shape[1]).index_put((mask,), nodes), mask


# The two layers equal PyG's GINEConv and GCNConv, down to their parameters' names. Importing those
# would take longer than all the rest of answering a question.


class _GINELayer(nn.Module):
    def __init__(self, mlp: nn.Module) -> None:
        super().__init__()
        self.nn = mlp
        self.eps = nn.Parameter(torch.zeros(1))

    def forward(self, x: Tensor, edge_index: Tensor, edge_attr: Tensor) -> Tensor:
        senders, receivers = edge_index
        messages = (x.index_select(0, senders) + edge_attr).relu_()
        return self.nn(_received(messages, receivers, len(x)) + (1 + self.eps) * x)


class _GCNLayer(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.lin = nn.Linear(inputs, outputs, bias=False)
        nn.init.xavier_uniform_(self.lin.weight)

    def forward(self, x: Tensor, edge_index: Tensor) -> Tensor:
        senders, receivers = edge_index[:, edge_index[0] != edge_index[1]]  # Â has one loop at each node
        scale = (receivers.bincount(minlength=len(x)) + 1).rsqrt()[:, None]
        scaled = scale * self.lin(x)
        return scale * (_received(scaled.index_select(0, senders), receivers, len(x)) + scaled) + self.bias


def _received(messages: Tensor, receivers: Tensor, nodes: int) -> Tensor:
    """The sum of each node's ``messages`` [edges, width]: [nodes, width]."""
    sums = messages.new_zeros(nodes, messages.shape[1])
    return sums.scatter_add_(0, receivers[:, None].expand_as(messages), messages)


class GIN(_SharedNetwork):
    r"""A graph isomorphism network with edge features (equation 2):

    .. math:: h_v \leftarrow \mathrm{MLP}\big((1 + \epsilon) h_v + \sum_u \mathrm{ReLU}(h_u + e_{uv})\big)

    Args:
        features: the width of node and edge features, and of the hidden layers.
        width: the width of the result, which is a linear map of all layers' outputs.
    """

    def __init__(self, features: int, width: int, layers: int = 2) -> None:
        super().__init__(features)
        # Layer norm, since batch norm would let one pair's result depend on the others in training.
        self.layers = nn.ModuleList(
            _GINELayer(
                nn.Sequential(
                    nn.Linear(features, 2 * features),
                    nn.ReLU(),
                    nn.Linear(2 * features, features),
                    nn.LayerNorm(features),
                )
            )
            for _ in range(layers)
        )
        self.outputs = nn.ModuleList(nn.Linear(features, width, bias=False) for _ in range(layers + 1))

    def embed(self, graphs: GraphTensors) -> Tensor:
        states = [graphs.x]
        for layer in self.layers:
            states.append(layer(states[-1], graphs.edge_index, graphs.edge_attr))
        first, *rest = (output(state) for output, state in zip(self.outputs, states, strict=True))
        return sum(rest, first) / len(states)


class GCN(_SharedNetwork):
    r"""Kipf and Welling's graph convolution, :math:`H \leftarrow \hat D^{-1/2} \hat A \hat D^{-1/2} H W`.

    It has no use for edge features: to it, left and right are one relation.
    """

    def __init__(self, features: int, width: int, layers: int = 2) -> None:
        super().__init__(features)
        self.layers = nn.ModuleList(_GCNLayer(*sizes) for sizes in pairwise([*[features] * layers, width]))

    def embed(self, graphs: GraphTensors) -> Tensor:
        state = graphs.x
        for depth, layer in enumerate(self.layers):
            state = layer(state.relu() if depth else state, graphs.edge_index)
        return state
