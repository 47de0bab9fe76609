"""An LSTM that mixed precision leaves alone."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence


class LSTM(nn.LSTM):
    """In float32. Under autocast, cuDNN's would compute in float16 even where bfloat16 was asked for, and
    masks of -1e9 overflow that; and oneDNN's fails on a processor without bfloat16."""

    def forward(self, inputs: Tensor | PackedSequence, state: tuple[Tensor, Tensor] | None = None) -> Any:
        weight = next(self.parameters())
        with torch.autocast(weight.device.type, enabled=False):
            start = state and (state[0].to(weight.dtype), state[1].to(weight.dtype))
            return super().forward(inputs.to(weight.dtype), start)
