"""What the soft matcher knows of a word before it has seen a graph."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from mgn.reasoners.mgn.entailment import Entailment, LabelEntailment, RelationEntailment
from mgn.reasoners.mgn.settings import MGNConfig
from parsers.text.vectors import WordVectors
from programs.errors import InputError
from programs.memo import Memo
from programs.world import World

CUES = 12
_TEMPERATURE = 0.06
_RARE = 1e-4


class _Profile(NamedTuple):
    own: np.ndarray  # the known words that a word covers
    readings: np.ndarray  # [known]: the probability that it stands for each of the others
    familiarity: float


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
    """Cues to whether a said word means a seen one, both being labels or both relations.

    Args:
        counts: how often the training graphs have each word. Any other word is likely to stand for a common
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
        self._profile = Memo(self._find_profile, 2**13)

    @cached_property
    def _known(self) -> np.ndarray:
        return self._matrix(list(self._rows))

    def _find_members(self, covered: frozenset[str]) -> np.ndarray:
        return self._matrix(sorted(covered))

    def _find_profile(self, word: str) -> _Profile:
        own = np.array([self._rows[label] for label in self._covered(word) if label in self._rows], np.int64)
        weights = self._counts * np.exp((_cosines(self._matrix([word]), self._known)[0] - 1) / _TEMPERATURE)
        weights[own] = 0
        return _Profile(own, weights / max(weights.sum(), 1e-30), np.log1p(self._counts[own].sum()) / 10)

    def __call__(self, said: Sequence[str], seen: Sequence[str]) -> np.ndarray:
        """[said, seen, CUES]: whether the two are equal, and end in one word; their cosine, and the best
        with a member of the said class; three cues of `_one_way` in each direction; and the probabilities
        that the seen word implies the said one, and the other way round."""
        cosines = _cosines(self._matrix(said), vectors := self._matrix(seen))
        by_member = cosines.copy()
        for row, word in enumerate(said):
            if len(covered := self._covered(word)) > 4:
                by_member[row] = _cosines(self._members(covered), vectors).max(0)
        heads = [np.array([word.rpartition(" ")[2] for word in side]) for side in (said, seen)]
        alike = [np.array(said)[:, None] == np.array(seen), heads[0][:, None] == heads[1], cosines, by_member]
        backward = [cue.T for cue in self._one_way(seen, said)]
        implied = [self.entailment(said, seen), self.entailment(seen, said).T]
        return np.stack([*alike, *self._one_way(said, seen), *backward, *implied], axis=2, dtype=np.float32)

    def _one_way(self, words: Sequence[str], others: Sequence[str]) -> list[np.ndarray]:
        """[words, others] each: whether the word covers the other; the scaled log-probability that the other
        stands for something that the word covers; and how familiar the word is."""
        covers, chances, familiar = np.zeros((3, len(words), len(others)), np.float32)
        columns = {word: place for place, word in enumerate(others)}
        readings = np.stack([self._profile(word).readings for word in others])
        for row, word in enumerate(words):
            covers[row, [columns[label] for label in self._covered(word) if label in columns]] = 1
            profile = self._profile(word)
            chances[row], familiar[row] = readings[:, profile.own].sum(1), profile.familiarity
        return [covers, np.log1p(chances / _RARE) / -np.log(_RARE), familiar]


@torch.autocast("cpu", enabled=False)
def _cosines(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Of unit vectors. In torch, since NumPy's own threads would contend with its threads for the cores."""
    return (torch.from_numpy(rows) @ torch.from_numpy(columns).T).numpy()


def _itself(word: str) -> frozenset[str]:
    return frozenset([word])


class AnyWords(nn.Module):
    """A projection of pretrained vectors, and cues to how two words are related."""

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

    def forward(self, words: Sequence[str]) -> Tensor:
        return self.project(
            torch.as_tensor(self._matrix(words) * self._scale, device=self.project.weight.device)
        )
