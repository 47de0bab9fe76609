"""Compact word vectors that give any word a meaning, offline."""

import re
import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from programs.memo import Memo

PIECES = 8192  # the number of hash buckets for character n-grams
_WORD = re.compile(r"[^\W_]+")


def pieces_of(word: str) -> list[int]:
    """Return the hash buckets of the word's character n-grams, for n from 3 to 5."""
    marked = f"<{word[:40]}>"
    runs = [marked[at : at + size] for size in (3, 4, 5) for at in range(len(marked) - size + 1)]
    return [zlib.crc32(run.encode(errors="replace")) % PIECES for run in runs]


class WordVectors(nn.Module):
    """Fixed word vectors, stored as integers from -127 to 127 to stay small.

    A listed word shares its vector with its plural. Any other word gets the mean of its character n-grams'
    vectors, and a phrase gets the mean of its words'.
    """

    table: Tensor
    pieces: Tensor

    def __init__(self, words: Sequence[str], width: int) -> None:
        super().__init__()
        self.words, self.width = tuple(words), width
        self.rows = {word: row for row, word in enumerate(words)}
        self.register_buffer("table", torch.zeros(len(words), width, dtype=torch.int8))
        self.register_buffer("pieces", torch.zeros(PIECES, width, dtype=torch.int8))
        self._forget()
        self.register_load_state_dict_post_hook(WordVectors._forget)

    def _forget(self, *_: object) -> None:
        self.vector = Memo(self._vector, 2**16)

    def _vector(self, phrase: str) -> np.ndarray:
        """Return the phrase's unit vector: [width]."""
        total = np.zeros(self.width, np.float32)
        for word in [phrase] if phrase in self.rows else _WORD.findall(phrase):
            row = self.rows.get(word, self.rows.get(word.removesuffix("s")))
            rows = self.pieces[pieces_of(word)] if row is None else self.table[[row]]
            total += _unit(rows.cpu().numpy().sum(0, dtype=np.float32))
        return _unit(total)

    def matrix(self, phrases: Sequence[str]) -> np.ndarray:
        """[phrases, width]"""
        return np.array([self.vector(phrase) for phrase in phrases], np.float32).reshape(-1, self.width)

    def forward(self, phrases: Sequence[str]) -> Tensor:
        return torch.as_tensor(self.matrix(phrases), device=self.table.device)


def _unit(vector: np.ndarray) -> np.ndarray:
    return vector / max(float(np.linalg.norm(vector)), 1e-6)
