"""Comparing each word of a program with each word of its scene, once for a whole batch."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, count
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor

Item = TypeVar("Item", bound=Hashable)
Said = TypeVar("Said", bound=Hashable)
Seen = TypeVar("Seen", bound=Hashable)
Rows = Sequence[int] | np.ndarray | slice
ALL = slice(None)


def ragged_places(lengths: np.ndarray, rows: Rows) -> np.ndarray:
    """Index concatenated lists: return the positions of the items of the lists ``rows``, [rows, longest].

    Padding points just past the last list, and there is at least one column.
    """
    ends = np.cumsum(lengths)
    places = (ends - lengths)[rows, None] + np.arange(lengths[rows].max(initial=1))
    places[places >= ends[rows, None]] = ends[-1]
    return places


class Numbering(Generic[Item]):
    """Numbers the ``distinct`` items of several lists, in the order in which they first occur."""

    def __init__(self, lists: Sequence[Sequence[Item]]) -> None:
        number_of: dict[Item, int] = defaultdict(count().__next__)
        numbers = list(map(number_of.__getitem__, chain.from_iterable(lists)))
        self.distinct = list(number_of)
        self.lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        self._with_padding = np.fromiter(chain(numbers, [len(number_of)]), np.int64, len(numbers) + 1)
        self.numbers = self._with_padding[:-1]  # of all the lists' items, end to end

    def padded(self, rows: Rows = ALL) -> np.ndarray:
        """The numbers of the lists ``rows``: [rows, longest]. Padding has the number ``len(distinct)``."""
        return self._with_padding[ragged_places(self.lengths, rows)]


class WordPairs(Generic[Said, Seen]):
    """The distinct pairs of a program's word ("said") and a word of its scene ("seen").

    Pair ``k`` joins ``said[rows[k]]`` and ``seen[columns[k]]``, and the pairs are sorted by their rows.
    """

    def __init__(self, said: Sequence[Sequence[Said]], seen: Sequence[Sequence[Seen]]) -> None:
        scenes = {id(items): items for items in seen}  # programs on one scene share its list
        self._scene_of = Numbering([list(map(id, seen))]).numbers
        self._said, self._seen = Numbering(said), Numbering(list(scenes.values()))
        self.said, self.seen = self._said.distinct, self._seen.distinct
        occurs = np.zeros((len(self.said) + 1, len(self.seen) + 1), bool)
        seen_numbers = self._seen.padded()[np.repeat(self._scene_of, self._said.lengths)]
        occurs.put(seen_numbers + self._said.numbers[:, None] * occurs.shape[1], True)
        self.rows, self.columns = occurs[:, :-1].nonzero()
        self._pair_numbers = np.zeros(occurs.shape, np.int32)  # from 1, since 0 stands for padding
        self._pair_numbers[self.rows, self.columns] = np.arange(1, len(self.rows) + 1)

    def spread(self, values: Tensor, programs: Rows = ALL) -> Tensor:
        """Spread one value per pair to [programs, said, seen], with zeros for padding."""
        said, seen = self._said.padded(programs), self._seen.padded(self._scene_of[programs])
        cells = said[:, :, None] * self._pair_numbers.shape[1] + seen[:, None]
        numbers = torch.as_tensor(self._pair_numbers.take(cells), device=values.device)
        return torch.nn.functional.pad(values, (1, 0)).index_select(0, numbers.flatten()).view(numbers.shape)
