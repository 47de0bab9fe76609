"""Questions and captions about real scene graphs, of GQA's kinds and in plain wording."""

import random
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from executor.interpreter import run
from executor.scene import Scene
from mgn.datasets.records import Question
from programs.errors import ProgramError
from programs.notation import from_tokens
from programs.world import World

_TRIES = 8
_KINDS = ("color", "material", "size", "shape", "pose")
_POSITIONS = {"left": "on the left", "right": "on the right", "top": "at the top", "bottom": "at the bottom"}


class _Said(NamedTuple):
    text: str
    tokens: list[str]  # in prefix order


class _Fact(NamedTuple):
    """An edge, as one of its ends sees it."""

    operation: str  # "subjects" if that end is the subject
    relation: str
    other: int


class _Words:
    """What all the scenes hold, as often as they hold it: the source of wrong words."""

    def __init__(self, scenes: Sequence[Scene], world: World) -> None:
        objects = [item for scene in scenes for item in scene.objects]
        self.names = [item.attributes["name"] for item in objects if "name" in item.attributes]
        self.labels = [label.value for item in objects for label in item.holding if not label.attribute]
        self.relations = [edge.label for scene in scenes for edge in scene.edges]
        self.classes: dict[str, list[str]] = {}
        for name in world.classes:
            for word in sorted(world.covered(name) - {name}):
                self.classes.setdefault(word, []).append(name)


class _Asker:
    def __init__(self, scene: Scene, words: _Words, world: World, rng: random.Random) -> None:
        self.scene, self.words, self.world, self.rng = scene, words, world, rng
        named = (index for index, item in enumerate(scene.objects) if "name" in item.attributes)
        self.named = [index for index in named if index != scene.setting]
        self.facts: list[list[_Fact]] = [[] for _ in scene.objects]
        edges = [edge[:3] for edge in scene.edges] * 4  # or left and right would drown the rest
        for relation, related in scene.relationships.items():
            edges += [(i, relation, j) for j, subjects in enumerate(related) for i in subjects[:3]]
        for subject, relation, reference in edges:
            if subject in self.named and reference in self.named:
                self.facts[subject].append(_Fact("subjects", relation, reference))
                self.facts[reference].append(_Fact("objects", relation, subject))

    def labels(self, item: int) -> list[str]:
        return [label.value for label in self.scene.objects[item].holding if not label.attribute]

    def name(self, item: int, general: float = 0.2) -> str:
        name = self.scene.objects[item].attributes["name"]
        classes = self.words.classes.get(name)
        return self.rng.choice(classes) if classes and self.rng.random() < general else name

    def other(self, word: str, every: list[str]) -> str:
        """Another word, often of the same class."""
        classes = self.words.classes.get(word)
        if classes and self.rng.random() < 0.5:
            return self.rng.choice(self.world.classes[self.rng.choice(classes)])
        return self.rng.choice(every or [word])

    def perhaps_wrong(self, word: str, every: list[str], share: float = 0.5) -> str:
        return self.other(word, every) if self.rng.random() < share else word

    def the(self, item: int, general: float = 0.2, linked: float = 0.3) -> _Said:
        """Describes the object, and no other if a few tries can."""
        for _ in range(_TRIES):
            name = self.name(item, general)
            text, tokens = name, [f"filter_name[{name}]"]
            if (labels := self.labels(item)) and self.rng.random() < 0.3:
                label = self.rng.choice(labels)
                text, tokens = f"{label} {text}", [f"filter[{label}]", *tokens]
            rest = _Said("", ["scene"])
            if self.facts[item] and self.rng.random() < linked:
                rest = self.clause(self.rng.choice(self.facts[item]), "that")
            said = _Said(f"the {text} {rest.text}".strip(), ["the", *tokens, *rest.tokens])
            if len(run(from_tokens(said.tokens[1:], self.world), self.scene).values[-1]) <= 1:
                break
        return said

    def clause(self, fact: _Fact, pronoun: str) -> _Said:
        other = self.the(fact.other, linked=0)
        text = (
            f"is {fact.relation} {other.text}"
            if fact.operation == "subjects"
            else f"{other.text} is {fact.relation}"
        )
        return _Said(f"{pronoun} {text}", [f"{fact.operation}[{fact.relation}]", *other.tokens])

    def name_by_relation(self, item: int) -> _Said:
        clause = self.clause(self.rng.choice(self.facts[item]), "that")
        kind = self.name(item, general=1)
        tokens = ["describe[name]", "the", f"filter_name[{kind}]", *clause.tokens]
        return _Said(f"What is the {kind} {clause.text} called?", tokens)

    def name_by_class(self, item: int) -> _Said:
        said = self.the(item, general=1)
        return _Said(f"What is the name of {said.text}?", ["describe[name]", *said.tokens])

    def attribute(self, item: int) -> _Said:
        kinds = [kind for kind in _KINDS if self.world.covered(kind).intersection(self.labels(item))]
        kind, said = self.rng.choice(kinds), self.the(item)
        return _Said(f"What {kind} is {said.text}?", [f"describe[{kind}]", *said.tokens])

    def verify(self, item: int) -> _Said:
        label, said = (
            self.perhaps_wrong(self.rng.choice(self.labels(item)), self.words.labels),
            self.the(item),
        )
        return _Said(f"Does {said.text} look {label}?", ["exist", f"filter[{label}]", *said.tokens])

    def position(self, item: int) -> _Said:
        said, side = self.the(item), self.rng.choice(list(_POSITIONS))
        if self.rng.random() < 0.3:
            return _Said(f"On which side is {said.text}?", ["describe[hposition]", *said.tokens])
        return _Said(f"Is {said.text} {_POSITIONS[side]}?", ["exist", f"filter[{side}]", *said.tokens])

    def choose(self, item: int) -> _Said:
        if self.rng.random() < 0.4:
            word, every, said = self.name(item, 0), self.words.names, self.the(item, general=1)
        else:
            word, every, said = self.rng.choice(self.labels(item)), self.words.labels, self.the(item)
        first, second = self.rng.sample([word, self.other(word, every)], 2)
        return _Said(
            f"What is {said.text}, {first} or {second}?", [f"choose[{first}|{second}]", *said.tokens]
        )

    def exists(self, item: int) -> _Said:
        name = self.perhaps_wrong(self.name(item), self.words.names, 0.4)
        if (labels := self.labels(item)) and self.rng.random() < 0.4:
            label, negated = (
                self.perhaps_wrong(self.rng.choice(labels), self.words.labels),
                self.rng.random() < 0.4,
            )
            tokens = [
                "exist",
                f"{'exclude' if negated else 'filter'}[{label}]",
                f"filter_name[{name}]",
                "scene",
            ]
            return _Said(f"Is there any {name} that is {'not ' * negated}{label}?", tokens)
        return _Said(f"Is there any {name}?", ["exist", f"filter_name[{name}]", "scene"])

    def exists_by_relation(self, item: int) -> _Said:
        fact, name = (
            self.rng.choice(self.facts[item]),
            self.perhaps_wrong(self.name(item), self.words.names, 0.3),
        )
        wrong = self.rng.choice([self.words.relations, list(self.scene.relationships)])
        clause = self.clause(fact._replace(relation=self.perhaps_wrong(fact.relation, wrong, 0.3)), "that")
        return _Said(f"Is there any {name} {clause.text}?", ["exist", f"filter_name[{name}]", *clause.tokens])

    def compare(self, item: int) -> _Said:
        other = self.rng.choice([index for index in self.named if index != item and self.labels(index)])
        kind, first, second = self.rng.choice(_KINDS[:2]), self.the(item, linked=0), self.the(other, linked=0)
        return _Said(
            f"Do {first.text} and {second.text} have the same {kind}?",
            [f"alike[{kind}]", *first.tokens, *second.tokens],
        )

    def count(self, item: int) -> _Said:
        name = self.name(item)
        return _Said(
            f"How many {self.world.plural(name)} are there?", ["count", f"filter_name[{name}]", "scene"]
        )

    def caption(self, item: int) -> _Said:
        fact = self.rng.choice([fact for fact in self.facts[item] if fact.operation == "subjects"])
        relation = self.perhaps_wrong(fact.relation, self.words.relations, 0.25)
        words, tokens = [], ["exist"]
        for end in (item, fact.other):
            if (labels := self.labels(end)) and self.rng.random() < 0.5:
                words.append(self.perhaps_wrong(self.rng.choice(labels), self.words.labels, 0.25))
                tokens.append(f"filter[{words[-1]}]")
            words += [self.name(end, 0), relation]
            tokens += [f"filter_name[{words[-2]}]", f"subjects[{relation}]"]
        return _Said(" ".join(words[:-1]), [*tokens[:-1], "scene"])


_FAMILIES: dict[Callable[[_Asker, int], _Said], int] = {
    _Asker.name_by_relation: 6,
    _Asker.name_by_class: 3,
    _Asker.attribute: 5,
    _Asker.verify: 5,
    _Asker.position: 2,
    _Asker.choose: 4,
    _Asker.exists: 5,
    _Asker.exists_by_relation: 6,
    _Asker.compare: 1,
    _Asker.count: 1,
    _Asker.caption: 3,
}


def graph_questions(
    scenes: Sequence[Scene], per_scene: int, world: World, rng: random.Random
) -> Iterator[Question]:
    """Only objects that have the attribute ``name`` are asked about."""
    words, count = _Words(scenes, world), 0
    for scene in scenes:
        asker, asked = _Asker(scene, words, world, rng), set[str]()
        for family in rng.choices(list(_FAMILIES), list(_FAMILIES.values()), k=3 * per_scene):
            try:
                said = family(asker, rng.choice(asker.named))
                program = from_tokens(said.tokens, world)
            except (IndexError, ProgramError):  # the object has nothing to ask this about
                continue
            answer = run(program, scene).answer
            if answer is not None and said.text not in asked and len(asked) < per_scene:
                asked.add(said.text)
                yield Question(
                    said.text,
                    count,
                    scene.image_index,
                    scene.image_filename,
                    scene.split,
                    answer,
                    program,
                    family.__name__,
                    generated=True,
                )
                count += 1
