"""The scene of a photograph: a plain graph that needs no question, and a graph built for each program."""

import math
from collections.abc import Mapping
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
from mgn.perception.photographs.sighting import DetectedObjects
from programs.operations import WORD
from programs.program import Program
from programs.world import World

# The log-odds that an object, an attribute and a relation need to enter the plain graph.
_OBJECT, _ATTRIBUTE, _RELATION = -2.2, -1.5, -1.5
_COMMON_RELATIONS = 40
DOUBTFUL_PRESENCE = 0.25  # an answer gets a warning if an object that it presupposes is less likely
_CLEAR = 0.72  # less likely answers get a warning; chosen so that about four in five others are right
_RIGHT_BOXES = 0.7  # the confidence cap where `needs_right_boxes`; it is the accuracy of left/right tests
_ROUGH = 0.5  # the confidence cap for answers from the plain graph, which is not calibrated


class _CandidateObject(SceneObject):
    """An object whose labels are not merged, since two arguments may give a word different probabilities."""

    def __post_init__(self) -> None:
        pass


@dataclass(frozen=True)
class PhotoScene(Scene):
    """The scene of a photograph, which can compute the labels and edges that a given program needs.

    The first ``distinct`` objects are confident detections and have edges. The rest are only candidates.
    """

    sighting: DetectedObjects | None = field(default=None, compare=False, repr=False)
    distinct: int = 0
    question: str = field(default="", compare=False)  # the user's wording, which the examiner is asked too
    # A cache of `presence`, keyed by the name and the words that it covers.
    presences: dict[tuple[str, frozenset[str]], float] = field(
        default_factory=dict, compare=False, repr=False
    )

    @property
    def _seen(self) -> DetectedObjects:
        assert self.sighting is not None
        return self.sighting

    def asked(self, question: str) -> Self:
        return replace(self, question=question)

    def expect(self, program: Program, world: World) -> None:
        Examination(self._seen, program, world, self.question).queue()

    def presence(self, name: str, world: World) -> float:
        """Return the probability that the photograph shows such an object, as "Is there a …?" would."""
        key = name, world.covered(name)
        if key not in self.presences:
            features = presence_features(self._seen, name, world)
            self.presences[key] = presence_of(self._seen.network.trust_label, features, len(self.objects))
        return self.presences[key]

    @torch.no_grad()
    def prompted(self, program: Program, world: World) -> tuple[Scene, list[int]]:
        """Return a scene with a probability for each label and edge that the program asks about.

        The second result gives, for each label, the argument that it is a candidate for.
        """
        network, parts = self._seen.network, candidates_of(self._seen, program, world, self.question)
        labels = network.trust_label(parts.label_features).view(len(self.objects), -1)
        offered = torch.tensor(parts.arguments[: labels.shape[1]])  # all objects share this order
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
            _CandidateObject(box=item.box, labels=tuple(own))
            for item, own in zip(self.objects, labels, strict=True)
        )
        edges = tuple(
            SceneEdge(*edge, chance) for edge, chance in zip(parts.edges, edge_chances, strict=True)
        )
        origin, size = (self.image_index, self.image_filename), self._seen.size
        return Scene(objects, {}, *origin, parsed=True, edges=edges, image_size=size)

    def _with_plain_graph(
        self, scene: Scene, program: Program, offered: list[int]
    ) -> tuple[Scene, list[int]]:
        """Add the plain graph, for steps such as ``where`` that read labels or edges without naming them.

        The added labels belong to no argument. If the program has no words, faint objects are left out.
        """
        arguments = Arguments(program)
        nobody, objects, owners = len(arguments.labels), [], []
        count = len(self.objects) if arguments.labels or arguments.relations else self.distinct
        for plain, item in zip(self.objects[:count], scene.objects, strict=False):
            is_named = any(label.attribute == "name" for label in item.holding)
            added = [label for label in plain.all_labels if not (is_named and label.attribute == "name")]
            objects.append(_CandidateObject(box=item.box, labels=(*item.all_labels, *added)))
            owners += offered + [nobody] * len(added)
        edges = [edge for edge in (*scene.edges, *self.edges) if max(edge.subject, edge.reference) < count]
        return replace(scene, objects=tuple(objects), edges=tuple(edges)), owners

    def assess(self, program: Program, world: World, probability: float) -> tuple[float, str | None]:
        """Calibrate the soft executor's ``probability`` of an answer, and return it with any warning."""
        weights = self._seen.network.config.calibration.weights
        features = answer_features(program, probability)
        odds = sum(weight * x for weight, x in zip(weights, features, strict=True))
        probability = float(torch.tensor(odds).sigmoid())
        presences = {name: self.presence(name, world) for name in granted_names(program).values()}
        cap, warning = confidence_cap(program, presences)
        probability = min(probability, cap)
        if warning is None and probability < _CLEAR:
            warning = "the photograph does not show this clearly enough to be sure"
        return probability, warning


def confidence_cap(program: Program, presences: Mapping[str, float]) -> tuple[float, str | None]:
    """Return the highest confidence that the program's answer may have, and any warning that says why.

    ``presences`` holds the probability of each object that the program presupposes, by name.
    """
    for name, presence in presences.items():
        if presence < DOUBTFUL_PRESENCE:
            return LIKELY, f"the photograph may not show any {name}"
    if reads_graph(program):
        return _ROUGH, ROUGH_GRAPH
    return _RIGHT_BOXES if needs_right_boxes(program) else 1.0, None


def answer_features(program: Program, probability: float) -> list[float]:
    """Return the calibration's inputs: the log-odds and a bias, in the two slots for the kind of answer.

    The three kinds are yes/no or a number, a choice among a few words, and any word.
    """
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


def plain_scene(sighting: DetectedObjects) -> PhotoScene:
    """Build the plain graph: each object's likeliest name, and the likely attributes and relations."""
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


def _edges(sighting: DetectedObjects, distinct: int) -> tuple[SceneEdge, ...]:
    counts = sighting.network.config.relations
    relations = sorted(counts.keys() - set(SIDES), key=lambda word: (-counts[word], word))[:_COMMON_RELATIONS]
    if not relations:
        return ()
    guesses, best = sighting.relation_guesses(relations).max(1)
    likely = (guesses > _RELATION) & (sighting.ends < distinct).all(1)
    found = zip(sighting.ends[likely].tolist(), best[likely].tolist(), strict=True)
    return tuple(SceneEdge(subject, relations[row], reference) for (subject, reference), row in found)
