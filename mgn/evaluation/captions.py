"""Score a model that judges whether captions are true."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from mgn.evaluation.accuracy import Accuracy
from mgn.synthesis.captions import Caption

_BATCH = 512


def log_odds(network: nn.Module, captions: Sequence[Caption], views: Sequence[Any]) -> Tensor:
    """Return the log-odds that each caption is true. ``views`` holds the scenes in the network's format."""
    return network([caption.text for caption in captions], [views[caption.scene] for caption in captions])


@torch.no_grad()
def margins(network: nn.Module, captions: Sequence[Caption], views: Sequence[Any]) -> Tensor:
    """Return the log-odds of the correct verdict on each caption."""
    batches = (captions[start : start + _BATCH] for start in range(0, len(captions), _BATCH))
    logits = torch.cat([torch.zeros(0), *(log_odds(network, batch, views).cpu() for batch in batches)])
    return torch.where(
        torch.tensor([caption.truth for caption in captions], dtype=torch.bool), logits, -logits
    )


def accuracy_by_relations(captions: Sequence[Caption], right: Sequence[bool]) -> dict[str, Accuracy]:
    groups = {"all": Accuracy()}
    for relations, hit in sorted(zip((len(c.referents) - 1 for c in captions), right, strict=True)):
        for name in ("all", f"{relations} relation{'s' * (relations != 1)}"):
            groups[name] = groups.get(name, Accuracy()) + Accuracy(hit, 1)
    return groups
