"""The loss that disentangles concepts: equations 2 to 7.

Each ‖·‖² is divided by the width, so that one α serves every size of model. Targets pass no gradient:
else the cheapest way to lower the loss would be to make all tokens alike.
"""

import torch
from torch import Tensor, nn

from mgn.nn.tokens import TokenEncoder, Tokens


class Disentanglement(nn.Module):
    """L_dis of one modality, for any encoder of token sequences.

    Args:
        decoder: maps features back to embeddings. It is called as the encoder is, with vectors and a mask.
        variational: the features' width, to reconstruct as a VAE whose posterior means they are.
    """

    def __init__(self, decoder: TokenEncoder, variational: int | None = None) -> None:
        super().__init__()
        self.decoder = decoder
        self.log_variance = nn.Linear(variational, variational) if variational else None

    def forward(self, encoder: TokenEncoder, embeddings: Tokens, features: Tensor) -> Tensor:
        """L_re + L_int. ``features`` [batch, length, width] is what ``encoder`` made of ``embeddings``."""
        encoded = Tokens(features, embeddings.mask)
        return self.reconstruction(embeddings, features) + self.intervention(encoder, encoded)

    def intervention(self, encoder: TokenEncoder, features: Tokens) -> Tensor:
        """Equations 6 and 7, estimated on one kept position of each sample that has any."""
        drift = self.drift(encoder, features, draw_kept(features.mask), draw_donors(features))
        filled = features.mask.any(1)
        return (drift * filled).sum() / filled.sum().clamp(min=1)

    def reconstruction(self, embeddings: Tokens, features: Tensor, noise: Tensor | None = None) -> Tensor:
        """Equation 2, or 3 with the standard normal ``noise``: a mean over the real tokens."""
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
        """How far the feature at ``kept`` [batch] moves when all others are replaced by ``donors``
        [batch, length, width], decoded and encoded again (equations 4 to 7, and ω): [batch]."""
        rows, mask = torch.arange(len(kept), device=kept.device), features.mask
        is_kept = torch.arange(mask.shape[1], device=kept.device) == kept[:, None]
        vectors = features.cleared()
        again = encoder(self.decoder(torch.where(is_kept[..., None], vectors, donors), mask), mask)
        return (again[rows, kept] - vectors[rows, kept].detach()).square().mean(1)


def draw_kept(mask: Tensor) -> Tensor:
    """One real position of each sample: [batch]."""
    return (torch.rand(mask.shape, device=mask.device) + mask).argmax(1)


def draw_donors(features: Tokens) -> Tensor:
    """ε of equation 4: for each position, a real feature of another sample. [batch, length, width]

    A sample that is alone in its batch draws from itself.
    """
    batch, length = features.mask.shape
    owners = torch.arange(batch, device=features.mask.device)
    foreign = owners.repeat_interleave(length) != owners[:, None]  # [batch, batch × length]
    chances = features.mask.flatten() * (foreign + 1e-12) + 1e-24
    return features.cleared().flatten(0, 1)[torch.multinomial(chances, length, replacement=True)].detach()
