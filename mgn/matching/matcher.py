"""The graph matcher: correspondence, projection and readout (equations 3 to 5)."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from mgn.io.model_folder import find_model, read_model, write_model
from mgn.io.output import PathLike
from mgn.matching.consensus import Edges, agreement
from mgn.matching.encoders import Encoder, GraphPairs, NodeVectors
from mgn.matching.saving import KIND, MatcherConfig, network_of
from mgn.matching.transport import sinkhorn
from programs.errors import InputError

_FLOOR = 0.01  # above zero, since real graphs have missing edges


@dataclass(frozen=True)
class Matching:
    """A batch of soft correspondences between n source nodes and m target nodes."""

    vectors: NodeVectors
    plan: Tensor  # Φ, [batch, n, m]
    unmatched: Tensor  # [batch, n]: with its row of the plan, sums to 1

    @property
    def nodes(self) -> Tensor:
        """Each source vector with its matched vector, [h_s, Φ h_t] (equation 5b): [batch, n, 2 × width]."""
        return torch.cat([self.vectors.source, self.plan @ self.vectors.target], dim=2)

    @property
    def projected_source(self) -> Tensor:
        """The source vectors projected onto the target's nodes, Φᵀ h_s (equation 5a): [batch, m, width]."""
        return self.plan.mT @ self.vectors.source

    @property
    def joint(self) -> Tensor:
        """The readout of `nodes` by summation (equation 3): [batch, 2 × width]."""
        return self.nodes.sum(dim=1)

    def loss(self, gold: Tensor, labelled: Tensor) -> Tensor:
        """The negative log-likelihood of section 4.2.1, as a mean over the labelled source nodes.

        Args:
            gold: [batch, n, m], true at a node's right matches. A node with none should stay unmatched.
            labelled: [batch, n], true at the nodes that count.
        """
        likelihood = torch.where(gold.any(dim=2), (self.plan * gold).sum(dim=2), self.unmatched)
        return -((likelihood + 1e-12).log() * labelled).sum() / labelled.sum().clamp(min=1)


class Matcher(nn.Module):
    r"""A learnable graph matcher: Φ = sinkhorn(H_s H_tᵀ), where ``encoder`` gives H_s and H_t.

    Args:
        capacity: how many source nodes may share one target node.
        iterations: Sinkhorn's sweeps. All are run, so that no pair's result depends on its batch.
            With none, each row is a plain softmax.
        consensus_rounds: how often Φ is refined along the edges, so that neighbours match neighbours.
            The batch must then be that of `graph_pairs`.
    """

    def __init__(
        self, encoder: Encoder, capacity: float = 1.0, iterations: int = 10, consensus_rounds: int = 0
    ) -> None:
        super().__init__()
        if consensus_rounds < 0:
            raise InputError("consensus_rounds cannot be negative")
        self.encoder = encoder
        self.capacity = capacity
        self.iterations = iterations
        self.unmatched_score = nn.Parameter(torch.zeros(()))
        self.consensus_rounds = consensus_rounds
        if consensus_rounds:
            self.consensus_weights = nn.Parameter(torch.full((consensus_rounds,), 0.5))

    def forward(self, batch: Any) -> Matching:
        vectors = self.encoder(batch)
        scores = vectors.source @ vectors.target.mT
        matching = self.correspond(vectors, scores)
        if self.consensus_rounds:
            outgoing, incoming = _edges(batch, *scores.shape[1:])
            for weight in self.consensus_weights:
                plan = matching.plan.flatten(0, 1)
                evidence = agreement(plan, outgoing, _FLOOR) + agreement(plan, incoming, _FLOOR)
                # A node's best partner loses nothing, so that consensus alone leaves no node unmatched.
                evidence = (evidence - evidence.amax(1, keepdim=True)).view_as(scores)
                matching = self.correspond(vectors, scores + weight * evidence)
        return matching

    def correspond(self, vectors: NodeVectors, scores: Tensor) -> Matching:
        """Equation 4 on ``scores`` [batch, n, m], for callers who refine H_s H_tᵀ first."""
        transport = sinkhorn(
            scores,
            vectors.source_mask,
            vectors.target_mask,
            max_iter=self.iterations,
            tol=0.0,
            unmatched=self.unmatched_score,
            capacity=self.capacity,
        )
        return Matching(vectors, transport.plan, transport.unmatched)

    def save(self, folder: PathLike) -> None:
        """Write the folder that `load` opens."""
        capacity = None if self.capacity == math.inf else self.capacity
        config = MatcherConfig(capacity, self.iterations, self.consensus_rounds, network_of(self.encoder))
        write_model(folder, KIND, config, self)

    @classmethod
    def load(cls, folder: PathLike, encoder: Encoder | None = None) -> "Matcher":
        """Load a saved matcher. Code is not saved, so pass a new ``encoder`` if you used a custom one."""

        def build(config: MatcherConfig) -> Matcher:
            capacity = math.inf if config.capacity is None else config.capacity
            network = config.encoder() if encoder is None else encoder
            return cls(network, capacity, config.iterations, config.consensus_rounds)

        remedy = (
            "save the matcher again" if encoder is None else "give an encoder like the one that was saved"
        )
        return read_model(find_model(folder), KIND, MatcherConfig, build, remedy).eval()


def _edges(batch: Any, n: int, m: int) -> tuple[Edges, Edges]:
    """Return the outgoing and the incoming edges of graphs that are padded to n and m nodes."""
    from torch_geometric.utils import to_dense_batch

    if not isinstance(batch, GraphPairs):
        raise InputError("consensus needs the graphs' edges; give the matcher a batch from graph_pairs")
    source, target = batch.source, batch.target
    places = (
        source.batch * n
        + torch.arange(len(source.batch), device=source.ptr.device)
        - source.ptr[source.batch]
    )
    tails, heads = places[source.edge_index]
    owners = target.batch[target.edge_index[0]]
    arcs, real = to_dense_batch(
        (target.edge_index - target.ptr[owners]).T, owners, batch_size=target.num_graphs
    )

    def padded(ends: Tensor) -> Tensor:
        own = torch.stack([torch.where(real, ends[:, :, 0], m), ends[:, :, 1]], dim=1)
        return (own if batch.target_of is None else own[batch.target_of]).repeat_interleave(n, dim=0)

    return Edges(tails, heads, padded(arcs)), Edges(heads, tails, padded(arcs.flip(2)))
