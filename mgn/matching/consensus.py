"""Consensus: a match counts as far as its neighbours match too."""

from typing import NamedTuple

import torch
from torch import Tensor

_TINY = 1e-12


class Links(NamedTuple):
    """The source's edges. Its nodes are numbered through the whole batch."""

    subjects: Tensor  # [links]
    references: Tensor  # [links]
    affinities: Tensor  # [links, m, m]: how far each pair of target nodes has an edge like this one


def consensus(scores: Tensor, links: Links, single: Tensor, rounds: int) -> Tensor:
    r"""Refine the probabilities ``scores`` [n, m] that a source node means each target node:

    .. math:: \Phi_{ui} \leftarrow S_{ui} \prod_{(u, v)} \max_j A^{uv}_{ij} \Phi_{vj}

    On a tree this settles after as many rounds as the tree is deep.

    Args:
        single: [n], true for a node that is known to have a match. Its best candidate counts as certain.
    """
    refined = scores
    for _ in range(rounds if len(links.subjects) else 0):
        best = refined.amax(1, keepdim=True).clamp(min=_TINY)
        references = torch.where(single[:, None], refined / best, refined)[links.references]
        support = (links.affinities * references[:, None]).amax(2).clamp(min=_TINY)  # [links, m]
        refined = scores * torch.zeros_like(scores).index_add(0, links.subjects, support.log()).exp()
    return refined
