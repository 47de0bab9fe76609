"""Checking, parsing and splitting a user's questions before training."""

import random
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, zip_longest
from typing import TYPE_CHECKING

from executor.interpreter import run
from mgn.datasets.parsed_questions import Parsed
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.evaluation.answering import check_pairing
from mgn.training.engine.progress import progress_bar
from mgn.training.mgn.examples import VALIDATION_SIZE, PhraseStore
from parsers.text.lexicon import TextError
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World

if TYPE_CHECKING:
    from parsers.text.parser import TextParser

_OTHER_ANSWERS = "nothing left middle right front behind name color shape size material"


def parse_questions(
    questions: Iterable[Question], world: World = CLEVR, known: Parsed | None = None, progress: bool = False
) -> Parsed:
    """Parse questions into phrases for training, skipping those that are ``known`` already."""

    def parser() -> "TextParser":
        from parsers.text.parser import TextParser

        return TextParser(world, mend_typos=False)

    return parse_missing(questions, parser, known, progress)


def parse_missing(
    questions: Iterable[Question],
    make_parser: Callable[[], "TextParser"],
    known: Parsed | None,
    progress: bool,
) -> Parsed:
    """Parse the questions that are not ``known``. The parser, which needs spaCy, is built only if needed."""
    parsed = dict(known or {})
    missing = [question for question in questions if question.question not in parsed]
    if not missing:
        return parsed
    parser, store = make_parser(), PhraseStore()
    for question in progress_bar(missing, "parsing", progress):
        try:
            parsed[question.question] = store(parser.parse(question.question).phrases)
        except TextError as error:
            raise InputError(f"{question.label}: {error}") from None
    return parsed


def check_programs(questions: Iterable[Question], tokens: Iterable[str]) -> None:
    """Refuse programs that a model with these ``tokens`` cannot write."""
    known = set(tokens)
    for question in questions:
        question.require_readable_program()
        for step in question.program.steps if question.program else ():
            if step.token not in known:
                raise InputError(
                    f"{question.label}: the model has no function {step.token}; "
                    "train a new one, with a world that has it"
                )


def check_teaching(questions: Sequence[Question], scenes: Scenes, use: str) -> None:
    """Check that each question about real scene graphs has a program, or both an answer and a scene.

    This warns if some are unusable, and raises `InputError` if all are. ``use`` names their purpose in the
    message.
    """
    faults = [fault for question in questions if (fault := _fault(question, scenes))]
    if questions and len(faults) == len(questions):
        raise InputError(f"none of the questions {use} can be used; for example, {faults[0]}")
    if faults:
        message = f"{len(faults):,} of the questions {use} cannot be used; for example, {faults[0]}"
        warnings.warn(message, stacklevel=3)


def _fault(question: Question, scenes: Scenes) -> str | None:
    if question.program is not None:
        return None
    if question.answer is None:
        return f"{question.label} has neither an answer nor a program"
    try:
        scene = scenes.for_question(question)
    except InputError as error:
        return str(error)
    if question.answer in ("yes", "no") or question.answer.isdecimal():
        return None
    # An answer may also be a list, or one of the options that the question gives.
    labels = (label.value for item in scene.objects for label in item.all_labels)
    said = " ".join(
        [*labels, *(edge.label for edge in scene.edges), question.question.lower(), _OTHER_ANSWERS]
    )
    if all(part in said for part in re.split(", | and ", question.answer)):
        return None
    return f"the answer {question.answer!r} of {question.label} does not occur in its scene"


def split(
    questions: Sequence[Question],
    scenes: Scenes,
    validation: tuple[Sequence[Question], Scenes] | None,
    program_limit: int | None,
    seed: int,
) -> tuple[list[Question], list[Question], Scenes]:
    """Return the training questions, the validation questions, and the validation scenes."""
    check_pairing(questions, scenes)
    if validation is not None:
        check_pairing(*validation)
    questions = with_answers(questions, scenes)
    if not any(question.answer is not None for question in questions):
        raise InputError("the questions have neither answers nor programs to learn from")
    if validation is None:
        questions, held = hold_out(questions)
        held_scenes = scenes
    else:
        held, held_scenes = shuffle(with_answers(*validation)), validation[1]
    if not any(question.answer is not None for question in held):
        raise InputError("no validation question has an answer, or a program that gives one")
    if program_limit is not None:
        questions = limit_programs(questions, program_limit, seed)
        # Choosing checkpoints by programs would be more supervision.
        held = limit_programs(held, 0, seed)
    return questions, held, held_scenes


def with_answers(questions: Iterable[Question], scenes: Scenes) -> list[Question]:
    """Fill in missing answers by running the questions' programs."""
    return [
        replace(question, answer=run(question.program, scenes.for_question(question)).answer)
        if question.answer is None and question.program
        else question
        for question in questions
    ]


def hold_out(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Split into training and validation questions, holding out a tenth (at most `VALIDATION_SIZE`)."""
    if len(questions) < 2:
        raise InputError("training needs at least two questions, or a validation set of its own")
    shuffled = shuffle(questions)
    count = min(max(len(questions) // 10, 1), VALIDATION_SIZE)
    return shuffled[count:], shuffled[:count]


def shuffle(questions: Sequence[Question], seed: int = 0) -> list[Question]:
    return random.Random(seed).sample(questions, len(questions))


def limit_programs(questions: Sequence[Question], limit: int, seed: int) -> list[Question]:
    """Keep ``limit`` programs, drawn in turn from each family."""
    families: dict[str | None, list[Question]] = defaultdict(list)
    for question in shuffle(questions, seed):
        if question.program:
            families[question.family].append(question)
    in_turn = filter(None, chain.from_iterable(zip_longest(*families.values())))
    kept = {id(question) for question, _ in zip(in_turn, range(limit), strict=False)}
    return [question if id(question) in kept else replace(question, program=None) for question in questions]
