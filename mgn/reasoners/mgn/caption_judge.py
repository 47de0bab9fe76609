"""How likely a caption is true of a picture whose graph may lack the fact."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor, nn

from executor.scene import Scene
from executor.soft.scenes import SceneArrays
from mgn.reasoners.mgn.label_graphs import NAME, Query
from mgn.reasoners.mgn.soft_matcher import SoftMatching
from parsers.text.tagger import split_words
from parsers.text.vectors import WordVectors

SIGNS = 25
_SURE = 1e-5
_SCALE = 5.0  # of log-odds, so that all signs are near 1 in size
_CONTEXT = 5  # labels


class CaptionJudge(nn.Module):
    """The soft executor's log-odds, corrected by how well each part of the caption fits. Until it has
    learned from captions, the correction is zero.

    Args:
        counts: how often the training graphs have each label or relation. A rare word that fits says more.
    """

    def __init__(self, counts: Iterable[tuple[str, int]]) -> None:
        super().__init__()
        self.counts: Counter[str] = Counter()
        for phrase, count in counts:
            self.counts.update(dict.fromkeys(phrase.split(), count))
        last = nn.Linear(32, 1)
        self.correct = nn.Sequential(nn.Linear(SIGNS, 32), nn.Tanh(), last)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)

    def forward(self, signs: Tensor) -> Tensor:
        """[..., SIGNS] → log-odds [...]"""
        return _SCALE * (signs[..., 0] + self.correct(signs).squeeze(-1))

    @torch.no_grad()
    def signs(self, captions: Sequence[str], matching: SoftMatching, vectors: WordVectors) -> Tensor:
        """[batch, SIGNS], where ``matching`` is that of the captions' programs, which give yes or no."""
        wholes = matching.run(0).likelihood(["yes"] * len(captions)).tolist()
        members = matching.scenes.members(matching.evidence.labels).cpu().numpy()
        relations = matching.evidence.relations.cpu().numpy()
        rows = []
        for row, (query, arrays) in enumerate(zip(matching.queries, matching.scenes.scenes, strict=True)):
            size = len(arrays.scene.objects)
            fits = members[row, : len(query.graph.words), :size]
            rows.append(
                [
                    _odds(wholes[row]),
                    *_word_signs(query, fits),
                    *_link_signs(query, fits, relations[row, :, :size, :size], arrays.scene),
                    *_context_signs(query.graph.words, arrays.words, vectors),
                    *self._rarity_signs(captions[row], query, fits, arrays),
                ]
            )
        return torch.tensor(rows, dtype=torch.float32, device=matching.plan.device)

    def _rarity_signs(self, caption: str, query: Query, fits: np.ndarray, arrays: SceneArrays) -> list[float]:
        """Summed over the caption's words that labels have, that edges have, and that neither has; and the
        fits, weighted."""
        words = split_words(caption)[0]
        in_labels = set(" ".join(arrays.words).split())
        in_edges = {word for edge in arrays.scene.edges for word in edge.label.split()}
        groups = in_labels, in_edges, set(words) - in_labels - in_edges
        weighted = [
            _odds(fit) * self._rarity(word) for fit, word in zip(fits, query.graph.words, strict=True)
        ]
        sums = [sum(self._rarity(word) for word in words if word in group) for group in groups]
        return [*sums, sum(weighted) / max(len(weighted), 1)]

    def _rarity(self, phrase: str) -> float:
        return 1 - math.log1p(self.counts[phrase.rpartition(" ")[2]]) / 12


def _odds(chances: np.ndarray | float) -> float:
    """Of the best one."""
    return float(logit(np.clip(np.max(chances, initial=0), _SURE, 1 - _SURE))) / _SCALE


def _worst_and_mean(signs: Sequence[float]) -> list[float]:
    return [min(signs), sum(signs) / len(signs)] if signs else [0, 0]


def _word_signs(query: Query, fits: np.ndarray) -> list[float]:
    """Whether the names occur, and how often; the other labels anywhere, and on what is named.

    Args:
        fits: [words, objects]
    """
    names, labels = fits[query.graph.roles == NAME], fits[query.graph.roles != NAME]
    described = [fits[mention.kept].prod(0) for mention in query.mentions.all if len(mention.kept) > 1]
    return [
        *_worst_and_mean([_odds(name) for name in names]),
        *_worst_and_mean(np.log1p(names.sum(1)).tolist()),
        min(map(_odds, labels), default=0),
        min(map(_odds, described), default=0),
        len(labels) > 0,
        _odds(names),
    ]


def _link_signs(query: Query, fits: np.ndarray, relations: np.ndarray, scene: Scene) -> list[float]:
    """Whether two things of the linked names have the relation, any edge either way, or boxes that meet;
    and whether the relation holds of any two things, of the subject, and of the reference."""
    graph = query.graph
    if not graph.relations:
        return [0] * 8
    joined = np.zeros(relations.shape[1:], np.float32)
    for edge in scene.edges:
        joined[edge.subject, edge.reference] = edge.probability
    overlaps = _overlaps(scene)
    signs = []
    for relation, ends in zip(graph.relations, graph.ends, strict=True):
        subjects, references = (fits[(graph.owners == end) & (graph.roles == NAME)].prod(0) for end in ends)
        pairs = np.outer(subjects, references)
        np.fill_diagonal(pairs, 0)
        stated = relations[query.arguments.relations.index(relation)]
        whole = (pairs * link for link in (stated, joined, joined.T, overlaps))
        signs.append(list(map(_odds, (*whole, stated, subjects[:, None] * stated, stated * references))))
    return [*np.min(signs, axis=0), 1]


def _overlaps(scene: Scene) -> np.ndarray:
    """[objects, objects]: the share of the smaller box that lies in the other."""
    boxes = np.array([item.box or (0, 0, 0, 0) for item in scene.objects], np.float32).reshape(-1, 4)
    shared = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    areas = (boxes[:, 2:] - boxes[:, :2]).prod(1)
    return shared.clip(min=0).prod(2) / np.minimum.outer(areas, areas).clip(min=1e-6)


def _context_signs(said: list[str], seen: list[str], vectors: WordVectors) -> list[float]:
    """How near each word is to the nearest label, and to the next few: a "brake light" goes with a "road"."""
    if not said or not seen:
        return [0] * 4
    nearest = -np.sort(-vectors.matrix(said) @ vectors.matrix(seen).T, axis=1)[:, :_CONTEXT]
    return [*_worst_and_mean(nearest[:, 0].tolist()), *_worst_and_mean((4 * nearest.mean(1)).tolist())]
