"""Concept-level embeddings (section IV-A) and the encoders f_q, f_v and f_c (equations 1 and 8)."""

import torch
from torch import Tensor, nn

from mgn.nn.layers import Attention, SelfLayer, Stack, padding_bias
from mgn.nn.settings import EncoderSettings
from mgn.nn.tokens import Tokens


class WordEmbedding(nn.Module):
    """The question embedding S_q: a global token, followed by each word's embedding from ``words``."""

    def __init__(self, settings: EncoderSettings, words: nn.Module, longest: int) -> None:
        super().__init__()
        self.words = words
        self.whole = nn.Parameter(torch.randn(settings.width))
        self.places = nn.Parameter(0.1 * torch.randn(1 + longest, settings.width))
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, words: Tensor, added: Tensor | float = 0.0) -> Tokens:
        """Embed ``words`` [batch, length] (0 is padding) as 1 + length tokens, adding ``added`` to each."""
        vectors = torch.cat([self.whole.expand(len(words), 1, -1), self.words(words) + added], 1)
        mask = nn.functional.pad(words > 0, (1, 0), value=True)
        return Tokens(self.norm(vectors + self.places[: vectors.shape[1]]), mask)


class RegionEmbedding(nn.Module):
    """The visual embedding S_v: an MLP maps each region to several concepts, and its position is added."""

    def __init__(self, settings: EncoderSettings, features: int, positions: int) -> None:
        super().__init__()
        self.concepts, self.given = settings.concepts, settings.given_concepts
        self.features = nn.Sequential(
            nn.Linear(features, settings.width),
            nn.LayerNorm(settings.width),
            nn.GELU(),
            nn.Linear(settings.width, settings.concepts * settings.width),
        )
        self.positions = nn.Linear(positions, settings.width)
        self.norm = nn.LayerNorm(settings.width)

    def forward(self, features: Tensor, positions: Tensor, mask: Tensor) -> Tokens:
        """Embed the regions as regions × concepts tokens, with each region's concepts adjacent.

        The inputs are [batch, regions, features], [batch, regions, positions] and [batch, regions].
        """
        concepts = self.features(features).unflatten(2, (self.concepts, -1))
        if self.given:
            parts = torch.arange(features.shape[2], device=mask.device) * self.concepts // features.shape[2]
            alone = [self.features(features * (parts == slot)) for slot in range(self.concepts)]
            concepts = torch.stack([one.chunk(self.concepts, 2)[slot] for slot, one in enumerate(alone)], 2)
        # At full strength the position drowns the features, and learning starts much later.
        vectors = self.norm(concepts + self.positions(positions)[:, :, None] / 4)
        return Tokens(vectors.flatten(1, 2), mask.repeat_interleave(self.concepts, 1))


class CrossEncoder(nn.Module):
    """The cross-modal encoder f_c. Each layer has one shared cross-attention, then self-attention.

    With ``fixed_words``, the global token joins the regions, and only those tokens are updated.
    """

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        layers = range(settings.cross_layers)
        self.fixed_words = settings.fixed_words
        self.joined = settings.concepts if settings.join_concepts else 1
        self.join = nn.Linear(self.joined * settings.width, settings.width) if self.joined > 1 else None
        # Something to attend to when no region fits. Attention only averages, so counting needs it too.
        self.nothing = nn.Parameter(torch.randn(settings.width))
        self.across = nn.ModuleList(Attention(settings) for _ in layers)
        self.language = nn.ModuleList(SelfLayer(settings) for _ in layers if not self.fixed_words)
        self.vision = nn.ModuleList(SelfLayer(settings) for _ in layers)

    def forward(self, vision: Tokens, language: Tokens, direction_bias: Tensor | None = None) -> Tensor:
        """Return the fused global feature o, [batch, width].

        Args:
            direction_bias: [batch, heads, n, n], added to the scores with which the n visual tokens (or
                joined regions) attend to one another.
        """
        return self._fuse(vision, language, False, direction_bias)[1].vectors[:, 0]

    def tokens(
        self,
        vision: Tokens,
        language: Tokens,
        direction_bias: Tensor | None = None,
        edge_bias: Tensor | None = None,
    ) -> tuple[Tokens, Tokens]:
        """Return all fused tokens. A region has one if concepts are joined, and else one per concept.

        Args:
            edge_bias: [layers, batch, heads, n, n]: like ``direction_bias``, but each layer has its own.
        """
        return self._fuse(vision, language, True, direction_bias, edge_bias)

    def _fuse(
        self,
        vision: Tokens,
        language: Tokens,
        whole: bool,
        direction_bias: Tensor | None,
        edge_bias: Tensor | None = None,
    ) -> tuple[Tokens, Tokens]:
        seen, mask, said = vision.cleared(), vision.mask, language.cleared()
        if self.join is not None:
            seen = self.join(seen.unflatten(1, (-1, self.joined)).flatten(2))
            mask = mask.unflatten(1, (-1, self.joined)).any(2)
        seen = torch.cat([self.nothing.expand(len(seen), 1, -1), seen], 1)
        if self.fixed_words:
            seen = torch.cat([said[:, :1], seen], 1)
        ahead = seen.shape[1] - mask.shape[1]  # the tokens before the first region
        seen_bias = own_bias = padding_bias(nn.functional.pad(mask, (ahead, 0), value=True))
        said_bias = padding_bias(language.mask)
        if direction_bias is not None:
            own_bias = seen_bias + nn.functional.pad(direction_bias, (ahead, 0, ahead, 0))
        edge_biases = () if edge_bias is None else edge_bias.unbind()

        for layer, (across, see) in enumerate(zip(self.across, self.vision, strict=True)):
            # In the last layer, o depends only on the global token's output.
            last = not whole and across is self.across[-1]
            bias = own_bias
            if edge_biases:
                bias = own_bias + nn.functional.pad(edge_biases[layer], (ahead, 0, ahead, 0))
            if self.fixed_words:
                seen = see(across(seen, said, said_bias), bias, first_only=last)
                continue
            heard = across(said, seen, seen_bias)
            if not last:
                seen = see(across(seen, said, said_bias), bias)
            said = self.language[layer](heard, said_bias, first_only=last)
        if self.fixed_words:
            said = torch.cat([seen[:, :1], said[:, 1:]], 1)
        return Tokens(seen[:, ahead:], mask), Tokens(said, language.mask)


class Encoders(nn.Module):
    """DEAL's language, vision and cross-modal encoders, which follow LXMERT."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.language = Stack(settings, settings.language_layers, settings.reach)
        self.vision = Stack(settings, settings.vision_layers)
        self.cross = CrossEncoder(settings)

    def hidden_matrices(self) -> list[nn.Parameter]:
        """Return the weight matrices that the Muon optimiser may update."""
        return [
            weight
            for name, weight in self.named_parameters()
            if name.endswith(".weight") and weight.ndim == 2
        ]

    def forward(self, vision: Tokens, language: Tokens) -> tuple[Tokens, Tokens]:
        """Encode S_v and S_q as Z_v and Z_q (equation 1)."""
        return Tokens(self.vision(*vision), vision.mask), Tokens(self.language(*language), language.mask)
