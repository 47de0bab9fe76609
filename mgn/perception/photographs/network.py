"""The learned part of the photograph parser: what is usual in scene graphs, and how far to trust a score."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from mgn.perception.photographs.appearance import COLOURS, PAIR, SHAPE, pair_features, shape_features
from mgn.perception.photographs.detector import WIDTH
from programs.errors import InputError

# The numbers of features: of the question, from the examiner, and in all.
CIRCUMSTANCES, EXAMINED_LABEL, EXAMINED_EDGE = 8, 19, 4
LABEL_FEATURES, EDGE_FEATURES = 15 + SHAPE + CIRCUMSTANCES + EXAMINED_LABEL, 8 + PAIR + EXAMINED_EDGE
_RECOGNISER_FEATURES, _RECOGNISER_WIDTH = 4, 768
# What a label's or an edge's word does in the question.
UNASKED, PRESUPPOSED, TESTED, OPTION, DESCRIBED, COMPARED = ROLES = range(6)
ATTRIBUTE, NAME, PLACE = KINDS = range(3)  # of label


@dataclass(frozen=True)
class PhotoSettings:
    """Args:
    objects: how many boxes make a scene.
    names: how many are weighed for each object, where a question asks what it is.
    recogniser: whether SigLIP's scores are used too. Only a parser of format 2 has weights for them.
    folds: how many networks share the weighing of features. Each learns without a share of the photographs.
    """

    objects: int = 32
    names: int = 8
    width: int = 96
    recogniser: bool = False
    folds: int = 1

    def __post_init__(self) -> None:
        if not (2 <= self.objects <= 100 and 1 <= self.names <= 100 and self.width >= 1):
            raise InputError("objects is 2 to 100, names is 1 to 100, and width is at least 1")
        if not 1 <= self.folds <= 100:
            raise InputError("folds is 1 to 100")


@dataclass(frozen=True)
class PhotoCalibration:
    """The defaults change nothing.

    Args:
        least_presence: a question that takes a less likely thing for granted has no answer.
        weights: of the logistic regression on `answer_features`.
    """

    least_presence: float = 0.0
    weights: tuple[float, float, float, float, float, float] = 1.0, 0.0, 1.0, 0.0, 1.0, 0.0


@dataclass(frozen=True)
class PhotoConfig:
    """Each word comes with how often the training data has it."""

    settings: PhotoSettings
    names: dict[str, int]
    attributes: dict[str, int]
    relations: dict[str, int]
    training: dict[str, Any] = field(default_factory=dict)
    calibration: PhotoCalibration = PhotoCalibration()


class CandidateFeatures(NamedTuple):
    """The models' scores and the box geometry for each candidate label or edge."""

    numbers: Tensor  # [items, LABEL_FEATURES or EDGE_FEATURES]
    roles: Tensor  # [items]
    kinds: Tensor  # [items]; 0 for an edge
    words: Tensor  # [items]: 1 + the row of an attribute or a relation, or else 0
    fixed: Tensor  # [items]: the probability where it is not learned, and NaN elsewhere


def _perceptron(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.GELU(), nn.Linear(width, width), nn.GELU(), nn.Linear(width, outputs)
    )


class Priors(nn.Module):
    """Log-odds of attributes and relations, from names, boxes and colours."""

    def __init__(self, attributes: int, relation_words: int, width: int) -> None:
        super().__init__()
        self.read_name = nn.Sequential(nn.LayerNorm(WIDTH), nn.Dropout(0.1), nn.Linear(WIDTH, width // 2))
        self.by_name = _perceptron(width // 2 + SHAPE, width, attributes)
        self.by_colour = nn.Sequential(nn.Linear(COLOURS, 16), nn.Linear(16, attributes))
        self.read_pair = _perceptron(2 * (width // 2 + SHAPE) + PAIR, width, 32)
        self.embed_relation = nn.Embedding(1 + relation_words, 32, padding_idx=0)
        self.read_link = _perceptron(width // 2 + 32 + 1, width, width // 2)
        nn.init.normal_(self.embed_relation.weight[1:], std=0.1)

    def objects(self, names: Tensor, boxes: Tensor) -> Tensor:
        """[objects, WIDTH] of embedded names, and [objects, 4] → what the other methods take."""
        return torch.cat([self.read_name(names), shape_features(boxes)], dim=1)

    def attributes(self, objects: Tensor) -> Tensor:
        """[objects, attributes]; `by_colour` adds to it."""
        return self.by_name(objects) - 5

    def pairs(self, objects: Tensor, boxes: Tensor, ends: Tensor) -> Tensor:
        """``ends`` [pairs, 2] are subjects and references."""
        return self.read_pair(
            torch.cat([objects[ends].flatten(1), pair_features(*boxes[ends].unbind(1))], dim=1)
        )

    def relations(self, pairs: Tensor, words: Tensor) -> Tensor:
        """A relation is the mean of its words [relations, 4]: [pairs, relations]."""
        return pairs @ _mean_of(self.embed_relation, words).T - 5

    def cooccurrence(self, others: Tensor, words: Tensor, are_subjects: Tensor, labels: Tensor) -> Tensor:
        """[links, labels]: how much likelier than usual each name is at one end of a relation or, where
        ``words`` are zeros, each attribute is for a name. It is a logarithm.

        Args:
            others: [links, WIDTH], the name that is known; zeros for any.
            are_subjects: [links], whether the end in question is the subject.
        """
        sides = 2 * are_subjects[:, None].float() - 1
        links = torch.cat([self.read_name(others), _mean_of(self.embed_relation, words), sides], dim=1)
        return self.read_link(links) @ self.read_name(labels).T / 8


class LabelCalibrator(nn.Module):
    """From a candidate's features to its log-odds.

    The first feature is a fair guess at the log-odds, which this corrects: linearly for each role and kind,
    and by a small network. No name has weights of its own, as a few hundred pictures would overfit them.
    """

    def __init__(self, features: int, words: int, width: int = 48) -> None:
        super().__init__()
        self.by_kind = nn.Embedding(len(KINDS), features + 1)
        self.by_role = nn.Embedding(len(KINDS) * len(ROLES), features + 1)
        self.read = nn.Linear(features + len(KINDS), width)
        self.embed_role = nn.Embedding(len(ROLES), width)
        self.by_word = nn.Embedding(1 + words, 1, padding_idx=0)
        last = nn.Linear(width, 1)
        self.weigh = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU(), last)
        for weight in (self.by_kind.weight, self.by_role.weight, self.by_word.weight, last.weight, last.bias):
            nn.init.zeros_(weight)
        nn.init.normal_(self.embed_role.weight, std=0.3)

    def forward(self, candidates: CandidateFeatures) -> Tensor:
        """[items]"""
        numbers, roles, kinds, words, _ = candidates
        weights = self.by_kind(kinds) + self.by_role(kinds * len(ROLES) + roles)
        linear = (weights[:, :-1] * numbers).sum(1) + weights[:, -1] + self.by_word(words)[:, 0]
        hidden = self.read(torch.cat([numbers, one_hot(kinds, len(KINDS))], dim=1)) + self.embed_role(roles)
        return 3 * (numbers[:, 0] + linear + self.weigh(hidden)[:, 0])


class CalibratorEnsemble(nn.ModuleList):
    """Several `LabelCalibrator`s, whose log-odds are averaged."""

    def forward(self, candidates: CandidateFeatures) -> Tensor:
        """[items]: each candidate's probability."""
        odds = torch.stack([member(candidates) for member in self]).mean(0)
        return torch.where(candidates.fixed.isnan(), odds.sigmoid(), candidates.fixed)


def _mean_of(embedding: nn.Embedding, words: Tensor) -> Tensor:
    return embedding(words).sum(1) / (words > 0).sum(1, keepdim=True).clamp(min=1)


class PhotoNetwork(nn.Module):
    """Its words are the names, then the attributes."""

    texts: Tensor  # [words, WIDTH]: the detector's embeddings
    asked: Tensor  # [words]: how often training's questions have each
    mentioned: Tensor  # [words, 2]: how many training photographs have each in a question, and as an answer
    usual: Tensor  # [words]: the mean over pictures of the detector's best logit
    gists: Tensor  # [words, width], and
    usual_gists: Tensor  # [words]: with a recogniser, its embeddings and its mean logits

    def __init__(self, config: PhotoConfig) -> None:
        super().__init__()
        self.config, self.words = config, (*config.names, *config.attributes)
        parts = sorted({word for relation in config.relations for word in relation.split()})
        self._relation_words = {word: row for row, word in enumerate(parts, 1)}
        self.register_buffer("texts", torch.zeros(len(self.words), WIDTH, dtype=torch.int8))
        self.register_buffer("asked", torch.zeros(len(self.words)))
        self.register_buffer("mentioned", torch.zeros(len(self.words), 2))
        self.register_buffer("usual", torch.zeros(len(self.words)))
        if config.settings.recogniser:
            self.register_buffer("gists", torch.zeros(len(self.words), _RECOGNISER_WIDTH, dtype=torch.int8))
            self.register_buffer("usual_gists", torch.zeros(len(self.words)))
        self.priors = Priors(len(config.attributes), len(parts), config.settings.width)
        features = LABEL_FEATURES + _RECOGNISER_FEATURES * config.settings.recogniser
        folds = range(config.settings.folds)
        self.trust_label = CalibratorEnsemble(
            LabelCalibrator(features, len(config.attributes)) for _ in folds
        )
        self.trust_edge = CalibratorEnsemble(
            LabelCalibrator(EDGE_FEATURES, len(config.relations)) for _ in folds
        )

    def embeddings(self) -> Tensor:
        """[words, WIDTH], of length 1."""
        return normalize(self.texts.float(), dim=1)

    def relation_words(self, relations: Sequence[str]) -> Tensor:
        """[relations, 4]"""
        rows = [
            [self._relation_words.get(word, 0) for word in relation.split()[-4:]] for relation in relations
        ]
        return torch.tensor([row + [0] * (4 - len(row)) for row in rows], dtype=torch.long).view(-1, 4)
