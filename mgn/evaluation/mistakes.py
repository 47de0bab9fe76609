"""Diagnose why answers are wrong, and write a report of the mistakes."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from executor.interpreter import run
from executor.scene import Scene, SceneError
from mgn.evaluation.answering import Answered
from mgn.evaluation.predictions import FIELDS, prediction_record
from mgn.io.encoding import open_output, record_writer
from mgn.io.output import PathLike
from programs.errors import UnimplementedError
from programs.program import Program

_FIELDS = (
    "cause",
    "question",
    "image_index",
    "image_filename",
    "family",
    "expected_answer",
    "expected_program",
)


class Cause(StrEnum):
    """The reason why an answer is wrong."""

    WRONG_LABEL = "wrong label"  # the stored program does not give the stored answer on the gold scene
    WRONG_SCENE = "wrong scene"
    WRONG_MATCH = "wrong match"  # the program gives the right answer if its words are matched exactly
    WORDS = "words not understood"
    PROGRAM_FAILED = "program failed"
    WRONG_PROGRAM = "wrong program"
    NO_ANSWER = "no answer"  # only these two apply to a system that outputs no program
    WRONG_ANSWER = "wrong answer"


@dataclass(frozen=True, slots=True)
class Mistake:
    """A wrongly answered question, and the cause."""

    answered: Answered
    cause: Cause


def find_cause(item: Answered, gold: Scene | None, parsed: bool) -> Cause:
    """Return the first cause that explains a wrong answer.

    Args:
        gold: the true scene, if it is known.
        parsed: whether the reasoner's scene was to come from an image parser.
    """
    question, prediction = item.question, item.prediction

    def right(program: Program, scene: Scene) -> bool:
        try:
            return run(program, scene).answer == question.answer
        except SceneError:
            return False
        except UnimplementedError:  # nothing shows that the stored answer is wrong
            return program is question.program

    # GQA's programs say "sofa" where the graph says "couch", so failing on exact labels shows nothing.
    if gold and question.program and not question.origin and not right(question.program, gold):
        return Cause.WRONG_LABEL
    seen = item.example and item.example.scene
    if parsed and not seen:
        return Cause.WRONG_SCENE  # the image could not be read
    if gold:
        if prediction.program and right(prediction.program, gold):
            return Cause.WRONG_MATCH if seen is gold and prediction.execution else Cause.WRONG_SCENE
    elif question.program and (
        prediction.program == question.program or (seen and not right(question.program, seen))
    ):
        return Cause.WRONG_SCENE
    if prediction.unknown_words:
        return Cause.WORDS
    if prediction.answer is None:
        return Cause.PROGRAM_FAILED if prediction.program else Cause.NO_ANSWER
    return Cause.WRONG_PROGRAM if prediction.program else Cause.WRONG_ANSWER


def write_mistakes(
    path: PathLike, mistakes: Iterable[Mistake], inputs: Iterable[PathLike | None] = ()
) -> None:
    """Write each mistake with its cause, question and expected answer, as JSON Lines or a table."""
    with open_output(path, inputs) as file:
        write = record_writer(file, path, (*_FIELDS, *FIELDS, "question_id"))
        for mistake in mistakes:
            question = mistake.answered.question
            record: dict[str, object] = {
                "cause": mistake.cause,
                "question": question.question,
                "image_index": question.image_index,
                "image_filename": question.image_filename,
                "family": question.family,
                "expected_answer": question.answer,
                "expected_program": question.program and str(question.program),
            }
            if question.origin and question.origin.votes:
                record["credits"] = question.credits
            write(record | prediction_record(mistake.answered))
