"""Files of predictions: ours, CLEVR's hand-in format, and other systems'."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import msgspec

from mgn.datasets.records import Question
from mgn.datasets.spelling import Answer, Spelling
from mgn.evaluation.answering import Answered
from mgn.evaluation.submissions import read_submission
from mgn.io.decoding import Placed, Schema, is_table, json_records, named_fields, open_text
from mgn.io.encoding import format_suffix, json_line, open_output
from mgn.io.image_names import image_key
from mgn.io.output import PathLike
from mgn.io.tables import table_records
from mgn.reasoners.interface import Prediction
from programs.clevr import CLEVR
from programs.errors import InputError, ProgramError
from programs.notation import parse_program
from programs.world import World

NO_ANSWER = "<UNK>"  # in the hand-in format, where a blank line could shift the others


def write_predictions(
    path: PathLike, answers: Iterable[Answered], inputs: Iterable[PathLike | None] = ()
) -> tuple[int, int]:
    """Write JSON Lines or, to a ``.txt`` file, one answer a line. Counts the lines, and those without one."""
    return write_prediction_records(path, map(prediction_record, answers), inputs)


def write_prediction_records(
    path: PathLike, records: Iterable[dict[str, object]], inputs: Iterable[PathLike | None] = ()
) -> tuple[int, int]:
    hand_in = format_suffix(path) == ".txt"
    lines = unanswered = 0
    with open_output(path, inputs) as file:
        for record in records:
            file.write(f"{record['answer'] or NO_ANSWER}\n".encode() if hand_in else json_line(record))
            lines += 1
            unanswered += record["answer"] is None
    return lines, unanswered


def prediction_record(item: Answered) -> dict[str, object]:
    prediction = item.prediction
    optional = {
        "confidence": prediction.confidence,
        "unknown_words": prediction.unknown_words or None,
        "corrections": prediction.corrections or None,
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
    question: str | None = None
    image_index: int | None = None
    image_filename: str | None = None
    answer: Answer = None
    program: Any = None
    error: str | None = None
    confidence: float | None = None
    unknown_words: tuple[str, ...] = ()
    corrections: tuple[tuple[str, str], ...] = ()
    warning: str | None = None


_SCHEMA = Schema(_Record)
# What files call a field. The first name that a file uses counts: beside a prediction, "answer" is the truth.
_NAMES = {
    "question_index": ("question_index", "question_id"),
    "answer": (
        *("prediction", "predicted_answer", "pred_answer", "answer_pred", "model_answer"),
        *("predicted", "pred", "answer"),
    ),
    "program": ("predicted_program", "pred_program", "program_pred", "model_program", "program"),
}
_SEVERAL_CELLS = re.compile(r"[\t,;|]|\d:? +\w")


def read_predictions(path: PathLike, questions: Sequence[Question], world: World = CLEVR) -> list[Prediction]:
    """One prediction for each question, joined on ``question_index``, or in order if the file has none."""
    if questions and questions[0].origin:
        return read_submission(path, questions)
    with open_text(path) as text:
        rows = [(place, named_fields(raw, place)) for place, raw in _placed(text, path)]
        used = {name for _, row in rows for name in row}
        chosen = {field: name for field, names in _NAMES.items() for name in reversed(names) if name in used}
        records = [
            _SCHEMA.decode(row | {field: row.get(name) for field, name in chosen.items()}, place)
            for place, row in rows
        ]
        if not any(record.answer is not None or record.error for record in records):
            raise InputError(f"holds no {chosen.get('answer', 'answer')!r}")
        joined = _join(records, questions)
    spelling = Spelling(world)
    missing = Prediction(None, error="the file has no prediction for this question")
    return [_prediction(record, spelling, world) if record else missing for record in joined]


def _placed(text: TextIO, path: PathLike) -> Iterable[Placed]:
    if not is_table(text, path):
        return json_records(text, path, "predictions")[1]
    if format_suffix(path) == ".txt":
        lines = list(filter(None, map(str.strip, text)))
        if not any(map(_SEVERAL_CELLS.search, lines[:1])):  # spreadsheets save tables as .txt too
            return (("", {"answer": line}) for line in lines)
    return table_records(text, _NAMES["answer"], ("question_index", "answer"))


def _join(records: list[_Record], questions: Sequence[Question]) -> Sequence[_Record | None]:
    joined: Sequence[_Record | None] = records
    if all(record.question_index is None for record in records):
        if len(records) != len(questions):
            raise InputError(
                f"has {len(records)} answers for {len(questions)} questions, and no question_index"
            )
    else:
        by_index: dict[int | None, deque[_Record]] = defaultdict(deque)
        for record in records:
            by_index[record.question_index].append(record)
        if None in by_index:
            raise InputError(f"{len(by_index[None])} of its predictions have no question_index")
        asked = Counter(question.question_index for question in questions)
        if by_index.keys() == {index + 1 for index in asked}:
            raise InputError(
                f"its question_index counts from {min(asked) + 1}, but the questions' from {min(asked)}"
            )
        for index, wanted in asked.items():  # an index that repeats among the questions is joined in order
            if len(by_index[index]) not in (0, wanted):
                raise InputError(
                    f"the question_index {index} has {len(by_index[index])} prediction(s) "
                    f"for {wanted} question(s)"
                )
        joined = [found.popleft() if (found := by_index[q.question_index]) else None for q in questions]
        if not any(joined):
            raise InputError("none of its question_index values is that of a question")
    for question, match in zip(questions, joined, strict=True):
        if match and (other := _other_subject(match, question)):
            raise InputError(f"its prediction for {question.label} is about {other}")
    return joined


def _other_subject(record: _Record, question: Question) -> str | None:
    """What shows that a prediction was made for another question than the one that it joins."""
    if record.question and _letters(record.question) != _letters(question.question):
        return f"another question: {record.question[:80]!r}"
    if record.image_filename and question.image_filename:
        if image_key(record.image_filename) != image_key(question.image_filename):
            return f"another image: {record.image_filename[:80]!r}"
    elif len({record.image_index, question.image_index} - {None}) > 1:
        return f"another image: {record.image_index}"
    return None


def _letters(text: str) -> list[str]:
    return [character for character in text.lower() if character.isalnum()]


def _prediction(record: _Record, spelling: Spelling, world: World) -> Prediction:
    program, error = None, record.error
    try:
        program = parse_program(record.program, world) if record.program else None
    except ProgramError as problem:  # a system's own mistake, and no fault of its file
        error = error or f"program: {problem}"
    answer = spelling.answer(record.answer)
    answer = None if answer == NO_ANSWER.lower() else answer
    confidence = record.confidence if math.isfinite(record.confidence or 0) else None
    return Prediction(
        answer,
        program,
        error,
        confidence,
        record.unknown_words,
        warning=record.warning,
        corrections=record.corrections,
    )
