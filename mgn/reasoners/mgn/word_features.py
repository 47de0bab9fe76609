"""Word embeddings and word-pair features for the soft matcher, which do not depend on any graph."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from executor.soft.word_pairs import Numbering
from mgn.reasoners.mgn.entailment import Entailment, LabelEntailment, RelationEntailment
from mgn.reasoners.mgn.settings import MGNConfig
from parsers.text.vectors import WordVectors
from programs.errors import InputError
from programs.memo import Memo
from programs.world import World

CUES = 12
_TEMPERATURE = 0.06
_RARE = 1e-4


class _Side(NamedTuple):
    """The first or the second words of some pairs."""

    words: list[str]  # each once
    places: np.ndarray  # [pairs]: the index in `words` of each pair's word
    vectors: Tensor  # [words, width]
    known: np.ndarray  # the rows of the training words that each word covers, concatenated
    owners: np.ndarray  # for each of those, the word that covers it


class ListedWords(nn.Module):
    """A learned vector for each word that a world lists."""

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


class WordCues:
    """Features that indicate whether a text's word ("said") means a scene's word ("seen").

    Args:
        counts: how often the training graphs have each word. Another word probably stands for a common
            one with a near vector: p(known | word) ∝ count(known) · exp(cosine / temperature).
    """

    def __init__(
        self,
        vectors: WordVectors,
        entailment: Entailment,
        covered: Callable[[str], frozenset[str]],
        counts: Mapping[str, int],
    ) -> None:
        self._matrix, self.entailment = vectors.matrix, entailment
        self._covered = Memo(covered, 2**14)
        self._members = Memo(self._find_members, 256)
        self._rows = {word: row for row, word in enumerate(counts)}
        self._counts = np.array(list(counts.values()), np.float32)
        self._known_among = Memo(self._find_known, 2**14)

    @cached_property
    def _known(self) -> Tensor:
        return torch.from_numpy(self._matrix(list(self._rows)))

    def _find_members(self, covered: frozenset[str]) -> Tensor:
        return torch.from_numpy(self._matrix(sorted(covered)))

    def _find_known(self, word: str) -> list[int]:
        """The rows of the training graphs' words that ``word`` covers."""
        return sorted(self._rows[label] for label in self._covered(word) if label in self._rows)

    # Products are taken in torch, since NumPy's own threads would contend with its threads for the cores.
    @torch.autocast("cpu", enabled=False)
    def __call__(
        self, said: Sequence[str], seen: Sequence[str], rows: np.ndarray, columns: np.ndarray
    ) -> np.ndarray:
        """Return the features, [CUES, pairs], for the pairs of ``said[rows]`` and ``seen[columns]``.

        The cues are: whether the two are equal, and whether they end in the same word; their cosine, and the
        best cosine with a member of the said class; three cues of `_one_way` in each direction; and the
        probabilities that the seen word implies the said one, and the other way round.
        """
        if not len(rows):
            return np.zeros((CUES, 0), np.float32)
        ours, theirs = self._side(said, rows), self._side(seen, columns)
        cosines = ours.vectors @ theirs.vectors.T
        by_member = cosines.clone()
        for row, word in enumerate(ours.words):
            if len(covered := self._covered(word)) > 4:
                by_member[row] = (self._members(covered) @ theirs.vectors.T).amax(0)
        cells = ours.places, theirs.places
        cues = [
            _agree(ours, theirs, lambda word: word),
            _agree(ours, theirs, lambda word: word.rpartition(" ")[2]),
            cosines.numpy()[cells],
            by_member.numpy()[cells],
            *self._one_way(ours, theirs),
            *self._one_way(theirs, ours),
            self.entailment(ours.words, theirs.words)[cells],
            self.entailment(theirs.words, ours.words)[cells[::-1]],
        ]
        return np.stack(cues, dtype=np.float32)

    def _side(self, words: Sequence[str], places: np.ndarray) -> _Side:
        numbering = Numbering([words])
        known = [self._known_among(word) for word in numbering.distinct]
        owners = np.repeat(np.arange(len(known)), list(map(len, known)))
        vectors = torch.from_numpy(self._matrix(numbering.distinct))
        rows = np.fromiter(chain.from_iterable(known), np.int64)
        return _Side(numbering.distinct, numbering.numbers[places], vectors, rows, owners)

    def _one_way(self, side: _Side, other: _Side) -> list[np.ndarray]:
        """Return three features, each [pairs].

        They are whether the word covers the other, the scaled log-probability that the other stands for
        something that the word covers, and how frequent the word was in training.
        """
        covers = np.zeros((len(side.words), len(other.words)), bool)
        columns = {word: column for column, word in enumerate(other.words)}
        for row, word in enumerate(side.words):
            for label in columns.keys() & self._covered(word):
                covers[row, columns[label]] = True

        # [known, others]: in proportion to the probability that the other word stands for the known one
        log_counts = torch.from_numpy(self._counts).log()[:, None]
        scale = 1 / _TEMPERATURE
        weights = torch.addmm(log_counts - scale, self._known, other.vectors.T, alpha=scale).exp_()
        weights[other.known, other.owners] = 0
        starts = torch.from_numpy(np.searchsorted(side.owners, np.arange(len(side.words))))
        sums = nn.functional.embedding_bag(torch.from_numpy(side.known), weights, starts, mode="sum")
        totals = weights.sum(0).clamp(min=1e-30)
        chances = sums.numpy()[side.places, other.places] / totals.numpy()[other.places]

        counts = np.bincount(side.owners, self._counts[side.known], len(side.words))
        return [
            covers[side.places, other.places],
            np.log1p(chances / _RARE) / -math.log(_RARE),
            (np.log1p(counts) / 10)[side.places],
        ]


def _agree(side: _Side, other: _Side, part_of: Callable[[str], str]) -> np.ndarray:
    """[pairs]: whether the two words are equal in that part."""
    numbers = Numbering([list(map(part_of, side.words + other.words))]).numbers
    return numbers[side.places] == numbers[len(side.words) + other.places]


def _itself(word: str) -> frozenset[str]:
    return frozenset([word])


class AnyWords(nn.Module):
    """Open-vocabulary word embeddings: projected pretrained vectors, with features for pairs of words."""

    def __init__(self, config: MGNConfig, vectors: WordVectors) -> None:
        super().__init__()
        self.project = nn.Linear(vectors.width, config.settings.feature_width)
        self._matrix = vectors.matrix  # the tables belong to the model, which stores them once
        self._scale = vectors.width**0.5
        on_labels, on_relations = LabelEntailment(config, vectors), RelationEntailment(config, vectors)
        declared = sorted({*config.world.converses_of, *chain(*config.world.box_relations.values())})
        self.declared_relation = Memo(partial(on_relations.nearest_among, declared), 2**12)
        self.label_cues = WordCues(vectors, on_labels, config.world.covered, config.label_counts)
        self.relation_cues = WordCues(vectors, on_relations, _itself, config.relation_counts)
        self._vocabularies = vectors.rows, config.label_counts, config.relation_counts, config.world.classes
        self._singular_and_plural = config.world.number_forms

    def knows(self, phrase: str) -> bool:
        """Whether the dictionary, the training graphs or the world has the phrase, or each of its words."""

        def is_listed(word: str) -> bool:
            forms = word.removesuffix("s"), *self._singular_and_plural(word)
            return any(form in vocabulary for form in forms for vocabulary in self._vocabularies)

        return is_listed(phrase) or all(map(is_listed, re.findall(r"\d*[^\W\d_][^\W_]*", phrase)))

    def forward(self, words: Sequence[str]) -> Tensor:
        return self.project(
            torch.as_tensor(self._matrix(words) * self._scale, device=self.project.weight.device)
        )
