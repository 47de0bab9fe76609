"""Data augmentation for DEAL: the training questions are asked again about newly generated scenes."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.datasets.regions import Regions, scene_regions
from mgn.reasoners.deal.settings import NO_ANSWER
from mgn.reasoners.deal.words import split_words
from mgn.synthesis.dataset import make_questions, make_scenes
from mgn.synthesis.reasking import ask_again
from mgn.training.deal.curriculum import SKILLS, easy_programs, skill_of
from mgn.training.deal.examples import DEALExample
from mgn.training.deal.presets import DEALRecipe
from programs.errors import InputError
from programs.world import World

_MOST_WORDINGS = 60_000  # each runs on every scene
_EXAM_SCENES = 300


def distinct_wordings(questions: Sequence[Question]) -> list[Question]:
    """Return one question for each distinct text that has a program."""
    given = list({one.question: one for one in questions if one.program}.values())
    if not given:
        raise InputError("fresh scenes need questions with programs, but none has one; set fresh_scenes=0")
    return given


def wordings(questions: Sequence[Question], recipe: DEALRecipe, world: World, seed: int) -> list[Question]:
    """Return the `distinct_wordings`, followed by the questions that the recipe generates."""
    given = distinct_wordings(questions)
    scenes = make_scenes(math.ceil(recipe.made_questions / 10), world, seed, "worded")
    made = make_questions(scenes, 10, world, seed) if scenes else []
    return random.Random(seed).sample(given, min(len(given), _MOST_WORDINGS)) + made


def for_lessons(
    questions: Sequence[Question], recipe: DEALRecipe, world: World, seed: int
) -> list[DEALExample]:
    """Ask the easy questions about small scenes, as many for each skill as its lesson can use."""
    most, number = recipe.easiest_regions, math.ceil(recipe.fresh_scenes / 5)
    scenes = make_scenes(number, world, seed, "small", min_objects=min(2, most), max_objects=most)
    easy = set().union(*easy_programs(questions).values())
    count = recipe.lesson.steps * recipe.lesson.batch_size * recipe.group // 2
    chosen = [question for question in questions if question.program in easy]
    return _on_made(chosen, list(scenes.values()), dict.fromkeys(SKILLS, count), world, seed)


def for_main_stage(
    questions: Sequence[Question], recipe: DEALRecipe, world: World, seed: int
) -> list[DEALExample]:
    scenes = list(make_scenes(recipe.fresh_scenes, world, seed, "fresh").values())
    return _on_made(questions, scenes, shared_out(recipe.fresh_questions), world, seed, recipe.ill_posed)


def for_validation(
    questions: Sequence[Question], recipe: DEALRecipe, world: World, seed: int
) -> list[DEALExample]:
    """Return ill-posed questions about new scenes, to add to ``questions``, which all have answers."""
    scenes = list(make_scenes(_EXAM_SCENES, world, seed, "held").values())
    chosen = [question for question in questions if question.program]
    examples = _on_made(chosen, scenes, dict.fromkeys(SKILLS, 1), world, seed, recipe.ill_posed)
    return [example for example in examples if example.question.answer == NO_ANSWER]


def shared_out(count: int) -> dict[str, float]:
    return {skill: count * share / sum(SKILLS.values()) for skill, share in SKILLS.items()}


def asked(
    questions: Sequence[Question],
    scenes: Sequence[Scene],
    regions: Sequence[Regions],
    counts: Mapping[str, float],
    world: World,
    seed: int,
    ill_posed: float = 0.0,
) -> Iterator[DEALExample]:
    """Yield about ``counts`` examples of each skill. ``regions`` has DEAL's input for each of ``scenes``."""
    by_skill = defaultdict(list)
    for question in questions:
        assert question.program is not None
        by_skill[skill_of(question.program)].append(question)
    lengths = {question.question: len(split_words(question.question)) for question in questions}
    rng = np.random.default_rng(seed)
    for skill, own in by_skill.items():
        times = math.ceil(counts[skill] / len(own))
        for question, row in ask_again(own, scenes, times, world, rng, ill_posed):
            yield DEALExample(as_taught(question), regions[row], lengths[question.question])


def as_taught(question: Question) -> Question:
    return replace(question, answer=NO_ANSWER) if question.answer is None else question


def _on_made(
    questions: Sequence[Question],
    scenes: Sequence[Scene],
    counts: Mapping[str, float],
    world: World,
    seed: int,
    ill_posed: float = 0.0,
) -> list[DEALExample]:
    regions = [scene_regions(scene, world) for scene in scenes]
    return list(asked(questions, scenes, regions, counts, world, seed, ill_posed))
