"""Augment data by using real questions as templates, and filling them with words from other scene graphs."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from executor.interpreter import run
from executor.scene import HALF_ATTRIBUTES, LIKELY, Scene
from mgn.datasets.open_scenes import SIDES
from mgn.datasets.records import Question
from programs.catalogue import Function
from programs.operations import BOOLEAN, SET
from programs.program import Program
from programs.world import World

_TRIES = 12  # scenes to try for one question
_LINKS = ("subjects", "objects")
_FILTERS = ("filter", "exclude")
_OPPOSITES = {a: b for pair in (SIDES, ("left", "right"), ("top", "bottom")) for a, b in (pair, pair[::-1])}


class _Graph:
    """A scene indexed for traversal, with each object's name, other labels and edges."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.names = [item.attributes.get("name", "") for item in scene.objects]
        self.labels = [
            [label.value for label in item.holding if label.attribute != "name"] for item in scene.objects
        ]
        self.items = [item for item, name in enumerate(self.names) if name and item != scene.setting]
        self.links: dict[str, list[list[tuple[str, int]]]] = {
            link: [[] for _ in scene.objects] for link in _LINKS
        }
        for subject, label, reference, probability in scene.edges_that(bool):
            if probability > LIKELY:
                self.links["subjects"][subject].append((label, reference))
                self.links["objects"][reference].append((label, subject))


class _Slot(NamedTuple):
    """The span of a program's word in the question text."""

    start: int
    end: int
    plural: bool  # the text has the plural of the program's word


class _Template:
    """A question with a slot for each program word that appears verbatim exactly once in its text.

    Class names are not slots, so that "Which animal ..." is still asked about an animal.
    """

    def __init__(self, question: Question, world: World) -> None:
        assert question.program is not None
        self.question, self.steps, self.inputs = question, question.program.steps, question.program.inputs
        self.words = [
            step.value.split("|") if step.operation in (*_FILTERS, *_LINKS, "choose") else []
            for step in self.steps
        ]
        every = [word for words in self.words for word in words]
        self.slots: dict[str, _Slot] = {}
        text = question.question.lower()
        for word in sorted(every, key=len, reverse=True):
            found = [(start, form) for form in {word, world.plural(word)} for start in _places(form, text)]
            for start, form in found:
                text = text[:start] + "#" * len(form) + text[start + len(form) :]
                if len(found) == every.count(word) == 1 and len(world.covered(word)) <= 4:
                    self.slots[word] = _Slot(start, start + len(form), form != word)
        # The steps that describe something which the question presupposes.
        self.granted: set[int] = set()
        for index in reversed(range(len(self.steps))):
            if index in self.granted or self.steps[index].operation == "the":
                self.granted.update(self.inputs[index])

    def chain(self, index: int) -> list[int]:
        """Return a step's index, that of its last input, that of the input's last input, and so on."""
        return [index, *(self.chain(self.inputs[index][-1]) if self.inputs[index] else ())]


def _places(word: str, text: str) -> list[int]:
    """Return the offsets at which ``word`` occurs in ``text`` as a whole word."""
    starts = [start for start in range(len(text)) if text.startswith(word, start)] if word in text else []
    return [at for at in starts if not (text[at - 1 : at] + text[at + len(word) :][:1]).strip(" ?,.'")]


class TemplateFiller:
    """Generates new questions by fitting existing ones to other scene graphs.

    It follows a program from its answer down to its last noun, along the edges of a graph, and replaces each
    word that does not fit with one that does. The interpreter then computes the answer.
    """

    def __init__(self, scenes: Sequence[Scene], world: World, rng: random.Random) -> None:
        self.world, self.rng = world, rng
        self.graphs = list(map(_Graph, scenes))
        self.names = [graph.names[item] for graph in self.graphs for item in graph.items]
        self.labels = [
            word for one in self.graphs for own in one.labels for word in own if word not in _OPPOSITES
        ]
        labelled = Counter(self.labels)
        self.nouns = {word for word, count in Counter(self.names).items() if count > labelled[word]}
        self.rows: dict[str, list[int]] = defaultdict(list)  # a word → the scenes that have it
        for row, graph in enumerate(self.graphs):
            words = [*graph.names, *(word for own in graph.labels for word in own)]
            for word in dict.fromkeys([*words, *(edge.label for edge in graph.scene.edges)]):
                self.rows[word].append(row)
        self.having = lru_cache(None)(self._having)
        self.covered = lru_cache(None)(world.covered)
        self.kin = lru_cache(None)(self._kin)

    def _having(self, word: str) -> list[int]:
        return [row for label in sorted(self.covered(word)) for row in self.rows.get(label, ())]

    def _kin(self, word: str) -> list[str]:
        """Return the members of the word's smallest class, such as the colours for "red"."""
        if word in _OPPOSITES:
            return [word, _OPPOSITES[word]]
        classes = [members for members in self.world.classes.values() if word in members]
        smallest = min(classes, key=len, default=())
        return list(smallest)

    def ask(self, question: Question, times: int, ill_posed: float) -> Iterator[tuple[Question, int]]:
        """Yield up to ``times`` variants of a question, each with the index of its scene.

        Yes and no are about equally frequent. A fraction ``ill_posed`` have a program that fails, and the
        answer None.
        """
        template = _Template(question, self.world)
        is_binary = template.steps[-1].output == BOOLEAN
        for _ in range(times):
            wanted = self.rng.choice(("yes", "no")) if is_binary else "any"
            if template.granted and self.rng.random() < ill_posed:
                wanted = "none"
            tries = (self._try(template, wanted) for _ in range(_TRIES))
            if found := next(filter(None, tries), None):
                yield found

    def _try(self, template: _Template, wanted: str) -> tuple[Question, int] | None:
        row = self._scene_for(template)
        walk = _Walk(self, template, self.graphs[row], self._spoiled(template, wanted))
        if not walk.fit_result(len(template.steps) - 1):
            return None
        program = Program(tuple(map(walk.refilled_step, template.steps, template.words)))
        execution = run(program, self.graphs[row].scene)
        values = zip(program.steps, execution.values, strict=False)
        if any(step.operation == "the" and len(value) > 1 for step, value in values):
            return None  # the interpreter would answer for most of them, but people ask about one
        if wanted not in (("none",) if execution.answer is None else ("any", execution.answer)):
            return None
        text = walk.refilled_text()
        return Question(text, answer=execution.answer, program=program, generated=True), row

    def _scene_for(self, template: _Template) -> int:
        """Sample a scene that has the rarest fixed word. Each slot's word is sometimes treated as fixed."""
        words = [word for words in template.words for word in words]
        fixed = [word for word in words if word not in template.slots or self.rng.random() < 0.15]
        fixed += [step.value for step in template.steps if step.operation in ("describe", "alike")]
        having = [rows for word in fixed if (rows := self.having(word))]
        return self.rng.choice(min(having, key=len) if having else range(len(self.graphs)))

    def _spoiled(self, template: _Template, wanted: str) -> set[int]:
        """Choose the steps that must not fit: a presupposed one, or up to one before each ``exist``."""
        worded = [index for index, words in enumerate(template.words) if words]
        if wanted == "none":
            granted = [index for index in worded if index in template.granted]
            return set(self.rng.sample(granted, min(1, len(granted))))
        tests = [index for index, step in enumerate(template.steps) if step.operation == "exist"]
        spoiled = set()
        for test in tests:
            free = [
                index for index in template.chain(test) if index in worded and index not in template.granted
            ]
            chance = {"yes": 0.4 * (len(tests) > 1), "no": 1 - 0.3 * (len(tests) > 1)}.get(wanted, 0)
            if free and self.rng.random() < chance:
                spoiled.add(self.rng.choice(free))
        return spoiled


class _Walk:
    """One attempt to fit a template to a graph. ``chosen`` maps its words to their replacements."""

    def __init__(
        self, refiller: TemplateFiller, template: _Template, graph: _Graph, spoiled: set[int]
    ) -> None:
        self.refiller, self.template, self.graph, self.spoiled = refiller, template, graph, spoiled
        self.rng = refiller.rng
        self.chosen: dict[str, str] = {}

    def fit_result(self, index: int) -> bool:
        """Choose words for a step that does not output a set, and return whether that succeeded."""
        step, inputs = self.template.steps[index], self.template.inputs[index]
        if SET not in step.inputs:
            return all(map(self.fit_result, inputs))
        items = self.rng.sample(self.graph.items, len(self.graph.items))
        if step.operation == "relation":
            options = step.value.split("|")
            pairs = (
                (i, j) for i in items for label, j in self.graph.links["subjects"][i] if label in options
            )
            return any(self.fit_set(inputs[0], i) and self.fit_set(inputs[1], j) for i, j in pairs)
        if step.operation in ("describe", "alike") and step.value not in ("name", *HALF_ATTRIBUTES):
            kind = step.options[0].covered
            items = [i for i in items if not kind.isdisjoint((self.graph.names[i], *self.graph.labels[i]))]
        if step.operation in ("alike", "common") and self.rng.random() < 0.5:  # few pairs are alike by chance
            kind = self.rng.choice(step.options).covered
            counts = Counter(word for item in items for word in self.graph.labels[item] if word in kind)
            shared = next((word for word, count in counts.items() if count > 1), None)
            items = [item for item in items if shared in self.graph.labels[item]]
        waiting = iter(items)  # each input gets another object
        return all(
            any(self._fit_options(index, item) and self.fit_set(source, item) for item in waiting)
            for source in inputs
        )

    def fit_set(self, index: int, item: int) -> bool:
        """Choose words so that the step's set contains ``item``, except that spoiled steps must not fit."""
        step, inputs = self.template.steps[index], self.template.inputs[index]
        if step.operation in _LINKS:
            return self._fit_link(index, item)
        if step.operation in _FILTERS:
            is_name = step.attribute == "name"
            own = [self.graph.names[item]] if is_name else self.graph.labels[item]
            should_hold = (index in self.spoiled) == (step.operation == "exclude")
            if not self._choose(step.value, own, is_name, should_hold):
                return False
        return all(self.fit_set(source, item) for source in inputs)

    def _fit_link(self, index: int, item: int) -> bool:
        step, (source,) = self.template.steps[index], self.template.inputs[index]
        word, links = step.value, self.graph.links[step.operation][item]
        if word in self.template.slots:
            # Left and right far outnumber the other relations, so they only replace each other.
            links = [link for link in links if (link[0] in SIDES) == (word in SIDES)]
        else:
            links = [link for link in links if link[0] == word]
        links = self.rng.sample(links, min(len(links), 4))
        if index in self.spoiled and word in SIDES and self.rng.random() < 0.7:
            links = [(_OPPOSITES[label], other) for label, other in links if word in self.template.slots]
        elif index in self.spoiled:
            links = [(links[0][0] if links else word, self.rng.choice(self.graph.items))]
        for label, other in links:
            if self.fit_set(source, other):
                self.chosen[word] = label
                return True
        return False

    def _fit_options(self, index: int, item: int) -> bool:
        """Give a ``choose`` step one option that the object has, and one that it lacks."""
        options = self.template.words[index]
        if len(options) != 2:
            return True
        right, wrong = self.rng.sample(options, 2)
        is_name = self.refiller.nouns.issuperset(options)
        own = [self.graph.names[item]] if is_name else self.graph.labels[item]
        return self._choose(right, own, is_name, True) and self._choose(wrong, own, is_name, False)

    def _choose(self, word: str, own: list[str], is_name: bool, should_hold: bool) -> bool:
        """Keep or replace ``word`` so that it is among the object's ``own`` words only if ``should_hold``."""
        refiller, is_free = self.refiller, word in self.template.slots
        self.chosen.pop(word, None)
        is_right = refiller.covered(word).isdisjoint(own) != should_hold
        if not is_free or (is_right and (should_hold or self.rng.random() < 0.3)):
            return is_right
        kin = refiller.kin(word)
        if should_hold:
            words = own if is_name else [one for one in own if (one in kin if kin else one not in _OPPOSITES)]
        else:
            # The hardest wrong word is one that another object of the scene has.
            near = self.graph.names if is_name else self.rng.choice(self.graph.labels)
            near = [
                one for one in near if one and (is_name or (one in kin if kin else one not in _OPPOSITES))
            ]
            far = kin or (refiller.names if is_name else refiller.labels) or [word]
            drawn = self.rng.choice(near if near and self.rng.random() < 0.6 else far)
            words = [drawn] if refiller.covered(drawn).isdisjoint(own) else []
        if words:
            self.chosen[word] = self.rng.choice(words)
        return bool(words)

    def refilled_step(self, step: Function, words: list[str]) -> Function:
        value = "|".join(self.chosen.get(word, word) for word in words)
        return (words and value != step.value and self.refiller.world.find_function(step.name, value)) or step

    def refilled_text(self) -> str:
        text, world = self.template.question.question, self.refiller.world
        for word, slot in sorted(self.template.slots.items(), key=lambda item: -item[1].start):
            if (new := self.chosen.get(word, word)) != word:
                text = (
                    text[: slot.start] + (world.longest_form(new) if slot.plural else new) + text[slot.end :]
                )
        return text
