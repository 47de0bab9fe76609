"""The graph matcher: correspondence, projection and readout (equations 3 to 5)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from mgn.matching.encoders import Encoder, NodeVectors
from mgn.matching.transport import sinkhorn


@dataclass(frozen=True)
class Matching:
    """A batch of soft correspondences between n source nodes and m target nodes."""

    vectors: NodeVectors
    plan: Tensor  # Φ, [batch, n, m]
    unmatched: Tensor  # [batch, n]: with its row of the plan, sums to 1

    @property
    def nodes(self) -> Tensor:
        """Each source node beside what it matched, [h_s, Φ h_t] (equation 5b): [batch, n, 2 × width]."""
        return torch.cat([self.vectors.source, self.plan @ self.vectors.target], dim=2)

    @property
    def projected_source(self) -> Tensor:
        """The source seen from the target's nodes, Φᵀ h_s (equation 5a): [batch, m, width]."""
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
    r"""Φ = sinkhorn(H_s H_tᵀ), where the caller's encoder gives H_s and H_t.

    Args:
        capacity: how many source nodes may share one target node.
        iterations: Sinkhorn's sweeps. All are run, so that no pair's result depends on its batch.
            With none, each row is a plain softmax.
    """

    def __init__(self, encoder: Encoder, capacity: float = 1.0, iterations: int = 10) -> None:
        super().__init__()
        self.encoder = encoder
        self.capacity = capacity
        self.iterations = iterations
        self.unmatched_score = nn.Parameter(torch.zeros(()))

    def forward(self, batch: Any) -> Matching:
        vectors = self.encoder(batch)
        return self.correspond(vectors, vectors.source @ vectors.target.mT)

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
