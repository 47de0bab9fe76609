"""Synonym augmentation, so that the matcher relies on the meaning of labels and not their spelling."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
from torch import Tensor

from executor.scene import Scene
from executor.soft.arguments import Argument, Arguments
from executor.soft.implied import IMPLIED
from executor.soft.scenes import SceneArrays, SceneBatch, padded
from mgn.reasoners.mgn.entailment import LabelEntailment, RelationEntailment, parse_entry
from mgn.reasoners.mgn.settings import MGNConfig
from mgn.training.mgn.soft_grounding import GroundingExample
from mgn.training.mgn.verbs import verb_forms
from parsers.text.stretches import Kind
from parsers.text.vectors import WordVectors
from programs.catalogue import Function
from programs.phrase import NAME
from programs.program import Program

_LEAST_COSINE = 0.45
_NEIGHBOURS = 10
_MOST_NARROWER = 10
_UNSTATED = 0.3  # the probability that the graph's "on" is the text's "sitting on"


class Synonyms:
    """A `Reword` that substitutes synonyms and related words.

    A word that a real question used for a label still means that label. Any other substitute, whether a near
    vector or an entailment, fits only what the entailments say: "wolf" does not fit "dog".

    Args:
        sayings: triples of an argument's kind, the argument, and its wording in a question.
        labels, relations: the graphs' own words.
        share: the share of a question's words that is replaced. It is also the share of scenes in which half
            the labels are replaced.
    """

    def __init__(
        self,
        sayings: Iterable[tuple[Kind, str, str]],
        labels: Collection[str],
        relations: Collection[str],
        vectors: WordVectors,
        config: MGNConfig,
        share: float,
    ) -> None:
        self.world, self.share, self.labels = config.world, share, labels
        self._on_labels, self._on_relations = (
            LabelEntailment(config, vectors),
            RelationEntailment(config, vectors),
        )
        self.said: dict[tuple[bool, str], list[str]] = defaultdict(list)
        for (kind, word, saying), count in sorted(Counter(sayings).items()):
            if saying != word and count > 1 and saying not in self.world.classes:
                self.said[kind == "relation", word] += [saying] * round(count**0.5)

        narrower = defaultdict(list)
        for premise, entry in config.entailments.labels.items():
            for conclusion in parse_entry(entry):
                narrower[conclusion].append(premise)
        near = _neighbours([*labels, *(relation.partition(" ")[0] for relation in relations)], vectors)
        self.related: dict[tuple[bool, str], list[str]] = {}
        for label in sorted(labels):
            some = random.Random(0).sample(narrower[label], min(len(narrower[label]), _MOST_NARROWER))
            self.related[False, label] = [*near[label], *sorted(self._on_labels.implied(label)), *some]
        for relation in sorted(relations):
            first, space, rest = relation.partition(" ")
            self.said[True, relation] += verb_forms(relation, vectors.rows) or ()
            forms = set(self._on_relations.forms(relation)) - {relation}
            weaker = [word for word in sorted(self._on_relations.implied(relation)) if word not in forms]
            rivals = [other for other in sorted(relations) if other.split()[-1] == relation.split()[-1]]
            self.related[True, relation] = [
                *(other + space + rest for other in near[first]),
                *(word for word in weaker if word.partition(" ")[0] in vectors.rows),
                *random.Random(0).sample(rivals, min(len(rivals), _NEIGHBOURS)),
            ]

    def __call__(self, example: GroundingExample, rng: random.Random) -> GroundingExample:
        if not example.scene.is_open:  # its world's own words are all that a program can hold
            return example
        both = zip(example.program.steps, (example.meant or example.program).steps, strict=True)
        said, meant = zip(*(self._step(*steps, rng) for steps in both), strict=True)
        scene = self._scene(example.scene, rng) if rng.random() < self.share else example.scene
        return GroundingExample(Program(said), scene, meant=Program(meant))

    def _step(self, said: Function, meant: Function, rng: random.Random) -> tuple[Function, Function]:
        if said.operation not in ("filter", "exclude", "subjects", "objects") or rng.random() > self.share:
            return said, meant
        key = said.operation in ("subjects", "objects"), meant.value
        same = self.said.get(key, [])
        if said.attribute == NAME:
            same = [*same, self.world.plural(meant.value)]
        if same and rng.random() < 0.3:
            return self.world.find_function(said.name, rng.choice(same)) or said, meant
        other = self.world.find_function(said.name, rng.choice(self.related.get(key) or [meant.value]))
        return (other, other) if other else (said, meant)

    def _scene(self, scene: Scene, rng: random.Random) -> Scene:
        chosen: dict[tuple[bool, str], str] = {}

        def other(word: str, is_relation: bool = False) -> str:
            key = is_relation, word
            if key not in chosen:
                chosen[key] = rng.choice(self.related.get(key) or [word]) if rng.random() < 0.5 else word
            return chosen[key]

        objects = [
            replace(
                item,
                attributes={name: other(value) for name, value in item.attributes.items()},
                labels=item.labels
                and tuple(
                    one if one.attribute else one._replace(value=other(one.value)) for one in item.labels
                ),
            )
            for item in scene.objects
        ]
        edges = [edge._replace(label=other(edge.label, True)) for edge in scene.edges]
        return replace(scene, objects=tuple(objects), edges=tuple(edges))

    def implied(self, arguments: Sequence[Arguments], scenes: SceneBatch) -> tuple[Tensor, Tensor]:
        labels, relations = [], []
        for own, arrays in zip(arguments, scenes.scenes, strict=True):
            chances = self._on_labels([one.word for one in own.labels], [one.value for one in arrays.labels])
            allowed = np.array([self._may_imply(one, arrays) for one in own.labels]).reshape(chances.shape)
            labels.append(IMPLIED * chances * allowed.astype(np.float32))
            stronger = self._on_relations(own.relations, arrays.relations)
            weaker = self._on_relations(arrays.relations, own.relations).T
            relations.append(np.maximum(IMPLIED * stronger, _UNSTATED * weaker))
        return padded(labels, scenes.device), padded(relations, scenes.device)

    def _may_imply(self, argument: Argument, arrays: SceneArrays) -> list[bool]:
        """Only a name implies a name, and only the world's lists give the class of a known label."""
        if argument.role in ("kind", "attribute"):
            return [label.value not in self.labels for label in arrays.labels]
        return [argument.step.attribute != NAME or label.attribute == NAME for label in arrays.labels]


def _neighbours(words: Iterable[str], vectors: WordVectors) -> dict[str, list[str]]:
    """Find the dictionary words with the nearest vectors to each word."""
    listed, others = sorted(set(words)), [word for word in vectors.words if len(word) > 2]
    found = {}
    for word, cosines in zip(listed, vectors.matrix(listed) @ vectors.matrix(others).T, strict=True):
        nearest = np.argsort(-cosines)[: _NEIGHBOURS + 1].tolist()
        found[word] = [others[at] for at in nearest if cosines[at] > _LEAST_COSINE and others[at] != word]
    return found
