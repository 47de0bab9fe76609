"""A photograph as a scene: its plain graph, and the fuller one that a question calls for."""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import torch

from executor.scene import LIKELY, Label, Scene, SceneEdge, SceneObject
from executor.soft.arguments import Arguments
from mgn.datasets.gqa.scenes import SIDES
from mgn.perception.example import ROUGH_GRAPH
from mgn.perception.photographs.appearance import AXES, POSITIONS, centres
from mgn.perception.photographs.candidates import (
    CandidateFacts,
    candidates_of,
    presence_features,
    presence_of,
)
from mgn.perception.photographs.examination import Examination
from mgn.perception.photographs.roles import granted_names, needs_right_boxes, reads_graph
from mgn.perception.photographs.sighting import Sighting
from programs.operations import WORD
from programs.program import Program
from programs.world import World

# The least guesses, in log-odds, with which an object, an attribute and a relation enter the plain graph.
_OBJECT, _ATTRIBUTE, _RELATION = -2.2, -1.5, -1.5
_COMMON_RELATIONS = 40
DOUBTFUL_PRESENCE = 0.25  # an answer about a thing that is less likely to be there has a warning
_CLEAR = 0.72  # a less likely answer has a warning; chosen so that about four in five others are right
_RIGHT_BOXES = 0.7  # the most confidence where `needs_right_boxes`; tests of left or right are right so often
_ROUGH = 0.5  # the most confidence in an answer from the plain graph, for which nothing is calibrated


class _Offering(SceneObject):
    """Two arguments may be offered one word, each with its own probability, so labels are not merged."""

    def __post_init__(self) -> None:
        pass


@dataclass(frozen=True)
class PhotoScene(Scene):
    """The first ``distinct`` objects stand out, and have edges. The rest count if a question fits them."""

    sighting: Sighting | None = field(default=None, compare=False, repr=False)
    distinct: int = 0
    question: str = field(default="", compare=False)  # whose wording may prompt it too
    # Those found so far, by the name and the words that it covers.
    presences: dict[tuple[str, frozenset[str]], float] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def _seen(self) -> Sighting:
        assert self.sighting is not None
        return self.sighting

    def asked(self, question: str) -> Self:
        return replace(self, question=question)

    def expect(self, program: Program, world: World) -> None:
        Examination(self._seen, program, world, self.question).queue()

    def presence(self, name: str, world: World) -> float:
        """The probability that the photograph shows such a thing, as "Is there a …?" would find it."""
        key = name, world.covered(name)
        if key not in self.presences:
            features = presence_features(self._seen, name, world)
            self.presences[key] = presence_of(self._seen.network.trust_label, features, len(self.objects))
        return self.presences[key]

    @torch.no_grad()
    def prompted(self, program: Program, world: World) -> tuple[Scene, list[int]]:
        """The same objects, with a probability for each label and edge that the program asks about; and
        the argument that each label is offered to."""
        network, parts = self._seen.network, candidates_of(self._seen, program, world, self.question)
        labels = network.trust_label(parts.label_features).view(len(self.objects), -1)
        offered = torch.tensor(parts.arguments[: labels.shape[1]])  # each object's labels are in one order
        for argument, name in granted_names(program).items():
            if self.presence(name, world) < network.config.calibration.least_presence:
                labels[:, offered == argument] = 0
        edges = network.trust_edge(parts.edge_features)
        scene = self.having(parts, labels.flatten().tolist(), edges.tolist())
        if reads_graph(program):
            return self._with_plain_graph(scene, program, offered.tolist())
        return scene, parts.arguments

    def having(self, parts: CandidateFacts, label_chances: list[float], edge_chances: list[float]) -> Scene:
        labels: list[list[Label]] = [[] for _ in self.objects]
        for (item, word, attribute), chance in zip(parts.labels, label_chances, strict=True):
            labels[item].append(Label(word, chance, attribute))
        objects = tuple(
            _Offering(box=item.box, labels=tuple(own)) for item, own in zip(self.objects, labels, strict=True)
        )
        edges = tuple(
            SceneEdge(*edge, chance) for edge, chance in zip(parts.edges, edge_chances, strict=True)
        )
        origin, size = (self.image_index, self.image_filename), self._seen.size
        return Scene(objects, {}, *origin, parsed=True, edges=edges, image_size=size)

    def _with_plain_graph(
        self, scene: Scene, program: Program, offered: list[int]
    ) -> tuple[Scene, list[int]]:
        """For steps that read labels or edges for which the program has no word, such as ``where``. No
        argument is offered those labels. If there is no word to find, faint objects are left out."""
        arguments = Arguments(program)
        nobody, objects, owners = len(arguments.labels), [], []
        count = len(self.objects) if arguments.labels or arguments.relations else self.distinct
        for plain, item in zip(self.objects[:count], scene.objects, strict=False):
            is_named = any(label.attribute == "name" for label in item.holding)
            added = [label for label in plain.all_labels if not (is_named and label.attribute == "name")]
            objects.append(_Offering(box=item.box, labels=(*item.all_labels, *added)))
            owners += offered + [nobody] * len(added)
        edges = [edge for edge in (*scene.edges, *self.edges) if max(edge.subject, edge.reference) < count]
        return replace(scene, objects=tuple(objects), edges=tuple(edges)), owners

    def assess(self, program: Program, world: World, probability: float) -> tuple[float, str | None]:
        """The soft executor's ``probability`` of an answer, calibrated; and a reason for doubt, if any."""
        weights = self._seen.network.config.calibration.weights
        features = answer_features(program, probability)
        odds = sum(weight * x for weight, x in zip(weights, features, strict=True))
        probability = float(torch.tensor(odds).sigmoid())
        for name in granted_names(program).values():
            if self.presence(name, world) < DOUBTFUL_PRESENCE:
                return min(probability, LIKELY), f"the photograph may not show any {name}"
        if reads_graph(program):
            return min(probability, _ROUGH), ROUGH_GRAPH
        if needs_right_boxes(program):
            probability = min(probability, _RIGHT_BOXES)
        if probability < _CLEAR:
            return probability, "the photograph does not show this clearly enough to be sure"
        return probability, None


def answer_features(program: Program, probability: float) -> list[float]:
    """The inputs of the calibration: the log-odds and a bias, in the place for the kind of answer. That is a
    yes, a no or a number; a choice among a few words; or any word."""
    probability, last = min(max(probability, 1e-3), 1 - 1e-3), program.steps[-1]
    if last.output != WORD:
        place = 0
    elif last.operation != "describe" or last.value in AXES:
        place = 2
    else:
        place = 4
    features = [0.0] * 6
    features[place : place + 2] = math.log(probability / (1 - probability)), 1.0
    return features


def plain_scene(sighting: Sighting) -> PhotoScene:
    """Each object with its likeliest name, and the attributes and relations that are likely enough."""
    vocabulary, names = sighting.vocabulary, sighting.vocabulary.names
    distinct = max(int((sighting.distinctness > _OBJECT).sum()), 1)
    middles, objects = centres(sighting.boxes).tolist(), []
    for index, (guesses, box) in enumerate(
        zip(sighting.guesses, sighting.boxes * torch.tensor(sighting.size * 2), strict=True)
    ):
        labels = [
            Label(vocabulary.words[names + row])
            for row in (guesses[names:] > _ATTRIBUTE).nonzero()[:, 0].tolist()
        ]
        labels += [
            Label(place, 1.0, AXES[axis])
            for place, (axis, sign) in POSITIONS.items()
            if (middles[index][axis] >= 0.5) == (sign > 0)
        ]
        left, top, right, bottom = box.round().tolist()
        objects.append(
            SceneObject(
                {"name": vocabulary.words[int(guesses[:names].argmax())]},
                box=(left, top, right, bottom),
                confidence=round(float((sighting.distinctness[index] - _OBJECT).sigmoid()), 3),
                labels=tuple(labels),
            )
        )
    on_left = [
        [i for i in range(distinct) if j < distinct and middles[i][0] < middles[j][0]]
        for j in range(len(objects))
    ]
    on_right = [[i for i in range(distinct) if j in on_left[i]] for j in range(len(objects))]
    sides = dict(zip(SIDES, (on_left, on_right), strict=True))
    return PhotoScene(
        tuple(objects),
        sides,
        parsed=True,
        edges=_edges(sighting, distinct),
        sighting=sighting,
        distinct=distinct,
    )


def _edges(sighting: Sighting, distinct: int) -> tuple[SceneEdge, ...]:
    counts = sighting.network.config.relations
    relations = sorted(counts.keys() - set(SIDES), key=lambda word: (-counts[word], word))[:_COMMON_RELATIONS]
    if not relations:
        return ()
    guesses, best = sighting.relation_guesses(relations).max(1)
    likely = (guesses > _RELATION) & (sighting.ends < distinct).all(1)
    found = zip(sighting.ends[likely].tolist(), best[likely].tolist(), strict=True)
    return tuple(SceneEdge(subject, relations[row], reference) for (subject, reference), row in found)
