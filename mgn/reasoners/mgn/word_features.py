"""What the soft matcher knows of a word before it has seen a graph."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn

from parsers.text.vectors import WordVectors
from programs.errors import InputError
from programs.world import World

CUES = 6


class ListedWords(nn.Module):
    """A learned vector for each word of a closed world."""

    def __init__(self, world: World, width: int) -> None:
        super().__init__()
        words = [
            *world.attributes,
            *(label for labels in world.labels.values() for label in labels),
            *world.relations,
        ]
        self.rows = {word: row for row, word in enumerate(dict.fromkeys(words))}
        self.table = nn.Embedding(len(self.rows), width)

    def check(self, words: Sequence[str]) -> None:
        if unknown := [word for word in words if word not in self.rows]:
            raise InputError(f"the model's world has no {unknown[0]!r}")

    def forward(self, words: Sequence[str]) -> Tensor:
        self.check(words)
        rows = [self.rows[word] for word in words]
        return self.table(torch.tensor(rows, dtype=torch.long, device=self.table.weight.device))


class AnyWords(nn.Module):
    """A projection of pretrained vectors, and cues to how two words are related."""

    def __init__(self, world: World, vectors: WordVectors, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(vectors.width, width)
        self._matrix = vectors.matrix  # the tables belong to the model, which stores them once
        self._scale = vectors.width**0.5
        self._covered = lru_cache(maxsize=2**14)(world.covered)
        self._members = lru_cache(maxsize=256)(lambda covered: vectors.matrix(sorted(covered)))

    def check(self, words: Sequence[str]) -> None:
        """Any word will do."""

    def forward(self, words: Sequence[str]) -> Tensor:
        return self.project(
            torch.as_tensor(self._matrix(words) * self._scale, device=self.project.weight.device)
        )

    def cues(self, said: Sequence[str], seen: Sequence[str]) -> np.ndarray:
        """[said, seen, CUES]: whether the two are equal, the said word covers the seen one or the reverse,
        and they end in one word; their cosine; and the best cosine with a member of the said class."""
        cues = np.zeros((len(said), len(seen), CUES), np.float32)
        rows, columns = ({word: place for place, word in enumerate(words)} for words in (said, seen))
        vectors = self._matrix(seen)
        cues[:, :, 4] = cues[:, :, 5] = self._matrix(said) @ vectors.T
        heads = np.array([word.rpartition(" ")[2] for word in seen], dtype=str)
        for row, word in enumerate(said):
            covered = self._covered(word)
            if word in columns:
                cues[row, columns[word], 0] = 1
            cues[row, [columns[label] for label in covered if label in columns], 1] = 1
            cues[row, :, 3] = heads == word.rpartition(" ")[2]
            if len(covered) > 4:
                cues[row, :, 5] = (self._members(covered) @ vectors.T).max(0)
        for column, word in enumerate(seen):
            cues[[rows[label] for label in self._covered(word) if label in rows], column, 2] = 1
        return cues
