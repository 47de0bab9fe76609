"""A user's own questions, with programs, answers or both."""

import random
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from executor.scene import Scene
from mgn.datasets.gqa.caption_pairs import CaptionPair
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.training.mgn.annotation import Annotator
from mgn.training.mgn.corpora import Split
from mgn.training.mgn.examples import VALIDATION_SIZE
from programs.errors import InputError


@dataclass(frozen=True)
class QuestionCorpus:
    """A corpus of given training and validation questions, with their scenes."""

    training: Sequence[Question]
    scenes: Scenes
    validation: Sequence[Question] = ()
    validation_scenes: Scenes | None = None  # by default, ``scenes``

    def __call__(self, annotate: Annotator, rng: random.Random) -> Split:
        held_scenes = self.scenes if self.validation_scenes is None else self.validation_scenes
        return Split(
            [annotate(question, find_scene(question, self.scenes)) for question in self.training],
            [annotate(question, find_scene(question, held_scenes)) for question in self.validation],
        )


def find_scene(question: Question, scenes: Scenes) -> Scene | None:
    with suppress(InputError):
        if question.image_filename or question.image_index is not None or question.answer is not None:
            return scenes.for_question(question)
    return None


def hold_out_images(questions: Sequence[Question], scenes: Scenes) -> tuple[list[Question], list[Question]]:
    """Split for validation: hold out a tenth of the scenes, and some questions that have no scene."""
    rng = random.Random(0)
    found = [find_scene(question, scenes) for question in questions]
    asked = list(dict.fromkeys(id(scene) for scene in found if scene))
    held_scenes = set(rng.sample(asked, min(len(asked) // 10, VALIDATION_SIZE // 3)))
    others = [index for index, scene in enumerate(found) if scene is None]
    held = set(rng.sample(others, min(len(others) // 10, VALIDATION_SIZE // 2)))
    held |= {index for index, scene in enumerate(found) if id(scene) in held_scenes}
    if not held:
        raise InputError("training needs questions on at least ten scenes, or a validation set of its own")
    training = [question for index, question in enumerate(questions) if index not in held]
    return training, [questions[index] for index in sorted(held)]


def caption_questions(captions: Sequence[CaptionPair], scenes: Scenes) -> list[Question]:
    """Turn each pair of captions into two questions, with the answers yes and no."""
    questions = [
        Question(text, number, pair.image_index, answer=answer)
        for number, pair in enumerate(captions)
        for text, answer in ((pair.true, "yes"), (pair.false, "no"))
    ]
    for question in questions:
        if question.image_index not in scenes or not any(map(str.isalnum, question.question)):
            raise InputError(
                f"caption pair {question.question_index} has no words, or its image has no scene"
            )
    return questions
