"""What the generator reads.

An action is a token id, or ``len(catalogue.tokens) + i`` to point at input position ``i``. Pointing
writes the tokens that the position stands for, such as the filters of "the red cube".
"""

from typing import NamedTuple

from torch import Tensor

# What pointing at a position writes: nothing (it cannot be pointed at), functions from a set to a
# set, or a function from an object to a set.
PLAIN, FILTERS, RELATION = range(3)


class Inputs(NamedTuple):
    """A batch of questions, padded with zeros to one length."""

    symbols: Tensor  # [batch, length, 2]: two vocabulary ids, whose embeddings are added
    roles: Tensor  # [batch, length]
    required: Tensor  # [batch, length]: true where a complete program must point
    vectors: Tensor | None = None  # [batch, length, width]: the pretrained vector of each position's words
    joint: Tensor | None = None  # [batch, width]: the matcher's h_st
    nodes: Tensor | None = None  # [batch, length, width]: the matched vector of the node at each position

    @property
    def mask(self) -> Tensor:
        return self.symbols[:, :, 0] > 0

    def select(self, rows: Tensor) -> "Inputs":
        """Select some questions, and trim the padding that they do not need."""
        length = int(self.mask[rows].sum(dim=1).max())
        fields = {name: field[rows] for name, field in self._asdict().items() if field is not None}
        return Inputs(
            **{name: field if name == "joint" else field[:, :length] for name, field in fields.items()}
        )

    def by_length(self, size: int) -> tuple[Tensor, ...]:
        """Split the rows into groups of similar length, since padding costs as much as words do."""
        return self.mask.sum(dim=1).argsort(stable=True).split(size)
