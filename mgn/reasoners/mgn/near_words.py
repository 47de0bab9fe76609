"""Nearest-neighbour guesses at the meaning of a word that the training graphs lack."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from parsers.text.vectors import WordVectors

_MOST = 8
_COSINES = (0.25, 0.3, 0.8, 0.9)
_CHANCES = (0.0, 0.2, 0.45, 0.8)  # the probability of a guess at each of these cosines
_UNLIKELY = 0.45
_PER_LOG_COUNT = 0.03  # added to a word's cosine, to rank the guesses


class NearWords:
    """Finds the training graphs' words whose vectors are nearest to a word's.

    The probabilities are mostly under a half. That is enough for "the X" to mean such a word, with a warning,
    but not to count it as an X.
    """

    def __init__(self, counts: Mapping[str, int], vectors: WordVectors) -> None:
        self._words, self._matrix = list(counts), vectors.matrix
        self._bonus = _PER_LOG_COUNT * np.log(list(counts.values()))

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self._matrix(self._words)

    def __call__(self, word: str, may_be_likely: bool) -> dict[str, float]:
        cosines = np.einsum("wd,d->w", self._vectors, self._matrix([word])[0])
        best = np.argsort(-cosines - self._bonus)[:_MOST]
        chances = np.interp(cosines[best], _COSINES, _CHANCES).clip(max=1 if may_be_likely else _UNLIKELY)
        return {self._words[row]: chance for row, chance in zip(best.tolist(), chances.tolist(), strict=True)}
