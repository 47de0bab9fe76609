"""Files of predictions: ours, CLEVR's hand-in format, and other systems'."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TextIO

import msgspec

from mgn.datasets.records import Question
from mgn.datasets.spelling import Answer, Spelling
from mgn.evaluation.answering import Answered
from mgn.evaluation.columns import PREDICTED, Join, find_answers, find_join
from mgn.io.decoding import Placed, Schema, field_name, is_table, json_records, named_fields, open_text
from mgn.io.encoding import format_suffix, open_output, record_writer
from mgn.io.image_names import best_placed, image_key
from mgn.io.output import PathLike
from mgn.io.tables import number, table_records
from mgn.reasoners.interface import Prediction
from programs.clevr import CLEVR
from programs.errors import InputError, ProgramError
from programs.notation import parse_program
from programs.world import World

FIELDS = (
    "question_index",
    "answer",
    "program",
    "error",
    "confidence",
    "unknown_words",
    "corrections",
    "warning",
)
NO_ANSWER = "<UNK>"  # in the hand-in format, where a blank line could shift the others


def write_predictions(
    path: PathLike, answers: Iterable[Answered], inputs: Iterable[PathLike | None] = ()
) -> tuple[int, int]:
    """Write JSON Lines, a table, or to ``.txt`` one answer a line. Counts all, and those without one."""
    return write_prediction_records(path, map(prediction_record, answers), inputs)


def write_prediction_records(
    path: PathLike, records: Iterable[dict[str, object]], inputs: Iterable[PathLike | None] = ()
) -> tuple[int, int]:
    hand_in = format_suffix(path) == ".txt"
    lines = unanswered = 0
    with open_output(path, inputs) as file:
        write = record_writer(file, path, FIELDS)
        for record in records:
            if hand_in:
                file.write(f"{record['answer'] or NO_ANSWER}\n".encode())
            else:
                write(record)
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
    question: str | None = None
    image_index: int | None = None
    image_filename: str | None = None
    answer: Answer = None
    program: Any = None
    error: str | None = None
    confidence: float | None = None
    unknown_words: tuple[str, ...] | str = ()  # text in a table
    corrections: tuple[tuple[str, str], ...] | str = ()
    warning: str | None = None


_SCHEMA = Schema(_Record)
# The first of these that a file has counts: beside a predicted one, "program" is the stored one.
_PROGRAMS = ("predicted_program", "pred_program", "program_pred", "model_program", "program")
_SEVERAL_CELLS = re.compile(r"[\t,;|]|\d:? +\w")


class PredictionFile(NamedTuple):
    predictions: list[Prediction]  # one for each question
    answer_column: str
    id_column: str | None  # None if it was read in order


def read_predictions(
    path: PathLike,
    questions: Sequence[Question],
    world: World = CLEVR,
    *,
    answer_column: str | None = None,
    id_column: str | None = None,
) -> list[Prediction]:
    """One prediction for each question, joined on an id, or in order if the file has none.

    Args:
        answer_column, id_column: needed where the file leaves a doubt. An ``id_column`` of "" joins in order.
    """
    return read_prediction_file(path, questions, world, answer_column, id_column).predictions


def read_prediction_file(
    path: PathLike,
    questions: Sequence[Question],
    world: World = CLEVR,
    answer_column: str | None = None,
    id_column: str | None = None,
) -> PredictionFile:
    spelling, official = Spelling(world), bool(questions and questions[0].origin)
    with open_text(path) as text:
        placed = [(place, named_fields(raw, place)) for place, raw in _placed(text, path, answer_column)]
        rows = [row for _, row in placed]
        join = find_join(rows, questions, id_column)
        if official and join is None and id_column is None:
            raise InputError("each prediction needs a questionId or a question_id")
        joined = _joined(join, len(rows), questions)
        used = [
            (rows[row], one.answer) for row, one in zip(joined, questions, strict=True) if row is not None
        ]
        truths = [spelling.answer(answer) for _, answer in used]
        column = find_answers([row for row, _ in used], truths, spelling, answer_column, join and join.column)
        program = next((name for name in _PROGRAMS if any(name in row for row in rows)), "")
        records = [_SCHEMA.decode(row | _chosen(row, column, program), place) for place, row in placed]
        if not any(record.answer is not None or record.error for record in records):
            raise InputError(f"holds no {column!r}")
        for question, row in zip(questions, joined, strict=True):
            if row is not None and (other := _other_subject(records[row], question)):
                raise InputError(f"its prediction for {question.label} is about {other}")
    missing = Prediction(None, error="the file has no prediction for this question")
    predictions = [
        missing if row is None else _prediction(records[row], None if official else spelling, world)
        for row in joined
    ]
    return PredictionFile(predictions, column, join and join.column)


def _chosen(row: dict[str, Any], answer: str, program: str) -> dict[str, Any]:
    """A confidence may be 0.9, 0,9 or 90%. One in words is no reason to leave the answers unscored."""
    written = str(row.get("confidence")).strip()
    confidence = number(written.removesuffix("%"))
    if confidence is not None and written.endswith("%"):
        confidence /= 100
    return {"answer": row.get(answer), "program": row.get(program), "confidence": confidence}


def _placed(text: TextIO, path: PathLike, answer_column: str | None) -> Iterable[Placed]:
    if not is_table(text, path):
        return json_records(text, path, "predictions")[1]
    if format_suffix(path) == ".txt":
        lines = list(filter(None, map(str.strip, text)))
        if not any(map(_SEVERAL_CELLS.search, lines[:1])):  # spreadsheets save tables as .txt too
            return (("", {"answer": line}) for line in lines)
    names = field_name(answer_column or "answer"), "question_index", "question_id", *PREDICTED, "answer"
    return table_records(text, names, ("question_index", "answer"))


def _joined(join: Join | None, rows: int, questions: Sequence[Question]) -> Sequence[int | None]:
    """Each question's row. A key that repeats among the questions is joined in order."""
    if join is None:
        if rows != len(questions):
            raise InputError(f"has {rows} answers for {len(questions)} questions, and no question_index")
        return range(rows)
    by_key: dict[str | None, deque[int]] = defaultdict(deque)
    for row, key in enumerate(join.given):
        by_key[key].append(row)
    if None in by_key:
        raise InputError(f"{len(by_key[None])} of its predictions have no {join.column}")
    asked = Counter(join.keys)
    if all(map(str.isdecimal, asked)) and by_key.keys() == {str(int(key) + 1) for key in asked}:
        first = min(map(int, asked))
        raise InputError(f"its {join.column} counts from {first + 1}, but the questions' from {first}")
    if join.column != "question_index" and len(asked) < len(join.keys) and questions[0].origin:
        raise InputError("has only ids, which repeat among these questions; score one file at a time")
    for key, wanted in asked.items():
        if len(by_key[key]) not in (0, wanted):
            raise InputError(
                f"the {join.column} {key} has {len(by_key[key])} prediction(s) for {wanted} question(s)"
            )
    joined = [found.popleft() if (found := by_key[key]) else None for key in join.keys]
    if all(row is None for row in joined):
        raise InputError(f"none of its {join.column} values is that of a question")
    return joined


def _other_subject(record: _Record, question: Question) -> str | None:
    """What shows that a prediction was made for another question than the one that it joins."""
    if record.question and _letters(record.question) != _letters(question.question):
        return f"another question: {record.question[:80]!r}"
    if record.image_filename and question.image_filename:
        ours, theirs = record.image_filename, question.image_filename
        if image_key(ours) != image_key(theirs) or not best_placed(ours, [theirs]):
            return f"another image: {record.image_filename[:80]!r}"
    elif len({record.image_index, question.image_index} - {None}) > 1:
        return f"another image: {record.image_index}"
    return None


def _letters(text: str) -> list[str]:
    return [character for character in text.lower() if character.isalnum()]


def _prediction(record: _Record, spelling: Spelling | None, world: World) -> Prediction:
    """Without ``spelling``, the answer stays as it is: GQA and VQAv2 have rules of their own."""
    program, error = None, record.error
    try:
        program = parse_program(record.program, world) if record.program and spelling else None
    except ProgramError as problem:  # a system's own mistake, and no fault of its file
        error = error or f"program: {problem}"
    given = "" if record.answer is None else str(record.answer).strip()
    answer = spelling.answer(record.answer) if spelling else given or None
    answer = None if given.upper() == NO_ANSWER else answer
    confidence = record.confidence if math.isfinite(record.confidence or 0) else None
    return Prediction(
        answer,
        program,
        error,
        confidence,
        () if isinstance(record.unknown_words, str) else record.unknown_words,
        warning=record.warning,
        corrections=() if isinstance(record.corrections, str) else record.corrections,
    )
