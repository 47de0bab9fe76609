"""LXMERT's Transformer layers."""

import torch
from torch import Tensor, nn

from mgn.nn.settings import EncoderSettings

_UNSEEN = -1e4  # the score of padding; finite, so that a row of nothing but padding gives no NaN


def padding_bias(mask: Tensor) -> Tensor:
    """Turn a mask [batch, length] into a bias for attention scores, [batch, 1, 1, length]."""
    return torch.where(mask, 0.0, _UNSEEN)[:, None, None]


class _Residual(nn.Module):
    """A residual connection, with layer normalisation after it (as in LXMERT) or before it."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.before = nn.LayerNorm(settings.width) if settings.norm_first else nn.Identity()
        self.after = nn.Identity() if settings.norm_first else nn.LayerNorm(settings.width)
        self.dropout = nn.Dropout(settings.dropout)

    def add(self, tokens: Tensor, change: Tensor) -> Tensor:
        return self.after(tokens + self.dropout(change))


class Attention(_Residual):
    """A residual block of multi-head attention."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__(settings)
        self.heads = settings.heads
        self.query = nn.Linear(settings.width, settings.width)
        self.key_and_value = nn.Linear(settings.width, 2 * settings.width)
        self.output = nn.Linear(settings.width, settings.width)

    def forward(self, tokens: Tensor, context: Tensor, bias: Tensor) -> Tensor:
        """Let ``tokens`` [batch, n, width] attend to ``context`` [batch, m, width].

        ``bias`` [batch, heads, n, m] is added to the attention scores.
        """
        asking = self.before(tokens)
        context = asking if context is tokens else self.before(context)
        query = self.query(asking).unflatten(2, (self.heads, -1)).transpose(1, 2)
        key, value = self.key_and_value(context).unflatten(2, (2, self.heads, -1)).permute(2, 0, 3, 1, 4)
        # On sequences this short, a CPU runs these products faster than torch's fused kernel.
        weights = torch.add(bias, query @ key.mT, alpha=query.shape[3] ** -0.5).softmax(3)
        return self.add(tokens, self.output((weights @ value).transpose(1, 2).flatten(2)))


class FeedForward(_Residual):
    """A residual block with a two-layer feed-forward network."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__(settings)
        self.change = nn.Sequential(
            nn.Linear(settings.width, settings.inner_width),
            nn.GELU(),
            nn.Linear(settings.inner_width, settings.width),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return self.add(tokens, self.change(self.before(tokens)))


class SelfLayer(nn.Module):
    """A Transformer layer: self-attention, then the feed-forward network."""

    def __init__(self, settings: EncoderSettings) -> None:
        super().__init__()
        self.attention = Attention(settings)
        self.feed_forward = FeedForward(settings)

    def forward(self, tokens: Tensor, bias: Tensor, first_only: bool = False) -> Tensor:
        asking, bias = (tokens[:, :1], bias[:, :, :1]) if first_only else (tokens, bias)
        return self.feed_forward(self.attention(asking, tokens, bias))


class Stack(nn.Module):
    """A stack of Transformer layers, used as the encoder or decoder of one modality.

    Args:
        reach: if above 0, each head learns a relative position bias for offsets up to this distance.
    """

    def __init__(self, settings: EncoderSettings, layers: int, reach: int = 0) -> None:
        super().__init__()
        self.layers = nn.ModuleList(SelfLayer(settings) for _ in range(layers))
        self.reach = reach
        if reach:
            # The heads start out looking back and ahead in turn, first near and then further.
            offsets, heads = torch.arange(-reach, reach + 1), torch.arange(settings.heads)[:, None]
            wrong_side = (offsets > 0) == (heads % 2 == 0)
            self.offset_bias = nn.Parameter(-offsets.abs() / (1 + 3 * (heads // 2)) - 4.0 * wrong_side)

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        """Map ``vectors`` [batch, length, width] with ``mask`` [batch, length] to the same shape."""
        vectors, bias = torch.where(mask[..., None], vectors, 0), padding_bias(mask)
        if self.reach:
            places = torch.arange(mask.shape[1], device=mask.device)
            offsets = (places - places[:, None]).clamp(-self.reach, self.reach)
            bias = bias + self.offset_bias[:, offsets + self.reach]
        for layer in self.layers:
            vectors = layer(vectors, bias)
        return vectors
