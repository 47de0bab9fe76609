"""Other words for a graph's labels, so that the matcher learns to lean on meaning rather than on spelling."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from executor.scene import Scene
from mgn.training.mgn.soft_grounding import Grounded
from parsers.text.tagger import Kind
from parsers.text.vectors import WordVectors
from programs.program import Program
from programs.world import World

_LEAST_COSINE = 0.45
_NEIGHBOURS = 10


class Synonyms:
    """A `Reword` that draws on two sources: how real questions said a label, and the words whose vectors are
    nearest to it. Of those, none is taken that the graphs use themselves, since it may mean something else.

    Args:
        sayings: an argument's kind, the argument, and how a question said it.
        labels, relations: the graphs' own words.
        share: of a question's words that is replaced; and of the scenes, in which half the labels then are.
    """

    def __init__(
        self,
        sayings: Iterable[tuple[Kind, str, str]],
        labels: Collection[str],
        relations: Collection[str],
        vectors: WordVectors,
        world: World,
        share: float,
    ) -> None:
        self.world, self.share = world, share
        self.said: dict[tuple[bool, str], list[str]] = defaultdict(list)
        for (kind, word, saying), count in sorted(Counter(sayings).items()):
            if saying != word and count > 1 and saying not in world.classes:
                self.said[kind == "relation", word] += [saying] * round(count**0.5)

        taken = set(relations).union(*map(world.covered, labels))
        free = [word for word in vectors.words if word not in taken and len(word) > 2]
        listed = sorted({*labels, *(relation.partition(" ")[0] for relation in relations)})
        self.near: dict[str, list[str]] = {}
        for label, cosines in zip(listed, vectors.matrix(listed) @ vectors.matrix(free).T, strict=True):
            nearest = np.argsort(-cosines)[:_NEIGHBOURS].tolist()
            if close := [free[column] for column in nearest if cosines[column] > _LEAST_COSINE]:
                self.near[label] = close
        for relation in sorted(relations):  # "sitting on" may be "seated on"
            first, space, rest = relation.partition(" ")
            if others := [other + space + rest for other in self.near.get(first, ())]:
                self.near[relation] = [other for other in others if other not in taken]

    def __call__(self, example: Grounded, rng: random.Random) -> Grounded:
        steps = []
        for step in example.program.steps:
            if step.operation in ("filter", "exclude", "subjects", "objects") and rng.random() < self.share:
                is_relation = step.operation in ("subjects", "objects")
                others = self.said.get((is_relation, step.value), []) + self.near.get(step.value, [])
                step = self.world.find_function(step.name, rng.choice(others or [step.value])) or step
            steps.append(step)
        scene = self._scene(example, rng) if rng.random() < self.share else example.scene
        return example._replace(program=Program(tuple(steps)), scene=scene)

    def _scene(self, example: Grounded, rng: random.Random) -> Scene:
        """The answer keeps its word."""
        chosen: dict[str, str] = {example.answer or "": example.answer or ""}

        def other(word: str) -> str:
            if word not in chosen:
                others = [near for near in self.near.get(word, ()) if near not in chosen.values()]
                chosen[word] = rng.choice(others) if others and rng.random() < 0.5 else word
            return chosen[word]

        objects = [
            replace(
                item,
                attributes={name: other(value) for name, value in item.attributes.items()},
                labels=item.labels
                and tuple(label._replace(value=other(label.value)) for label in item.labels),
            )
            for item in example.scene.objects
        ]
        edges = [edge._replace(label=other(edge.label)) for edge in example.scene.edges]
        return replace(example.scene, objects=tuple(objects), edges=tuple(edges))
