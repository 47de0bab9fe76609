"""Generating simple questions on whether something is present. Users often ask these, but GQA has few."""

import random
from collections.abc import Sequence
from itertools import chain
from typing import TypeVar

from mgn.datasets.records import Question
from mgn.perception.photographs.network import PRESUPPOSED
from mgn.perception.photographs.roles import step_roles
from mgn.training.photographs.cooccurrence import Fact, facts_of_program
from programs.world import World

_EACH = 3  # how many yes and no questions a picture gets about each of names, facts and directions
_CLASSES = "person", "animal", "vehicle", "furniture", "food"
T = TypeVar("T")


def _some(items: list[T], rng: random.Random) -> list[T]:
    return rng.sample(items, min(_EACH, len(items)))


def _shown(questions: Sequence[Question], world: World) -> list[str]:
    """Return the names that a picture's questions presuppose, and their broad classes."""
    names = {
        step.value
        for program in filter(None, (one.program for one in questions))
        for step, role in zip(program.steps, step_roles(program), strict=True)
        if step.operation == "filter" and step.attribute == "name" and role == PRESUPPOSED
    }
    return sorted(names | {name for name in _CLASSES if names & world.covered(name)})


def _facts(questions: Sequence[Question]) -> list[Fact]:
    """Return the attributes and relations of named things that a picture's questions presuppose."""
    programs = filter(None, (one.program for one in questions))
    return sorted({fact for program in programs for fact in facts_of_program(program) if fact[0] and fact[2]})


def _phrase(fact: Fact) -> str:
    first, relation, second = fact
    return f"{first} {relation} a {second}" if relation else f"{first} {second}"


def _direction_questions(facts: list[Fact], world: World, rng: random.Random) -> list[Question]:
    """Ask about relations that hold, and about their reverses, in which both objects are still present."""
    directed = [
        (subject, relation, reference)
        for subject, relation, reference in facts
        if relation
        and relation not in world.converses_of.get(relation, ())
        and world.covered(subject).isdisjoint(world.covered(reference))
    ]
    return [
        Question(f"Is the {first} {relation} the {second}?", answer=answer)
        for subject, relation, reference in _some(directed, rng)
        for first, second, answer in ((subject, reference, "yes"), (reference, subject, "no"))
    ]


def presence_questions(by_picture: Sequence[Sequence[Question]], world: World) -> list[list[Question]]:
    """Generate yes/no questions for each picture from what its real questions presuppose.

    An object counts as absent if another picture shows it and none of this picture's questions or answers
    mentions anything like it. Another picture's fact counts as false if this picture shows one of its objects
    and never mentions its other word. These labels are sometimes wrong. For people they are wrong too often,
    since one person has many names and passers-by go unmentioned, so no person is ever taken to be absent.
    """
    rng, shown = random.Random(0), [_shown(own, world) for own in by_picture]
    known = list(map(_facts, by_picture))
    all_names, all_facts, made = list(chain(*shown)), list(chain(*known)), []
    for own, names, facts in zip(by_picture, shown, known, strict=True):
        said = {step.value for one in own if one.program for step in one.program.steps}
        said |= {one.answer for one in own if one.answer}
        unsaid = {word for word in {*all_names, *chain(*all_facts)} if said.isdisjoint(world.covered(word))}
        absent = [name for name in all_names if name in unsaid]
        false = [
            fact
            for fact in all_facts
            if (fact[0] in unsaid and fact[2] in names)
            or (fact[1] and fact[0] in names and fact[2] in unsaid)
        ]
        shown_names, absent_names = _some(names, rng), _some(absent, rng)
        true_facts, false_facts = _some(facts, rng), _some(false, rng)
        people = unsaid & world.covered("person")
        phrases = {
            "yes": [*shown_names, *map(_phrase, true_facts)] * 2,  # unlike a "no", these are certain
            "no": [name for name in absent_names if name not in people]
            + [_phrase(fact) for fact in false_facts if people.isdisjoint(fact)],
        }
        asked = [
            Question(f"Is there a {phrase}?", answer=answer)
            for answer, some in phrases.items()
            for phrase in some
        ]
        made.append(asked + _direction_questions(facts, world, rng))
    return made
