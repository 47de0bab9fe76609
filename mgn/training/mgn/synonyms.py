"""Other words for a graph's labels, so that the matcher learns to lean on meaning rather than on spelling."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from executor.scene import Scene
from executor.soft.arguments import Arguments
from executor.soft.scenes import SceneBatch, padded
from mgn.training.mgn.soft_grounding import Grounded
from mgn.training.mgn.verbs import verb_forms
from parsers.text.stretches import Kind
from parsers.text.vectors import WordVectors
from programs.program import Program
from programs.world import World

_LEAST_COSINE = 0.45
_NEIGHBOURS = 10
_SYNONYM = 0.85  # a cosine of two single words that opposites stay below
_IMPLIED = 0.93  # the training target of a synonym, which an equal word should still outrank
# Relations that say the same. The first two are what CLEVR's programs call GQA's.
_SAME_RELATIONS = (
    ("left", "to the left of", "left of", "on the left of"),
    ("right", "to the right of", "right of", "on the right of"),
    ("front", "in front of"),
    ("on", "on top of", "atop"),
    ("in", "inside", "inside of", "within"),
    ("near", "next to", "beside", "by", "close to", "alongside"),
    ("under", "below", "beneath", "underneath"),
    ("above", "over"),
)


class Synonyms:
    """A `Reword` that draws on two sources: how real questions said a label, and the words whose vectors are
    nearest to it. Of those, none is taken that the graphs use themselves, since it may mean something else,
    unless the two vectors are nearly equal.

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

        self._same_labels = _synonyms(sorted(label for label in labels if " " not in label), vectors, world)
        self._implying: dict[str, set[str]] = defaultdict(set)  # a relation → the others that imply it
        groups = {word: group for group in _SAME_RELATIONS for word in group}
        for relation in sorted(relations):
            forms = verb_forms(relation, vectors.rows)
            verb, _, preposition = relation.partition(" ")
            # "sitting on" implies "on", and "riding on" implies "riding".
            for weaker in (relation, *((preposition, verb) if forms and preposition else ())):
                for word in groups.get(weaker, (weaker,)):
                    self._implying[word].add(relation)
            self.said[True, relation] += [*(forms or ()), *groups.get(relation, ())]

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
        if not example.scene.is_open:  # its world's own words are all that a program can hold
            return example
        steps = []
        for step in example.program.steps:
            if step.operation in ("filter", "exclude", "subjects", "objects") and rng.random() < self.share:
                is_relation = step.operation in ("subjects", "objects")
                others = self.said.get((is_relation, step.value), []) + self.near.get(step.value, [])
                if not is_relation and (same := sorted(self._same_labels.get(step.value, ()))):
                    others = [*others, *rng.choices(same, k=max(len(others), 1))]
                if step.attribute == "name":
                    others = [*others, *[self.world.plural(step.value)] * (1 + len(others) // 3)]
                step = self.world.find_function(step.name, rng.choice(others or [step.value])) or step
            steps.append(step)
        scene = self._scene(example, rng) if rng.random() < self.share else example.scene
        return example._replace(program=Program(tuple(steps)), scene=scene)

    def implied(self, arguments: Sequence[Arguments], scenes: SceneBatch) -> tuple[Tensor, Tensor]:
        """The graphs use both "sofa" and "couch", so their labels would teach that neither is the other."""
        labels, relations = [], []
        for own, arrays in zip(arguments, scenes.scenes, strict=True):
            words = [label.value for label in arrays.labels]
            same = [
                self._same_labels.get(one.word, ()) if one.role in ("filter", "label") else ()
                for one in own.labels
            ]
            labels.append(_memberships(same, words))
            relations.append(
                _memberships([self._implying.get(one, ()) for one in own.relations], arrays.relations)
            )
        return padded(labels, scenes.device), padded(relations, scenes.device)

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


def _synonyms(words: list[str], vectors: WordVectors, world: World) -> dict[str, frozenset[str]]:
    """For each word, those with nearly its vector, in the singular and the plural."""
    table = vectors.matrix(words)
    close = ([words[row] for row in np.flatnonzero(cosines > _SYNONYM)] for cosines in table @ table.T)
    return {
        word: frozenset(form for other in others if other != word for form in (other, world.plural(other)))
        for word, others in zip(words, close, strict=True)
    }


def _memberships(groups: Sequence[Collection[str]], words: Sequence[str]) -> np.ndarray:
    """[groups, words]"""
    inside = [word in group for group in groups for word in words]
    return _IMPLIED * np.array(inside, np.float32).reshape(len(groups), len(words))
