"""The stages of DEAL's training. Programs sort the questions into them; the network never sees one."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mgn.datasets.records import Question
from mgn.training.deal.examples import TrainingExample, by_picture, hold_out
from mgn.training.deal.presets import Recipe
from mgn.training.engine.schedule import Schedule
from programs.program import Program

# In the order in which they are taught. Each has a share of the fresh questions, by how slowly it is learned.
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
_EXAM = 500  # the held-out questions that tell whether a lesson is learned


class Stage(NamedTuple):
    name: str
    recipe: Recipe
    schedule: Schedule
    examples: Sequence[TrainingExample]
    validation: Sequence[TrainingExample]


def skill_of(program: Program) -> str:
    """The one of `SKILLS` that a program of CLEVR's kinds adds to finding objects and relating them."""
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
    """The distinct programs of each skill that has any, the shortest first."""
    found = defaultdict(list)
    for program in dict.fromkeys(question.program for question in questions):
        if program is not None:
            found[skill_of(program)].append(program)
    return {skill: sorted(found[skill], key=lambda one: len(one.steps)) for skill in SKILLS if skill in found}


def easy_programs(questions: Iterable[Question]) -> dict[str, set[Program]]:
    """The shortest third of each skill's programs."""
    return {
        skill: set(programs[: math.ceil(len(programs) / 3)])
        for skill, programs in programs_by_skill(questions).items()
    }


def lessons(
    recipe: Recipe, examples: Sequence[TrainingExample], easy: dict[str, set[Program]]
) -> Iterator[Stage]:
    """A stage for each skill of ``easy``, from those of ``examples`` that are about few regions.

    A comparison, say, gives no gradient until both objects are found, and so is learned only where that
    is easy.
    """
    skills = {program: skill for skill, programs in easy.items() for program in programs}
    sorted_out = defaultdict(list)
    for example in examples:
        if len(example.regions) <= recipe.easiest_regions and (program := example.question.program):
            sorted_out[skills.get(program)].append(example)
    if recipe.plain_lessons:
        recipe = replace(recipe, alpha=0.0, beta=0.0)
    rng = random.Random(0)
    earlier: list[TrainingExample] = []
    for skill in easy:
        if len(by_picture(sorted_out[skill])) > 1:
            own, held = hold_out(sorted_out[skill])
            rehearsed = rng.sample(earlier, min(len(earlier), len(own)))
            yield Stage(
                skill, recipe, recipe.lesson, own + rehearsed, rng.sample(held, min(len(held), _EXAM))
            )
            earlier += own


def by_length(
    recipe: Recipe, examples: Sequence[TrainingExample], validation: Sequence[TrainingExample]
) -> Iterator[Stage]:
    """The stages that need no programs."""
    limits = {"easiest": recipe.easiest_words, "short": recipe.short_words, "all": math.inf}
    for name, limit in limits.items():
        fitting, judging = ([one for one in part if one.length <= limit] for part in (examples, validation))
        if name == "easiest":
            fitting = [one for one in fitting if len(one.regions) <= recipe.easiest_regions]
        if fitting and judging and (schedule := getattr(recipe, name)).steps:
            yield Stage(name, recipe, schedule, fitting, judging)
