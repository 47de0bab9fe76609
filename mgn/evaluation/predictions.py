"""Files of predictions: ours, CLEVR's hand-in format, and other systems'."""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from mgn.evaluation.answering import Answered
from mgn.formats.decoding import Placed, Schema, is_table, json_records, open_text
from mgn.formats.encoding import format_suffix, json_line, open_output
from mgn.formats.output import PathLike
from mgn.formats.records import Question
from mgn.formats.spelling import Answer, Spelling
from mgn.formats.tables import table_records
from mgn.reasoners.interface import Prediction
from programs.errors import InputError, ProgramError
from programs.notation import parse_program
from programs.world import CLEVR, World

NO_ANSWER = "<UNK>"  # in the hand-in format, where a blank line could shift the others


def write_predictions(
    path: PathLike, answers: Iterable[Answered], inputs: Iterable[PathLike | None] = ()
) -> tuple[int, int]:
    """Write JSON Lines or, to a ``.txt`` file, one answer a line. Counts the lines, and those without one."""
    hand_in = format_suffix(path) == ".txt"
    lines = unanswered = 0
    with open_output(path, inputs) as file:
        for item in answers:
            answer = item.prediction.answer
            file.write(f"{answer or NO_ANSWER}\n".encode() if hand_in else json_line(prediction_record(item)))
            lines += 1
            unanswered += answer is None
    return lines, unanswered


def prediction_record(item: Answered) -> dict[str, object]:
    prediction = item.prediction
    optional = {
        "confidence": prediction.confidence,
        "unknown_words": prediction.unknown_words or None,
        "warning": prediction.warning,
    }
    return {
        "question_index": item.question.question_index,
        "answer": prediction.answer,
        "program": prediction.program and str(prediction.program),
        "error": prediction.error,
        **{name: value for name, value in optional.items() if value is not None},
    }


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    question_index: int | None = None
    question_id: int | None = None
    question: str | None = None
    answer: Answer = None
    prediction: Answer = None
    predicted_answer: Answer = None
    program: Any = None
    error: str | None = None
    confidence: float | None = None
    unknown_words: tuple[str, ...] = ()
    warning: str | None = None

    @property
    def index(self) -> int | None:
        return self.question_id if self.question_index is None else self.question_index


_SCHEMA = Schema(_Record)
# Beside either of the first two, "answer" is the true one.
_ANSWER_FIELDS = ("prediction", "predicted_answer", "answer")


def read_predictions(path: PathLike, questions: Sequence[Question], world: World = CLEVR) -> list[Prediction]:
    """One prediction for each question, joined on ``question_index``, or in order if the file has none."""
    with open_text(path) as text:
        placed: Iterable[Placed]
        if not is_table(text, path):
            _, placed = json_records(text, path, "predictions")
        elif format_suffix(path) == ".txt":
            placed = (("", {"answer": line}) for line in text if line.strip())
        else:
            placed = table_records(text, _ANSWER_FIELDS, ("question_index", "answer"))
        records = [_SCHEMA.decode(raw, place) for place, raw in placed]
        given = [name for name in _ANSWER_FIELDS if any(getattr(r, name) is not None for r in records)]
        if not given and not any(record.error for record in records):
            raise InputError("holds no 'answer'")
        joined = _join(records, questions)
    spelling, field = Spelling(world), (*given, "answer")[0]
    missing = Prediction(None, error="the file has no prediction for this question")
    return [_prediction(record, field, spelling, world) if record else missing for record in joined]


def _join(records: list[_Record], questions: Sequence[Question]) -> Sequence[_Record | None]:
    joined: Sequence[_Record | None] = records
    if all(record.index is None for record in records):
        if len(records) != len(questions):
            raise InputError(
                f"has {len(records)} answers for {len(questions)} questions, and no question_index"
            )
    else:
        by_index: dict[int | None, deque[_Record]] = defaultdict(deque)
        for record in records:
            by_index[record.index].append(record)
        if None in by_index:
            raise InputError(f"{len(by_index[None])} of its predictions have no question_index")
        # An index that repeats among the questions is joined in order.
        for index, wanted in Counter(question.question_index for question in questions).items():
            if len(by_index[index]) not in (0, wanted):
                raise InputError(
                    f"the question_index {index} has {len(by_index[index])} prediction(s) "
                    f"for {wanted} question(s)"
                )
        joined = [found.popleft() if (found := by_index[q.question_index]) else None for q in questions]
        if not any(joined):
            raise InputError("none of its question_index values is that of a question")
    for question, match in zip(questions, joined, strict=True):
        if match and match.question and _letters(match.question) != _letters(question.question):
            raise InputError(
                f"its prediction for {question.label} is about another question: {match.question[:80]!r}"
            )
    return joined


def _letters(text: str) -> list[str]:
    return [character for character in text.lower() if character.isalnum()]


def _prediction(record: _Record, field: str, spelling: Spelling, world: World) -> Prediction:
    program, error = None, record.error
    try:
        program = parse_program(record.program, world) if record.program else None
    except ProgramError as problem:  # a system's own mistake, and no fault of its file
        error = error or f"program: {problem}"
    answer = spelling.answer(getattr(record, field))
    answer = None if answer == NO_ANSWER.lower() else answer
    confidence = None if record.confidence is None or math.isnan(record.confidence) else record.confidence
    return Prediction(answer, program, error, confidence, record.unknown_words, warning=record.warning)
