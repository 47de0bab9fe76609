"""The part of the matcher's scores that depends only on the two words, and not on their graphs."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from executor.soft.arguments import Arguments
from executor.soft.evidence import ExactFits
from executor.soft.scenes import SceneArrays
from executor.soft.word_pairs import ALL, Rows
from mgn.reasoners.mgn.label_graphs import WORD_ROLES, argument_role, label_role
from mgn.reasoners.mgn.word_features import CUES, AnyWords

_WIDTH = 24


class CueWeights(nn.Module):
    """An MLP from the features of `WordCues` to log-odds, conditioned on the roles of the two words."""

    def __init__(self) -> None:
        super().__init__()
        self.roles = nn.Embedding(WORD_ROLES**2, _WIDTH)
        self.read = nn.Linear(CUES + 1, _WIDTH)
        self.weigh = nn.Sequential(
            nn.ReLU(inplace=True), nn.Linear(_WIDTH, _WIDTH), nn.ReLU(inplace=True), nn.Linear(_WIDTH, 1)
        )

    def forward(self, cues: np.ndarray, exact: np.ndarray, roles: np.ndarray) -> Tensor:
        """Map ``cues`` [CUES, pairs], ``exact`` [pairs] and ``roles`` [pairs] to log-odds [pairs]."""
        device = self.roles.weight.device
        features = torch.as_tensor(4 * np.vstack([cues, exact]), device=device).T
        return self.weigh(self.read(features) + self.roles(torch.as_tensor(roles, device=device))).squeeze(1)


class CueScores:
    """Scores each distinct pair of words once, for any number of programs and their scenes."""

    def __init__(
        self,
        weights: CueWeights,
        words: AnyWords,
        arguments: Sequence[Arguments],
        scenes: Sequence[SceneArrays],
    ) -> None:
        exact = ExactFits(arguments, scenes)
        self._label_pairs = pairs = exact.label_pairs
        said, seen = [one.word for one in exact.arguments], [one.value for one in exact.labels]
        said_roles = np.array([argument_role(one) for one in exact.arguments], np.int64)
        seen_roles = np.array([label_role(one) for one in exact.labels], np.int64)
        roles = said_roles[pairs.rows] * WORD_ROLES + seen_roles[pairs.columns]
        cues = words.label_cues(said, seen, pairs.rows, pairs.columns)
        self._labels = weights(cues, exact.of_labels, roles)

        self._relation_pairs = related = exact.relation_pairs
        cues = words.relation_cues(related.said, related.seen, related.rows, related.columns)
        self._relations = weights(cues, exact.of_relations, np.zeros_like(related.rows))

    def of(self, programs: Rows = ALL) -> tuple[Tensor, Tensor]:
        """Return log-odds for labels and relations: [programs, arguments, labels or scene relations]."""
        return (
            self._label_pairs.spread(self._labels, programs),
            self._relation_pairs.spread(self._relations, programs),
        )
