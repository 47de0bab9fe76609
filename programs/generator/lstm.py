"""An LSTM that stays in float32 under mixed precision."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


class LSTM(nn.LSTM):
    """An `nn.LSTM` that ignores autocast.

    Under autocast, cuDNN's LSTM computes in float16 even if bfloat16 was requested, and masks of -1e9
    overflow that. oneDNN's LSTM fails on a processor without bfloat16.
    """

    def forward(self, inputs: Tensor | PackedSequence, state: tuple[Tensor, Tensor] | None = None) -> Any:
        weight = next(self.parameters())
        with torch.autocast(weight.device.type, enabled=False):
            start = state and (state[0].to(weight.dtype), state[1].to(weight.dtype))
            return super().forward(inputs.to(weight.dtype), start)
