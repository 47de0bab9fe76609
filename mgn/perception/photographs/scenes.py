"""A photograph as a scene: its plain graph, and the fuller one that a question calls for."""

from dataclasses import dataclass, field, replace
from typing import Self

import torch

from executor.scene import Label, Scene, SceneEdge, SceneObject
from mgn.datasets.gqa.scenes import SIDES
from mgn.perception.photographs.appearance import centres
from mgn.perception.photographs.network import NAME
from mgn.perception.photographs.prompting import AXES, POSITIONS, SETTINGS, Possible, possible_parts
from mgn.perception.photographs.sighting import Sighting
from programs.program import Program
from programs.world import World

# The least guesses, in log-odds, with which an object, an attribute and a relation enter the plain graph.
_OBJECT, _ATTRIBUTE, _RELATION = -2.2, -1.5, -1.5
_COUNTED = -1.0  # and with which an object is counted under a name
_COMMON_RELATIONS = 40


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

    def asked(self, question: str) -> Self:
        return replace(self, question=question)

    @torch.no_grad()
    def prompted(self, program: Program, world: World) -> tuple[Scene, list[int]]:
        """The same objects, with a probability for each label and edge that the program asks about; and
        the argument that each label is offered to."""
        assert self.sighting is not None
        network, parts = self.sighting.network, possible_parts(self.sighting, program, world, self.question)
        labels, edges = network.trust_label(parts.label_cues), network.trust_edge(parts.edge_cues)
        # Training has no counts and few settings. Many faint boxes would add up to things that are not there.
        if any(step.operation == "count" for step in program.steps):
            labels = torch.where(parts.label_cues.kinds == NAME, 8 * (parts.guesses - _COUNTED), labels)
        is_setting = torch.tensor([word in SETTINGS for _, word, _ in parts.labels], dtype=torch.bool)
        labels = torch.where(is_setting, parts.guesses, labels)
        return self.having(parts, labels.sigmoid().tolist(), edges.sigmoid().tolist()), parts.arguments

    def having(self, parts: Possible, label_chances: list[float], edge_chances: list[float]) -> Scene:
        labels: list[list[Label]] = [[] for _ in self.objects]
        for (item, word, attribute), chance in zip(parts.labels, label_chances, strict=True):
            labels[item].append(Label(word, chance, attribute))
        objects = tuple(
            _Offering(box=item.box, labels=tuple(own)) for item, own in zip(self.objects, labels, strict=True)
        )
        edges = tuple(
            SceneEdge(*edge, chance) for edge, chance in zip(parts.edges, edge_chances, strict=True)
        )
        return Scene(objects, {}, self.image_index, self.image_filename, parsed=True, edges=edges)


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
