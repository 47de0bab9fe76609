"""Word meanings that tuning has learned from answers, such as that "lighter" means "barge".

Each is an offset to the log-odds of one pair of words, so learning one leaves all other words as they were.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from mgn.reasoners.mgn.settings import OffsetTable

_UNLIKELY = -5.0  # a listed pair's offset counts from at least these log-odds, so any pair can be learned
_NOISE = 1.5
# A tuned model's offsets for a meaning that many answers support, that few support, and that they refute.
SURE, DOUBTFUL, NEVER = 12.0, 10.0, -20.0


class WordOffsets(nn.Module):
    """Offsets to the log-odds of the word pairs in ``table``, which are learned if ``trainable``.

    Args:
        key: maps the forms of a text's word, such as its singular and its plural, to one key.
    """

    offsets: Tensor  # [1 + said words, 1 + seen words]. The first row and column are for all other words
    is_listed: Tensor  # the same shape as `offsets`

    def __init__(self, table: OffsetTable, key: Callable[[str], str], trainable: bool = False) -> None:
        super().__init__()
        self.key, self._said = key, list(table)
        self._rows = {key(word): row for row, word in enumerate(table, 1)}
        seen = dict.fromkeys(word for own in table.values() for word in own)
        self._columns = {word: column for column, word in enumerate(seen, 1)}
        self._doubtful = {key(word) for word, own in table.items() if any(0 < x < SURE for x in own.values())}
        offsets = torch.zeros(1 + len(table), 1 + len(seen))
        is_listed = torch.zeros_like(offsets, dtype=torch.bool)
        for row, own in enumerate(table.values(), 1):
            cells = row, [self._columns[other] for other in own]
            offsets[cells], is_listed[cells] = torch.tensor(list(own.values())), True
        self.register_buffer("is_listed", is_listed, persistent=False)
        if trainable:
            self.offsets = nn.Parameter(offsets)
        else:  # a model's config holds the table, so its weights do not
            self.register_buffer("offsets", offsets.clamp(NEVER, -NEVER), persistent=False)

    def forward(self, scores: Tensor, said: Sequence[Sequence[str]], seen: Sequence[Sequence[str]]) -> Tensor:
        """Add the offsets to the log-odds [batch, said, seen] that a text's word means a scene's."""
        if not self._rows:
            return scores
        keys = [list(map(self.key, own)) for own in said]
        rows = _places(keys, self._rows, scores.shape[1]).to(scores.device)[:, :, None]
        columns = _places(seen, self._columns, scores.shape[2]).to(scores.device)[:, None]
        offsets = self.offsets
        if self.training and offsets.requires_grad:
            # Only an object's best label gets a gradient, so the noise lets each have its turn.
            offsets = offsets + _NOISE * torch.randn_like(offsets)
        moved = scores.clamp(min=_UNLIKELY) + offsets[rows, columns]
        return torch.where(self.is_listed[rows, columns], moved, scores)

    def knows(self, word: str) -> bool:
        """Whether tuning has learned anything about the word."""
        return self.key(word) in self._rows

    def is_doubtful(self, word: str) -> bool:
        """Whether one of the word's meanings rests on few answers."""
        return bool(self._doubtful) and self.key(word) in self._doubtful

    def table(self, offsets: Tensor | None = None) -> OffsetTable:
        """Return the module's offsets, or others of the same shape, as a table indexed by words."""
        said, seen = ["", *self._said], ["", *self._columns]
        values = (self.offsets if offsets is None else offsets).tolist()
        table: OffsetTable = {}
        for row, column in self.is_listed.nonzero().tolist():
            table.setdefault(said[row], {})[seen[column]] = round(values[row][column], 2)
        return table


def _places(lists: Sequence[Sequence[str]], numbers: dict[str, int], width: int) -> Tensor:
    """[lists, width]: each word's number, or 0."""
    return torch.tensor([[numbers.get(word, 0) for word in own] + [0] * (width - len(own)) for own in lists])
