"""Generate GQA-style questions and captions about real scene graphs from simple templates."""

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


class _Utterance(NamedTuple):
    """A question or phrase, with the program tokens that it stands for."""

    text: str
    tokens: list[str]  # in prefix order


class _Fact(NamedTuple):
    """An edge from the point of view of one of its ends."""

    operation: str  # "subjects" if that end is the subject
    relation: str
    other: int


class _WordPool:
    """The words of all scenes, with repeats, from which distractors are sampled."""

    def __init__(self, scenes: Sequence[Scene], world: World) -> None:
        objects = [item for scene in scenes for item in scene.objects]
        self.names = [item.attributes["name"] for item in objects if "name" in item.attributes]
        self.labels = [label.value for item in objects for label in item.holding if not label.attribute]
        self.relations = [edge.label for scene in scenes for edge in scene.edges]
        self.classes: dict[str, list[str]] = {}
        for name in world.classes:
            for word in sorted(world.covered(name) - {name}):
                self.classes.setdefault(word, []).append(name)


class _QuestionWriter:
    """Generates questions about one scene. `_FAMILIES` lists the methods that make a whole question."""

    def __init__(self, scene: Scene, words: _WordPool, world: World, rng: random.Random) -> None:
        self.scene, self.words, self.world, self.rng = scene, words, world, rng
        named = (index for index, item in enumerate(scene.objects) if "name" in item.attributes)
        self.named = [index for index in named if index != scene.setting]
        self.facts: list[list[_Fact]] = [[] for _ in scene.objects]
        edges = [edge[:3] for edge in scene.edges] * 4  # so that left and right do not dominate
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
        """Sample a distractor for ``word``, often from the same class."""
        classes = self.words.classes.get(word)
        if classes and self.rng.random() < 0.5:
            return self.rng.choice(self.world.classes[self.rng.choice(classes)])
        return self.rng.choice(every or [word])

    def perhaps_wrong(self, word: str, every: list[str], share: float = 0.5) -> str:
        return self.other(word, every) if self.rng.random() < share else word

    def the(self, item: int, general: float = 0.2, linked: float = 0.3) -> _Utterance:
        """Describe the object, trying a few times for a description that fits no other."""
        for _ in range(_TRIES):
            name = self.name(item, general)
            text, tokens = name, [f"filter_name[{name}]"]
            if (labels := self.labels(item)) and self.rng.random() < 0.3:
                label = self.rng.choice(labels)
                text, tokens = f"{label} {text}", [f"filter[{label}]", *tokens]
            rest = _Utterance("", ["scene"])
            if self.facts[item] and self.rng.random() < linked:
                rest = self.clause(self.rng.choice(self.facts[item]), "that")
            said = _Utterance(f"the {text} {rest.text}".strip(), ["the", *tokens, *rest.tokens])
            if len(run(from_tokens(said.tokens[1:], self.world), self.scene).values[-1]) <= 1:
                break
        return said

    def clause(self, fact: _Fact, pronoun: str) -> _Utterance:
        other = self.the(fact.other, linked=0)
        text = (
            f"is {fact.relation} {other.text}"
            if fact.operation == "subjects"
            else f"{other.text} is {fact.relation}"
        )
        return _Utterance(f"{pronoun} {text}", [f"{fact.operation}[{fact.relation}]", *other.tokens])

    def name_by_relation(self, item: int) -> _Utterance:
        clause = self.clause(self.rng.choice(self.facts[item]), "that")
        kind = self.name(item, general=1)
        tokens = ["describe[name]", "the", f"filter_name[{kind}]", *clause.tokens]
        return _Utterance(f"What is the {kind} {clause.text} called?", tokens)

    def name_by_class(self, item: int) -> _Utterance:
        said = self.the(item, general=1)
        return _Utterance(f"What is the name of {said.text}?", ["describe[name]", *said.tokens])

    def attribute(self, item: int) -> _Utterance:
        kinds = [kind for kind in _KINDS if self.world.covered(kind).intersection(self.labels(item))]
        kind, said = self.rng.choice(kinds), self.the(item)
        return _Utterance(f"What {kind} is {said.text}?", [f"describe[{kind}]", *said.tokens])

    def verify(self, item: int) -> _Utterance:
        label, said = (
            self.perhaps_wrong(self.rng.choice(self.labels(item)), self.words.labels),
            self.the(item),
        )
        return _Utterance(f"Does {said.text} look {label}?", ["exist", f"filter[{label}]", *said.tokens])

    def position(self, item: int) -> _Utterance:
        said, side = self.the(item), self.rng.choice(list(_POSITIONS))
        if self.rng.random() < 0.3:
            return _Utterance(f"On which side is {said.text}?", ["describe[hposition]", *said.tokens])
        return _Utterance(f"Is {said.text} {_POSITIONS[side]}?", ["exist", f"filter[{side}]", *said.tokens])

    def choose(self, item: int) -> _Utterance:
        if self.rng.random() < 0.4:
            word, every, said = self.name(item, 0), self.words.names, self.the(item, general=1)
        else:
            word, every, said = self.rng.choice(self.labels(item)), self.words.labels, self.the(item)
        first, second = self.rng.sample([word, self.other(word, every)], 2)
        return _Utterance(
            f"What is {said.text}, {first} or {second}?", [f"choose[{first}|{second}]", *said.tokens]
        )

    def exists(self, item: int) -> _Utterance:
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
            return _Utterance(f"Is there any {name} that is {'not ' * negated}{label}?", tokens)
        return _Utterance(f"Is there any {name}?", ["exist", f"filter_name[{name}]", "scene"])

    def exists_by_relation(self, item: int) -> _Utterance:
        fact, name = (
            self.rng.choice(self.facts[item]),
            self.perhaps_wrong(self.name(item), self.words.names, 0.3),
        )
        wrong = self.rng.choice([self.words.relations, list(self.scene.relationships)])
        clause = self.clause(fact._replace(relation=self.perhaps_wrong(fact.relation, wrong, 0.3)), "that")
        return _Utterance(
            f"Is there any {name} {clause.text}?", ["exist", f"filter_name[{name}]", *clause.tokens]
        )

    def compare(self, item: int) -> _Utterance:
        other = self.rng.choice([index for index in self.named if index != item and self.labels(index)])
        kind, first, second = self.rng.choice(_KINDS[:2]), self.the(item, linked=0), self.the(other, linked=0)
        return _Utterance(
            f"Do {first.text} and {second.text} have the same {kind}?",
            [f"alike[{kind}]", *first.tokens, *second.tokens],
        )

    def count(self, item: int) -> _Utterance:
        name = self.name(item)
        return _Utterance(
            f"How many {self.world.plural(name)} are there?", ["count", f"filter_name[{name}]", "scene"]
        )

    def caption(self, item: int) -> _Utterance:
        fact = self.rng.choice([fact for fact in self.facts[item] if fact.operation == "subjects"])
        relation = self.perhaps_wrong(fact.relation, self.words.relations, 0.25)
        words, tokens = [], ["exist"]
        for end in (item, fact.other):
            if (labels := self.labels(end)) and self.rng.random() < 0.5:
                words.append(self.perhaps_wrong(self.rng.choice(labels), self.words.labels, 0.25))
                tokens.append(f"filter[{words[-1]}]")
            words += [self.name(end, 0), relation]
            tokens += [f"filter_name[{words[-2]}]", f"subjects[{relation}]"]
        return _Utterance(" ".join(words[:-1]), [*tokens[:-1], "scene"])


_FAMILIES: dict[Callable[[_QuestionWriter, int], _Utterance], int] = {
    _QuestionWriter.name_by_relation: 6,
    _QuestionWriter.name_by_class: 3,
    _QuestionWriter.attribute: 5,
    _QuestionWriter.verify: 5,
    _QuestionWriter.position: 2,
    _QuestionWriter.choose: 4,
    _QuestionWriter.exists: 5,
    _QuestionWriter.exists_by_relation: 6,
    _QuestionWriter.compare: 1,
    _QuestionWriter.count: 1,
    _QuestionWriter.caption: 3,
}


def graph_questions(
    scenes: Sequence[Scene], per_scene: int, world: World, rng: random.Random
) -> Iterator[Question]:
    """Yield up to ``per_scene`` questions per scene, about the objects that have a ``name`` attribute."""
    words, count = _WordPool(scenes, world), 0
    for scene in scenes:
        asker, asked = _QuestionWriter(scene, words, world, rng), set[str]()
        for family in rng.choices(list(_FAMILIES), list(_FAMILIES.values()), k=3 * per_scene):
            try:
                said = family(asker, rng.choice(asker.named))
                program = from_tokens(said.tokens, world)
            except (IndexError, ProgramError):  # this family does not apply to the object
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
