"""Padded sequences of vectors."""

from collections.abc import Callable
from typing import NamedTuple, Self

import torch
from torch import Tensor


class Tokens(NamedTuple):
    """A batch of padded vector sequences with its mask. The values at padded positions are ignored."""

    vectors: Tensor  # [batch, length, width]
    mask: Tensor  # [batch, length], true at real tokens

    def take(self, rows: Tensor | slice) -> Self:
        return type(self)(self.vectors[rows], self.mask[rows])

    def cleared(self) -> Tensor:
        """Return the vectors with zeros at padded positions."""
        return torch.where(self.mask[..., None], self.vectors, 0)


# Maps token vectors and their mask to as many vectors, [batch, length, width].
TokenEncoder = Callable[[Tensor, Tensor], Tensor]
