"""The learned part of the photograph parser: scene graph priors, and calibrators of the models' scores."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, one_hot

from mgn.perception.photographs.appearance import COLOURS, PAIR, SHAPE, pair_features, shape_features
from mgn.perception.photographs.detector import WIDTH
from programs.errors import InputError

# Feature counts: those from the question, those from the examiner, and the totals.
CIRCUMSTANCES, EXAMINED_LABEL, EXAMINED_EDGE = 8, 19, 4
LABEL_FEATURES, EDGE_FEATURES = 15 + SHAPE + CIRCUMSTANCES + EXAMINED_LABEL, 8 + PAIR + EXAMINED_EDGE
_RECOGNISER_FEATURES, _RECOGNISER_WIDTH = 4, 768
# The roles that the word of a label or an edge can have in a question.
UNASKED, PRESUPPOSED, TESTED, OPTION, DESCRIBED, COMPARED = ROLES = range(6)
ATTRIBUTE, NAME, PLACE = KINDS = range(3)  # the kinds of label


@dataclass(frozen=True)
class PhotoSettings:
    """The hyperparameters of the photograph parser.

    Args:
        objects: the number of boxes in a scene.
        names: the number of candidate names for each object, when a question asks what it is.
        recogniser: whether SigLIP's scores are used too. Only a parser of format 2 has weights for them.
        folds: the number of calibrators in the ensemble. Each is trained without one fold of the photographs.
    """

    objects: int = 32
    names: int = 8
    width: int = 96
    recogniser: bool = False
    folds: int = 1

    def __post_init__(self) -> None:
        if not (2 <= self.objects <= 100 and 1 <= self.names <= 100 and self.width >= 1):
            raise InputError("objects must be 2 to 100, names 1 to 100, and width at least 1")
        if not 1 <= self.folds <= 100:
            raise InputError("folds must be 1 to 100")


@dataclass(frozen=True)
class PhotoCalibration:
    """The calibration of answers' probabilities. The defaults leave them unchanged.

    Args:
        least_presence: a question has no answer if it presupposes an object that is less likely than this.
        weights: the coefficients of the logistic regression on `answer_features`.
    """

    least_presence: float = 0.0
    weights: tuple[float, float, float, float, float, float] = 1.0, 0.0, 1.0, 0.0, 1.0, 0.0


@dataclass(frozen=True)
class PhotoConfig:
    """The contents of a photograph parser's config file. Each word maps to its training frequency."""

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
        """Build the other methods' object features from name embeddings [objects, WIDTH] and boxes."""
        return torch.cat([self.read_name(names), shape_features(boxes)], dim=1)

    def attributes(self, objects: Tensor) -> Tensor:
        """Return log-odds, [objects, attributes], to which the caller adds the output of `by_colour`."""
        return self.by_name(objects) - 5

    def pairs(self, objects: Tensor, boxes: Tensor, ends: Tensor) -> Tensor:
        """Embed pairs of objects. ``ends`` [pairs, 2] holds the subject and the reference of each."""
        return self.read_pair(
            torch.cat([objects[ends].flatten(1), pair_features(*boxes[ends].unbind(1))], dim=1)
        )

    def relations(self, pairs: Tensor, words: Tensor) -> Tensor:
        """Return log-odds, [pairs, relations]. A relation is the mean of its ``words`` [relations, 4]."""
        return pairs @ _mean_of(self.embed_relation, words).T - 5

    def cooccurrence(self, others: Tensor, words: Tensor, are_subjects: Tensor, labels: Tensor) -> Tensor:
        """Return the log lift of each name at one end of a relation, [links, labels].

        Where ``words`` are zeros, it is the log lift of each attribute given a name.

        Args:
            others: [links, WIDTH], the embedding of the known name, or zeros for any name.
            are_subjects: [links], whether the end being scored is the subject.
        """
        sides = 2 * are_subjects[:, None].float() - 1
        links = torch.cat([self.read_name(others), _mean_of(self.embed_relation, words), sides], dim=1)
        return self.read_link(links) @ self.read_name(labels).T / 8


class LabelCalibrator(nn.Module):
    """A network that maps a candidate's features to its log-odds.

    The first feature is an estimate of the log-odds, which is corrected by a linear model for each role and
    kind, and by a small MLP. Names have no weights of their own, as a few hundred pictures would overfit
    them.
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
        """Return each candidate's log-odds, [items]."""
        numbers, roles, kinds, words, _ = candidates
        weights = self.by_kind(kinds) + self.by_role(kinds * len(ROLES) + roles)
        linear = (weights[:, :-1] * numbers).sum(1) + weights[:, -1] + self.by_word(words)[:, 0]
        hidden = self.read(torch.cat([numbers, one_hot(kinds, len(KINDS))], dim=1)) + self.embed_role(roles)
        return 3 * (numbers[:, 0] + linear + self.weigh(hidden)[:, 0])


class CalibratorEnsemble(nn.ModuleList):
    """Several `LabelCalibrator`s, whose log-odds are averaged."""

    def forward(self, candidates: CandidateFeatures) -> Tensor:
        """Return each candidate's probability, [items]."""
        odds = torch.stack([member(candidates) for member in self]).mean(0)
        return torch.where(candidates.fixed.isnan(), odds.sigmoid(), candidates.fixed)


def _mean_of(embedding: nn.Embedding, words: Tensor) -> Tensor:
    return embedding(words).sum(1) / (words > 0).sum(1, keepdim=True).clamp(min=1)


class PhotoNetwork(nn.Module):
    """The photograph parser's priors, calibrators and word statistics. Words are names, then attributes."""

    texts: Tensor  # [words, WIDTH]: the detector's embeddings
    asked: Tensor  # [words]: how often each word occurs in the training questions
    mentioned: Tensor  # [words, 2]: how many training photographs have each in a question, and as an answer
    usual: Tensor  # [words]: the mean over pictures of the detector's best logit
    gists: Tensor  # [words, width]: the recogniser's embeddings, if it is used
    usual_gists: Tensor  # [words]: the recogniser's mean logits, if it is used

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
        """Return the words' unit-length embeddings, [words, WIDTH]."""
        return normalize(self.texts.float(), dim=1)

    def relation_words(self, relations: Sequence[str]) -> Tensor:
        """Return the indices of each relation's last four words, padded with 0, [relations, 4]."""
        rows = [
            [self._relation_words.get(word, 0) for word in relation.split()[-4:]] for relation in relations
        ]
        return torch.tensor([row + [0] * (4 - len(row)) for row in rows], dtype=torch.long).view(-1, 4)
