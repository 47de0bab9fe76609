"""The learned part of the photograph parser: what is usual in scene graphs, and how far to trust a score."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from mgn.perception.photographs.appearance import COLOURS, PAIR, SHAPE, pair_features, shape_features
from mgn.perception.photographs.detector import DETECTOR, WIDTH
from programs.errors import InputError

LABEL_CUES, EDGE_CUES = 10 + SHAPE, 6 + PAIR
# What a label's or an edge's word does in the question.
UNASKED, PRESUPPOSED, TESTED, OPTION, DESCRIBED, COMPARED = ROLES = range(6)


@dataclass(frozen=True)
class PhotoSettings:
    """Args:
    objects: how many boxes make a scene.
    names: how many are weighed for each object, where a question asks what it is.
    """

    detector: str = DETECTOR
    objects: int = 32
    names: int = 8
    width: int = 96

    def __post_init__(self) -> None:
        if not (2 <= self.objects <= 100 and 1 <= self.names <= 100 and self.width >= 1):
            raise InputError("objects is 2 to 100, names is 1 to 100, and width is at least 1")


@dataclass(frozen=True)
class PhotoConfig:
    """Each word comes with how often the training graphs have it."""

    settings: PhotoSettings
    names: dict[str, int]
    attributes: dict[str, int]
    relations: dict[str, int]
    training: dict[str, Any] = field(default_factory=dict)


class Cues(NamedTuple):
    """About possible labels, or edges."""

    numbers: Tensor  # [items, LABEL_CUES or EDGE_CUES]
    roles: Tensor  # [items]
    words: Tensor  # [items]: a row of the network's words, or [items, 4] of its relations' words; 0 for none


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


class Trust(nn.Module):
    """Cues to log-odds. The first cue is a fair guess, which this corrects."""

    def __init__(self, cues: int, words: int, width: int = 48) -> None:
        super().__init__()
        self.read = nn.Linear(cues, width)
        self.embed_role = nn.Embedding(len(ROLES), width)
        self.embed_word = nn.Embedding(1 + words, width, padding_idx=0)
        last = nn.Linear(width, 1)
        self.weigh = nn.Sequential(nn.GELU(), nn.Linear(width, width), nn.GELU(), last)
        for weight in (self.embed_word.weight, last.weight, last.bias):
            nn.init.zeros_(weight)
        nn.init.normal_(self.embed_role.weight, std=0.3)

    def forward(self, cues: Cues) -> Tensor:
        words = cues.words.view(len(cues.words), -1) if len(cues.words) else cues.words.view(0, 1)
        hidden = self.read(cues.numbers) + self.embed_role(cues.roles) + _mean_of(self.embed_word, words)
        return 3 * (cues.numbers[:, 0] + self.weigh(hidden)[:, 0])


def _mean_of(embedding: nn.Embedding, words: Tensor) -> Tensor:
    return embedding(words).sum(1) / (words > 0).sum(1, keepdim=True).clamp(min=1)


class PhotoNetwork(nn.Module):
    """Its words are the names, then the attributes. ``texts`` holds the detector's embedding of each."""

    texts: Tensor

    def __init__(self, config: PhotoConfig) -> None:
        super().__init__()
        self.config, self.words = config, (*config.names, *config.attributes)
        parts = sorted({word for relation in config.relations for word in relation.split()})
        self._relation_words = {word: row for row, word in enumerate(parts, 1)}
        self.register_buffer("texts", torch.zeros(len(self.words), WIDTH, dtype=torch.int8))
        self.priors = Priors(len(config.attributes), len(parts), config.settings.width)
        self.trust_label, self.trust_edge = Trust(LABEL_CUES, len(self.words)), Trust(EDGE_CUES, len(parts))

    def embeddings(self) -> Tensor:
        """[words, WIDTH], of length 1."""
        return normalize(self.texts.float(), dim=1)

    def relation_words(self, relations: Sequence[str]) -> Tensor:
        """[relations, 4]"""
        rows = [
            [self._relation_words.get(word, 0) for word in relation.split()[-4:]] for relation in relations
        ]
        return torch.tensor([row + [0] * (4 - len(row)) for row in rows], dtype=torch.long).view(-1, 4)
