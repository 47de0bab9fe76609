"""Consensus: a match counts as far as its neighbours match too.

Every model takes the same step, `Links.support`: how well a node's neighbour matches next to each of the
node's candidates. `agreement` multiplies that over the node's links, and `weakest_support` takes the least.
"""

from typing import NamedTuple

import torch
from torch import Tensor

_TINY = 1e-12


class Links(NamedTuple):
    """The source's edges. Its nodes are numbered through the whole batch."""

    subjects: Tensor  # [links]
    references: Tensor  # [links]
    affinities: Tensor  # [links, m, m]: how far each pair of target nodes has an edge like this one

    def support(self, plan: Tensor) -> Tensor:
        """[links, m]: the best match that the link's reference has next to each target node."""
        return (self.affinities * plan[self.references, None]).amax(2)


class Edges(NamedTuple):
    """`Links` of graphs whose edges are all alike. It holds the targets' edges, not all their pairs."""

    subjects: Tensor  # [links]
    references: Tensor  # [links]
    arcs: Tensor  # [n, 2, most]: the edges of each source node's target graph. Padding begins at node m

    def support(self, plan: Tensor) -> Tensor:
        tails, heads = self.arcs.unbind(1)
        room = plan.new_zeros(len(plan), plan.shape[1] + 1)
        return room.scatter_reduce(1, tails, plan.gather(1, heads), "amax")[self.references, :-1]


def agreement(plan: Tensor, links: Links | Edges, floor: float = _TINY) -> Tensor:
    r"""One step's evidence for each pair, [n, m]: :math:`\sum_{(u, v)} \log \max_j A^{uv}_{ij} \Phi_{vj}`.

    Args:
        floor: the least that an edge without a counterpart leaves of a pair's likelihood.
    """
    return torch.zeros_like(plan).index_add(0, links.subjects, links.support(plan).clamp(min=floor).log())


def weakest_support(scores: Tensor, links: Links, floor: float) -> Tensor:
    r"""An upper bound for ``scores`` [n, m] of any sign, where each affinity is 0 or 1:

    .. math:: \min_{(u, v)} \max_{j : A^{uv}_{ij} = 1} S_{vj}

    It is infinite for a node without links.

    Args:
        floor: what a pair of target nodes without the link's edge gives instead of a score.
    """
    support = links.support(scores - floor) + floor
    subjects = links.subjects[:, None].expand_as(support)
    return torch.full_like(scores, torch.inf).scatter_reduce(0, subjects, support, "amin")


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
        refined = scores * agreement(torch.where(single[:, None], refined / best, refined), links).exp()
    return refined
