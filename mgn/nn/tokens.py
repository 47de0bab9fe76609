"""Padded sequences of vectors."""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Tokens(NamedTuple):
    """What stands in the padding never matters."""

    vectors: Tensor  # [batch, length, width]
    mask: Tensor  # [batch, length], true at real tokens

    def take(self, rows: Tensor | slice) -> Self:
        return type(self)(self.vectors[rows], self.mask[rows])

    def cleared(self) -> Tensor:
        """The vectors, with zeros for padding."""
        return torch.where(self.mask[..., None], self.vectors, 0)


# Tokens in, and as many vectors [batch, length, width] out.
TokenEncoder = Callable[[Tensor, Tensor], Tensor]
