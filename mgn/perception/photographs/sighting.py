"""The objects detected in a photograph, which can be scored against any word."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import normalize

from mgn.perception.photographs.appearance import colour_features, overlaps
from mgn.perception.photographs.closer_look import ExaminerReplies
from mgn.perception.photographs.detector import Detections
from mgn.perception.photographs.examiner import Probe
from mgn.perception.photographs.network import PhotoNetwork
from mgn.perception.photographs.probes import NAMING
from mgn.perception.photographs.recogniser import RecogniserScores
from mgn.perception.photographs.vocabulary import Vocabulary
from programs.world import World

_SAME_OBJECT = 0.55  # intersection over union
_VIEWS = 4  # the number of the detector's boxes that represent one object
_BY_FREQUENCY = 0.35  # the weight with which a name's log count is added to the detector's logit


class DetectedObjects:
    """The objects detected in one photograph, with their scores for every word of the vocabulary.

    Attributes:
        boxes: [objects, 4], from 0 to 1, the most confident detection first.
        logits: [objects, words], the detector's logits.
        guesses: [objects, words], rough log-odds, from the detector for names and the priors for attributes.
        closer: the examiner's replies about the picture.
    """

    @torch.no_grad()
    def __init__(
        self,
        detections: Detections,
        size: tuple[int, int],
        network: PhotoNetwork,
        vocabulary: Vocabulary,
        closer: ExaminerReplies,
        recognised: RecogniserScores | None = None,
    ) -> None:
        self.size, self.network, self.vocabulary, self.closer = size, network, vocabulary, closer
        self.recognised, names = recognised, vocabulary.names
        usual = _BY_FREQUENCY * (vocabulary.log_counts[:names] - 5)
        scoring = detections.embeddings, detections.shifts, detections.scales
        logits = _logits(scoring, vocabulary.embeddings[:names])
        # A faint box is kept if it is the best one for a name that people ask about.
        worth = 2 * logits - logits.amax(0) + network.asked[:names].log1p() / 2
        views = _objects(detections.boxes, worth.amax(1), network.config.settings.objects)
        distinctness = (logits[views].amax(1) + usual).amax(1)
        self.distinctness, order = distinctness.sort(descending=True, stable=True)
        views = views[order]
        self.boxes = detections.boxes[views[:, 0]]
        self._views = [part[views] for part in scoring]

        self.logits = self.score(vocabulary.embeddings)
        named = self.logits[:, :names] + usual
        if recognised is not None:
            named += recognised.naming(self.boxes)
        self.objects = network.priors.objects(
            normalize((2 * named).softmax(1) @ vocabulary.embeddings[:names], dim=1), self.boxes
        )
        self.by_colour = network.priors.by_colour(colour_features(detections.thumbnail, self.boxes))
        self.guesses = torch.cat([named, network.priors.attributes(self.objects) + self.by_colour], dim=1)

    def score(self, texts: Tensor) -> Tensor:
        """Score ``texts`` [texts, WIDTH] against each object's best box, giving [objects, texts]."""
        return _logits(self._views, texts).amax(1)

    def name_guesses(self, name: str, world: World) -> Tensor:
        """Return rough log-odds that each object has the name, or a name of that class, [objects]."""
        if rows := self.vocabulary.meant(name, world, True):
            return self.guesses[:, rows].amax(1)
        return self.score(self.vocabulary.embed(name, True)[None])[:, 0]

    @cached_property
    def examined_names(self) -> Tensor:
        """`ExaminerReplies.word_scores` for "what is this?" about each object, [objects, names, 3]."""
        asked = [Probe(NAMING, (left, top, right, low)) for left, top, right, low in self.boxes.tolist()]
        self.closer.expect(asked)
        scores = [self.closer.word_scores(probe)[: self.vocabulary.names] for probe in asked]
        return torch.stack(scores).half()

    @property
    def ends(self) -> Tensor:
        """All ordered pairs of different objects, [pairs, 2]."""
        return (1 - torch.eye(len(self.boxes))).nonzero()

    @torch.no_grad()
    def relation_guesses(self, relations: list[str]) -> Tensor:
        """Return the priors' log-odds of each relation for each pair in `ends`, [pairs, relations]."""
        priors = self.network.priors
        return priors.relations(
            priors.pairs(self.objects, self.boxes, self.ends), self.network.relation_words(relations)
        )


def _logits(scoring: Sequence[Tensor], texts: Tensor) -> Tensor:
    embeddings, shifts, scales = scoring
    return (embeddings.float() @ texts.T + shifts[..., None]) * scales[..., None]


def _objects(boxes: Tensor, scores: Tensor, count: int) -> Tensor:
    """Non-maximum suppression: [objects, _VIEWS], each kept box and the best that it suppressed."""
    order = scores.argsort(descending=True, stable=True)
    alike = overlaps(boxes[order, None], boxes[order]) > _SAME_OBJECT
    free = torch.ones(len(order), dtype=torch.bool)
    views: list[list[int]] = []
    while free.any() and len(views) < count:
        first = int(free.byte().argmax())
        free[first] = False
        own = [first, *(alike[first] & free).nonzero()[:, 0].tolist()]
        views.append((own + [first] * _VIEWS)[:_VIEWS])
        free &= ~alike[first]
    return order[torch.tensor(views)]
