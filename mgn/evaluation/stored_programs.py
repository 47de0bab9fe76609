"""Execute the programs that a question file stores."""

from collections.abc import Iterable, Iterator
from itertools import islice

from executor.closing import common_world
from executor.engine.batch import pack
from executor.interpreter import run
from executor.scene import Scene, SceneError
from mgn.datasets.clevr.scenes import read_scenes, scene_files
from mgn.datasets.given_scenes import ScenesLike, as_scenes
from mgn.datasets.questions import iter_questions, question_files
from mgn.datasets.records import Question
from mgn.datasets.worlds import Worlds, as_worlds
from mgn.evaluation.answering import CHUNK, Answered, ImageJoins, refuse_if_most_fail
from mgn.evaluation.predictions import write_predictions
from mgn.io.output import PathLike
from mgn.reasoners.interface import Prediction
from programs.errors import InputError


def execute_file(
    questions: PathLike,
    scenes: PathLike,
    out: PathLike,
    world: Worlds = None,
    vocabulary: PathLike | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> tuple[int, int]:
    """Execute each question's stored program on its scene, and write the answers as predictions.

    Returns the number of questions, and how many have no answer. ``vocabulary`` is the vocabulary of an h5
    file, and ``inputs`` are other files that must not be overwritten.
    """
    known = read_scenes(scenes, world)
    world = common_world(known.values(), as_worlds(world))
    answers = execute_questions(iter_questions(questions, world, vocabulary), known, world)
    kept = [*question_files(questions, vocabulary), *scene_files(scenes), *inputs]
    return write_predictions(out, _with_some_program(answers, questions), kept)


def execute_questions(
    questions: Iterable[Question], scenes: ScenesLike, world: Worlds = None
) -> Iterator[Answered]:
    """Execute each question's stored program on its scene, and yield the results in order.

    A failing program gives an error in its prediction. But if only indices tie questions to scenes, as in an
    h5 file, and most programs with a stored answer fail, the scenes are rejected as another split's.
    """
    scenes = as_scenes(scenes, world)
    world = common_world(scenes.values(), as_worlds(world))
    tried = failed = 0
    remaining, joins = iter(questions), ImageJoins()
    while chunk := list(islice(remaining, CHUNK)):
        chosen = [scenes.for_question(question) for question in chunk]
        for question, scene in zip(chunk, chosen, strict=True):
            joins.add(question, id(scene), scenes.source)
        answers = pack([question.program for question in chunk], chosen, world).run().answers
        results = list(zip(chunk, chosen, answers, strict=True))
        unsure = [answer for q, scene, answer in results if q.program and q.answer and _by_index(q, scene)]
        tried, failed = tried + len(unsure), failed + unsure.count(None)
        refuse_if_most_fail(scenes, failed, tried)
        for question, scene, answer in results:
            error = _cause(question, scene) if answer is None else None
            yield Answered(question, Prediction(answer, question.program, error))


def _by_index(question: Question, scene: Scene) -> bool:
    return not ((question.split and scene.split) or (question.image_filename and scene.image_filename))


def _cause(question: Question, scene: Scene) -> str | None:
    """Explain why a program failed. The batch engine does not say, so this reruns it in the interpreter."""
    if question.program is None:
        return question.program_error or "the question has no program"
    try:
        return run(question.program, scene).error
    except SceneError as error:
        return str(error)


def _with_some_program(answers: Iterable[Answered], source: PathLike) -> Iterator[Answered]:
    found = False
    for item in answers:
        found |= bool(item.question.program or item.question.program_error)
        yield item
    if not found:
        raise InputError(
            f"{source}: holds no programs to run; `mgn predict` answers from the questions' words"
        )
