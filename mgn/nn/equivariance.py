"""DEAL's equivariance loss, which makes the output follow a change of concepts (equations 9 to 15)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from mgn.nn.tokens import Tokens
from programs.errors import InputError

# Maps token vectors and their mask to one vector for each sample, [batch, width].
Fusion = Callable[[Tensor, Tensor], Tensor]


def gradient_weights(scores: Tensor, features: Tensor) -> Tensor:
    """Return each token's importance λ (equation 13), [batch, length]. No gradient passes through it.

    ``scores`` [batch] must have been computed from ``features`` [batch, length, width].
    """
    return torch.autograd.grad(scores.sum(), features, retain_graph=True)[0].mean(2)


def transformed(first: Tokens, second: Tokens, replaced: Tensor) -> Tokens:
    """Mix two sequences (equation 10): take ``second``, padding too, where ``replaced`` [batch, length]."""
    return Tokens(
        torch.where(replaced[..., None], second.cleared(), first.cleared()),
        torch.where(replaced, second.mask, first.mask),
    )


@torch.no_grad()
def replaced_share(first: Tokens, second: Tokens, weights: Tensor, replaced: Tensor) -> Tensor:
    """Return δ of equation 14, [batch], from the balanced ``weights`` λ̄ and the mask ``replaced``.

    Both are [batch, length]. Absolute weights are used, which keeps δ within [0, 1]. If every weighted
    difference is zero, the features count equally.
    """
    real = first.mask | second.mask
    distances = (first.cleared() - second.cleared()).float().square().sum(2)
    parts = torch.where(real, weights.abs() * distances, 0)
    parts = torch.where(parts.sum(1, keepdim=True) > 0, parts, real.to(parts.dtype))
    return (parts * replaced).sum(1) / parts.sum(1).clamp(min=torch.finfo(parts.dtype).tiny)


class Equivariance(nn.Module):
    """The equivariance loss L_equi, for any network that fuses a token sequence into one vector.

    Args:
        rounds: η. Each round replaces a further ⌊tokens / η⌋ features.
        one_round: estimate the mean over the rounds from a random one for each sample, which is cheaper.
    """

    def __init__(self, rounds: int = 4, one_round: bool = False) -> None:
        super().__init__()
        if rounds < 1:
            raise InputError(f"the compositional transformation needs at least one round, not {rounds}")
        self.rounds, self.one_round = rounds, one_round

    def forward(self, fuse: Fusion, features: Tokens, outputs: Tensor, weights: Tensor) -> Tensor:
        """Return the loss of equation 15, as a mean over samples and rounds.

        Args:
            outputs: [batch, width], the result of ``fuse`` on ``features``.
            weights: [batch, length], from `gradient_weights`.
        """
        return self.phi(fuse, features, outputs, weights).mean()

    def phi(self, fuse: Fusion, features: Tokens, outputs: Tensor, weights: Tensor) -> Tensor:
        """Return the `deviations` [rounds, batch] of random mixtures of samples."""
        # Each sample is mixed with its neighbour in the batch, so the caller should shuffle its batches.
        partners = torch.arange(len(outputs), device=outputs.device).roll(1)
        replaced = self.draw_replaced(features.mask | features.mask[partners])
        if self.one_round:
            drawn = torch.randint_like(partners, self.rounds)
            replaced = replaced.take_along_dim(drawn[None, :, None], 0)
        return deviations(fuse, features, outputs, weights, partners, replaced)

    def draw_replaced(self, real: Tensor) -> Tensor:
        """Draw growing subsets of the ``real`` [batch, length] positions, [rounds, batch, length]."""
        ranks = (torch.rand(real.shape, device=real.device) + ~real).argsort(1).argsort(1)
        rounds = torch.arange(1, self.rounds + 1, device=real.device)[:, None, None]
        return ranks < rounds * (real.sum(1, keepdim=True) // self.rounds)


def deviations(
    fuse: Fusion, features: Tokens, outputs: Tensor, weights: Tensor, partners: Tensor, replaced: Tensor
) -> Tensor:
    """Return φ, [rounds, batch]: the mean squared distance of each mixture's output from (1 − δ) o + δ õ.

    Equation 12 as printed swaps o and õ, and so asks for the partner's output when nothing was replaced.

    Args:
        partners: [batch], the index of the sample that each one is mixed with.
        replaced: [rounds, batch, length].
    """
    rounds = len(replaced)
    own, other = torch.arange(len(partners), device=partners.device).repeat(rounds), partners.repeat(rounds)
    first, second, replaced = features.take(own), features.take(other), replaced.flatten(0, 1)
    share = replaced_share(first, second, (weights[own] + weights[other]) / 2, replaced)[:, None]
    target = ((1 - share) * outputs[own] + share * outputs[other]).detach()
    return (fuse(*transformed(first, second, replaced)) - target).square().mean(1).view(rounds, -1)
