"""Replacements for BLIP's attention layers, with the same weights and results.

The layers of transformers 5 materialise all attention scores, recompute a picture's keys and values for each
question, and ignore the mask of the cross-attention.
"""

from typing import Any

from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention


def _attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int, mask: Tensor | None = None) -> Tensor:
    """Multi-head attention on [batch, length, width]."""
    queries, keys, values = (one.unflatten(2, (heads, -1)).transpose(1, 2) for one in (queries, keys, values))
    return scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2).flatten(2)


class PatchAttention(nn.Module):
    """The self-attention of the vision encoder."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.qkv, self.projection, self.heads = original.qkv, original.projection, original.num_heads

    def forward(self, hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
        queries, keys, values = self.qkv(hidden_states).chunk(3, dim=2)
        return self.projection(_attend(queries, keys, values, self.heads)), None


class CrossAttention(nn.Module):
    """Cross-attention that caches the keys and values of the last tensor that it attended to."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.query, self.key, self.value = original.query, original.key, original.value
        self.heads = original.num_attention_heads
        self._last: tuple[Tensor, Tensor, Tensor] | None = None

    def forward(
        self, hidden_states: Tensor, attention_mask: Tensor | None, encoder_hidden_states: Tensor, **_: Any
    ) -> tuple[Tensor, None]:
        last, source = self._last, encoder_hidden_states
        if last is None or last[0] is not source:
            last = self._last = source, self.key(source), self.value(source)
        return _attend(self.query(hidden_states), last[1], last[2], self.heads, attention_mask), None


def replace_attention(blip: Any) -> None:
    for layer in blip.vision_model.encoder.layers:
        layer.self_attn = PatchAttention(layer.self_attn)
    for layer in *blip.text_encoder.encoder.layer, *blip.text_decoder.bert.encoder.layer:
        layer.crossattention.self = CrossAttention(layer.crossattention.self)
