"""DEAL's training curriculum. Programs assign questions to stages, but the network never sees a program."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mgn.datasets.records import Question
from mgn.training.deal.examples import DEALExample, by_picture, hold_out
from mgn.training.deal.presets import DEALRecipe
from mgn.training.engine.schedule import Schedule
from programs.program import Program

# The skills in teaching order, with their shares of the fresh questions. A slowly learned skill gets more.
SKILLS = {
    "find": 1,
    "relate": 1,
    "same": 2,
    "compare-attributes": 3,
    "compare-counts": 5,
    "and": 2,
    "or": 4,
    "chain": 4,
}
_EXAM = 500  # how many held-out questions validate a lesson


class Stage(NamedTuple):
    """One stage of the curriculum, with its settings and data."""

    name: str
    recipe: DEALRecipe
    schedule: Schedule
    examples: Sequence[DEALExample]
    validation: Sequence[DEALExample]


def skill_of(program: Program) -> str:
    """Return the entry of `SKILLS` that a CLEVR program needs beyond finding and relating objects."""
    uses = Counter(step.operation for step in program.steps)
    needs = {
        "or": uses["union"],
        "and": uses["intersect"],
        "compare-counts": uses["count"] > 1,
        "compare-attributes": uses["query"] > 1,
        "same": uses["same"],
        "chain": uses["relate"] > 1,
        "relate": uses["relate"],
    }
    return next((skill for skill, needed in needs.items() if needed), "find")


def programs_by_skill(questions: Iterable[Question]) -> dict[str, list[Program]]:
    """Group the distinct programs by skill, with the shortest first. Skills without any are left out."""
    found = defaultdict(list)
    for program in dict.fromkeys(question.program for question in questions):
        if program is not None:
            found[skill_of(program)].append(program)
    return {skill: sorted(found[skill], key=lambda one: len(one.steps)) for skill in SKILLS if skill in found}


def easy_programs(questions: Iterable[Question]) -> dict[str, set[Program]]:
    """Return the shortest third of each skill's programs."""
    return {
        skill: set(programs[: math.ceil(len(programs) / 3)])
        for skill, programs in programs_by_skill(questions).items()
    }


def lessons(
    recipe: DEALRecipe, examples: Sequence[DEALExample], easy: dict[str, set[Program]]
) -> Iterator[Stage]:
    """Yield a stage for each skill in ``easy``, from the ``examples`` whose pictures have few regions.

    A comparison, for example, gives no gradient until both objects are found, so it can only be learned where
    finding them is easy.
    """
    skills = {program: skill for skill, programs in easy.items() for program in programs}
    sorted_out = defaultdict(list)
    for example in examples:
        if len(example.regions) <= recipe.easiest_regions and (program := example.question.program):
            sorted_out[skills.get(program)].append(example)
    if recipe.plain_lessons:
        recipe = replace(recipe, alpha=0.0, beta=0.0)
    rng = random.Random(0)
    earlier: list[DEALExample] = []
    for skill in easy:
        if len(by_picture(sorted_out[skill])) > 1:
            own, held = hold_out(sorted_out[skill])
            rehearsed = rng.sample(earlier, min(len(earlier), len(own)))
            yield Stage(
                skill, recipe, recipe.lesson, own + rehearsed, rng.sample(held, min(len(held), _EXAM))
            )
            earlier += own


def by_length(
    recipe: DEALRecipe, examples: Sequence[DEALExample], validation: Sequence[DEALExample]
) -> Iterator[Stage]:
    """Yield the stages that select questions by length, and so need no programs."""
    limits = {"easiest": recipe.easiest_words, "short": recipe.short_words, "all": math.inf}
    for name, limit in limits.items():
        fitting, judging = ([one for one in part if one.length <= limit] for part in (examples, validation))
        if name == "easiest":
            fitting = [one for one in fitting if len(one.regions) <= recipe.easiest_regions]
        if fitting and judging and (schedule := getattr(recipe, name)).steps:
            yield Stage(name, recipe, schedule, fitting, judging)
