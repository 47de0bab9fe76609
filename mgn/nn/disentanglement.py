"""DEAL's concept disentanglement loss (equations 2 to 7).

Each ‖·‖² is divided by the width, so that one α suits every size of model. Targets pass no gradient, because
otherwise the cheapest way to lower the loss would be to make all tokens alike.
"""

import torch
from torch import Tensor, nn

from mgn.nn.tokens import TokenEncoder, Tokens


class Disentanglement(nn.Module):
    """The disentanglement loss L_dis of one modality, for any encoder of token sequences.

    Args:
        decoder: maps features back to embeddings. It is called as the encoder is, with vectors and a mask.
        variational: the width of the features. If given, they are treated as the posterior means of a VAE.
    """

    def __init__(self, decoder: TokenEncoder, variational: int | None = None) -> None:
        super().__init__()
        self.decoder = decoder
        self.log_variance = nn.Linear(variational, variational) if variational else None

    def forward(self, encoder: TokenEncoder, embeddings: Tokens, features: Tensor) -> Tensor:
        """Return L_re + L_int. ``features`` [batch, length, width] is ``embeddings`` after ``encoder``."""
        encoded = Tokens(features, embeddings.mask)
        return self.reconstruction(embeddings, features) + self.intervention(encoder, encoded)

    def intervention(self, encoder: TokenEncoder, features: Tokens) -> Tensor:
        """Estimate L_int (equations 6 and 7) on one kept position of each non-empty sample."""
        drift = self.drift(encoder, features, draw_kept(features.mask), draw_donors(features))
        filled = features.mask.any(1)
        return (drift * filled).sum() / filled.sum().clamp(min=1)

    def reconstruction(self, embeddings: Tokens, features: Tensor, noise: Tensor | None = None) -> Tensor:
        """Return L_re over the real tokens: equation 2, or equation 3 with standard normal ``noise``."""
        mask, divergence = embeddings.mask, features.new_zeros(())
        features = Tokens(features, mask).cleared()
        if self.log_variance is not None:
            log_variance = self.log_variance(features)
            divergence = (features.square() + log_variance.exp() - 1 - log_variance).mean(2) / 2
            noise = torch.randn_like(features) if noise is None else noise
            features = features + noise * (log_variance / 2).exp()
        error = (self.decoder(features, mask) - embeddings.cleared().detach()).square().mean(2)
        return torch.where(mask, error + divergence, 0).sum() / mask.sum().clamp(min=1)

    def drift(self, encoder: TokenEncoder, features: Tokens, kept: Tensor, donors: Tensor) -> Tensor:
        """Measure how far the feature at ``kept`` [batch] moves under an intervention, [batch].

        All other features are replaced by ``donors`` [batch, length, width], and the sequence is decoded and
        encoded again (equations 4 to 7, and ω).
        """
        rows, mask = torch.arange(len(kept), device=kept.device), features.mask
        is_kept = torch.arange(mask.shape[1], device=kept.device) == kept[:, None]
        vectors = features.cleared()
        again = encoder(self.decoder(torch.where(is_kept[..., None], vectors, donors), mask), mask)
        return (again[rows, kept] - vectors[rows, kept].detach()).square().mean(1)


def draw_kept(mask: Tensor) -> Tensor:
    """Draw one position of each sample that is not padding, [batch]."""
    return (torch.rand(mask.shape, device=mask.device) + mask).argmax(1)


def draw_donors(features: Tokens) -> Tensor:
    """Draw ε of equation 4, [batch, length, width]: for each position, a feature of another sample.

    A sample that is alone in its batch draws from itself.
    """
    batch, length = features.mask.shape
    owners = torch.arange(batch, device=features.mask.device)
    foreign = owners.repeat_interleave(length) != owners[:, None]  # [batch, batch × length]
    chances = features.mask.flatten() * (foreign + 1e-12) + 1e-24
    return features.cleared().flatten(0, 1)[torch.multinomial(chances, length, replacement=True)].detach()
