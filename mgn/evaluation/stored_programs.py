"""Running the programs that a question file stores."""

from collections.abc import Iterable, Iterator
from itertools import islice

from executor.batch import pack
from executor.interpreter import run
from executor.scene import Scene, SceneError
from mgn.evaluation.answering import CHUNK, Answered
from mgn.evaluation.predictions import write_predictions
from mgn.formats.output import PathLike
from mgn.formats.questions import iter_questions
from mgn.formats.records import Question
from mgn.formats.scenes import Scenes, read_scenes
from mgn.reasoners.interface import Prediction
from programs.errors import InputError
from programs.program import Program
from programs.world import CLEVR, World


def execute_file(
    questions: PathLike, scenes: PathLike, out: PathLike, world: World = CLEVR
) -> tuple[int, int]:
    """Write a prediction for each question. Returns their number, and how many have no answer."""
    answers = execute_questions(iter_questions(questions, world), read_scenes(scenes, world), world)
    return write_predictions(out, _with_some_program(answers, questions), (questions, scenes))


def execute_questions(
    questions: Iterable[Question], scenes: Scenes, world: World = CLEVR
) -> Iterator[Answered]:
    """What each question's own program gives on its scene, in order."""
    remaining = iter(questions)
    while chunk := list(islice(remaining, CHUNK)):
        chosen = [scenes.for_question(question) for question in chunk]
        answers = pack([question.program for question in chunk], chosen, world).run().answers
        for question, scene, answer in zip(chunk, chosen, answers, strict=True):
            error = _cause(question.program, scene) if answer is None else None
            yield Answered(question, Prediction(answer, question.program, error))


def _cause(program: Program | None, scene: Scene) -> str | None:
    """The batch engine tells only that a program failed. The interpreter tells why."""
    if program is None:
        return "the question has no program"
    try:
        return run(program, scene).error
    except SceneError as error:
        return str(error)


def _with_some_program(answers: Iterable[Answered], source: PathLike) -> Iterator[Answered]:
    found = False
    for item in answers:
        found |= item.question.program is not None
        yield item
    if not found:
        raise InputError(
            f"{source}: holds no programs to run; `mgn predict` answers from the questions' words"
        )
