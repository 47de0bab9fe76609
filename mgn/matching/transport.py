"""Sinkhorn normalisation (equation 4): batched, masked and differentiable."""

from dataclasses import dataclass

import torch
from torch import Tensor

_NEVER = -1e9  # finite, so that padding gives no NaN gradients


@dataclass(frozen=True)
class Transport:
    plan: Tensor  # [batch, n, m]
    unmatched: Tensor  # [batch, n]: the mass that each row keeps for itself


def sinkhorn(
    scores: Tensor,
    row_mask: Tensor,
    col_mask: Tensor,
    temperature: float = 1.0,
    max_iter: int = 20,
    tol: float = 1e-4,
    *,
    unmatched: Tensor,
    capacity: float = 1.0,
) -> Transport:
    """Rows, with their unmatched slot, sum to 1, and columns to at most ``capacity``."""
    valid = row_mask[:, :, None] & col_mask[:, None, :]
    logits = (scores / temperature).masked_fill(~valid, _NEVER)
    slot = (unmatched / temperature).expand_as(row_mask)
    column = torch.zeros_like(logits[:, :1])
    for _ in range(max_iter):
        row = -torch.logaddexp((logits + column).logsumexp(2), slot)
        column = (torch.tensor(capacity).log() - (logits + row[..., None]).logsumexp(1, keepdim=True)).clamp(
            max=0
        )
    row = -torch.logaddexp((logits + column).logsumexp(2), slot)
    return Transport((logits + column + row[..., None]).exp(), (slot + row).exp() * row_mask)
