"""Read and write prediction files: mgn's own, CLEVR's submission format, and other systems'."""

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

import msgspec

from mgn.datasets.records import Question
from mgn.datasets.spelling import Answer, Spelling, bare_answer
from mgn.evaluation.answering import Answered
from mgn.evaluation.columns import PREDICTED, column_names, find_answers, find_join
from mgn.evaluation.joining import check_counting, joined_rows
from mgn.io.decoding import (
    Placed,
    Schema,
    decode_by_id,
    decode_json,
    field_name,
    is_table,
    json_records,
    named_fields,
    open_text,
)
from mgn.io.encoding import format_suffix, open_output, record_writer
from mgn.io.image_names import best_placed, image_key
from mgn.io.output import PathLike
from mgn.io.tables import are_serial, number, table_records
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
NO_ANSWER = "<UNK>"  # for the submission format, where a blank line could shift the others
_WARNINGS_SHOWN = 10


def write_predictions(
    path: PathLike, answers: Iterable[Answered], inputs: Iterable[PathLike | None] = ()
) -> tuple[int, int]:
    """Write predictions as JSON Lines, a table, or one answer per line if ``path`` ends in ``.txt``.

    Returns the number of predictions, and how many of them have no answer.
    """
    return write_prediction_records(path, map(prediction_record, answers), inputs)[:2]


def write_prediction_records(
    path: PathLike, records: Iterable[dict[str, object]], inputs: Iterable[PathLike | None] = ()
) -> tuple[int, int, int]:
    """Write the records, and return their number, how many have no answer, and how many have a warning."""
    hand_in = format_suffix(path) == ".txt"
    lines = unanswered = warned = 0
    with open_output(path, inputs) as file:
        first = list(islice(records := iter(records), 1))
        has_ids = any("question_id" in record for record in first)
        write = record_writer(file, path, (*FIELDS, "question_id") if has_ids else FIELDS)
        for record in chain(first, records):
            lines += 1
            unanswered += record["answer"] is None
            warned += "warning" in record
            if not hand_in:
                write(record)
                continue
            file.write(f"{record['answer'] or NO_ANSWER}\n".encode())
            if "warning" in record and warned <= _WARNINGS_SHOWN:  # the file has no place for it
                warnings.warn(f"{path}: line {lines}: {record['warning']}", stacklevel=2)
    if hand_in and warned > _WARNINGS_SHOWN:
        more = warned - _WARNINGS_SHOWN
        warnings.warn(f"{path}: {more:,} more answers have a warning; .csv and .jsonl hold all", stacklevel=2)
    return lines, unanswered, warned


def prediction_record(item: Answered) -> dict[str, object]:
    return record_of(item.prediction, item.question.question_index, item.question.id)


def record_of(prediction: Prediction, question_index: int, question_id: str | None) -> dict[str, object]:
    optional = {
        "confidence": prediction.confidence,
        "unknown_words": prediction.unknown_words or None,
        "corrections": prediction.corrections or None,
        "warning": prediction.warning,
        "question_id": question_id,
    }
    return {
        "question_index": question_index,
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
# The first of these columns in a file is used: beside a predicted program, "program" is the stored one.
_PROGRAMS = ("predicted_program", "pred_program", "program_pred", "model_program", "program")
_SEVERAL_CELLS = re.compile(r"[\t,;|]|^\d+[:.)]? +\S")
_NUMBERED_LINE = re.compile(r"(\d+)[.)]\s+(.+)")


class PredictionFile(NamedTuple):
    """The predictions read from a file, and the columns that they were read from."""

    predictions: list[Prediction]  # one for each question
    answer_column: str
    id_column: str | None  # None if it was read in order
    unused: list[str]  # the other columns


def read_predictions(
    path: PathLike,
    questions: Sequence[Question],
    world: World = CLEVR,
    *,
    answer_column: str | None = None,
    id_column: str | None = None,
) -> list[Prediction]:
    """Read a prediction file, and return one prediction for each question.

    Rows are joined to questions on an id, or in order if the file has none.

    Args:
        answer_column, id_column: needed only if the file is ambiguous. An ``id_column`` of "" joins in order.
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
        if official and join is None and id_column is None and format_suffix(path) != ".txt":
            raise InputError("each prediction needs a questionId or a question_id")
        if join:
            check_counting(join, is_settled=id_column is not None or "question" in rows[0])
        joined = joined_rows(join, len(rows), questions)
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
    known = {
        column,
        program,
        join and join.column,
        "",
        "question_index",
        "question_id",
        *_Record.__struct_fields__,
    }
    known -= {"answer", "program"} - {column, program}
    unused = [name for name in column_names(rows) if name not in known]
    return PredictionFile(predictions, column, join and join.column, unused)


def _chosen(row: dict[str, Any], answer: str, program: str) -> dict[str, Any]:
    """Extract a row's answer, program and confidence. A confidence not like 0.9, 0,9 or 90% is ignored."""
    written = str(row.get("confidence")).strip()
    confidence = number(written.removesuffix("%"))
    if confidence is not None and written.endswith("%"):
        confidence /= 100
    return {"answer": row.get(answer), "program": row.get(program), "confidence": confidence}


def _placed(text: TextIO, path: PathLike, answer_column: str | None) -> Iterable[Placed]:
    names = field_name(answer_column or "answer"), "question_index", "question_id", *PREDICTED, "answer"
    if not is_table(text, path):
        return _json_rows(list(json_records(text, path, "predictions")[1]), names)
    if format_suffix(path) == ".txt":
        lines = list(filter(None, map(str.strip, text)))
        numbered = [found for line in lines if (found := _NUMBERED_LINE.fullmatch(line))]
        if len(numbered) == len(lines) and are_serial([found[1] for found in numbered]):
            return (("", {"answer": found[2]}) for found in numbered)
        several = sum(bool(_SEVERAL_CELLS.search(line)) for line in lines)
        if lines and 2 * several <= len(lines) and field_name(lines[0]) not in names:  # else a table
            return (("", {"answer": line}) for line in lines)
        text.seek(0)
    return table_records(text, names, ("question_index", "answer"))


def _json_rows(records: list[Placed], names: Sequence[str]) -> list[Placed]:
    """Convert JSON records to rows. A record may be a bare answer, and a sole one may map ids to records."""

    def fields(raw: Any) -> dict[str, Any]:
        held = decode_json(raw)
        return held if isinstance(held, dict) else {"answer": held}

    if len(records) == 1 and not named_fields(fields(records[0][1]), "").keys() & set(names):
        listed = decode_by_id(records[0][1], "predictions").items()
        return [(f"id {key!r}", {"question_id": key} | fields(raw)) for key, raw in listed]
    return [(place, fields(raw) if isinstance(raw, msgspec.Raw) else raw) for place, raw in records]


def _other_subject(record: _Record, question: Question) -> str | None:
    """Describe the question or image that a prediction was made for, if it is not this question's."""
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
    """Convert a record. Without ``spelling`` the answer is kept as is, for GQA's and VQAv2's own rules."""
    program, error = None, record.error
    try:
        program = parse_program(record.program, world) if record.program and spelling else None
    except ProgramError as problem:  # this is the system's mistake, not an error in the file
        error = error or f"program: {problem}"
    written = bare_answer(record.answer) if isinstance(record.answer, bool) else record.answer
    given = "" if written is None else str(written).strip()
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
