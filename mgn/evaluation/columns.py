"""Detect the answer column and the question id column in another system's prediction file.

A wrong guess at either would silently give a wrong score, so an ambiguous file is an error.
"""

import re
from collections.abc import Mapping, Sequence
from operator import eq
from typing import Any, NamedTuple

from mgn.datasets.records import Question
from mgn.datasets.spelling import Spelling
from mgn.io.decoding import field_name
from mgn.io.tables import are_serial
from programs.errors import InputError

Row = Mapping[str, Any]

PREDICTED = (
    "prediction",
    "predicted_answer",
    "pred_answer",
    "answer_pred",
    "model_answer",
    "predicted",
    "pred",
)
_PREDICTED = re.compile(r"(model|system|y)_pred(iction|icted)?|(model|system)_output|pred(icted)?_label")
_ID = re.compile(r"(?!image|img)(\w+_|q|question)?(id|idx|index|key|no|nr|number|uid|uuid)")
_ROW_NUMBERS = ("", "unnamed_0")  # as pandas writes them
_WORDS = re.compile(r"(?<![\w.:/-])\w+(?![\w:/-]|\.\w)")  # not parts of a decimal, a date or a path
_NEARLY_ALL = 0.95
_EXPLAINED = {
    *("question", "question_index", "image_index", "image_filename", "split", "answer"),
    *("question_id", "error", "confidence", "unknown_words", "corrections", "warning"),
}


class Join(NamedTuple):
    """A join of rows to questions on ``column``. ``keys`` are the questions' keys, ``given`` the rows'."""

    column: str
    keys: Sequence[str]
    given: Sequence[str | None]
    by_position: bool  # whether the keys are the questions' indices, because they have no ids


def find_join(rows: Sequence[Row], questions: Sequence[Question], column: str | None) -> Join | None:
    """Choose the column to join on, or return None to join in order. A ``column`` of "" forces that."""
    if column == "":
        return None
    filled = [name for name in column_names(rows) if any(_key(row.get(name)) for row in rows)]
    if column is not None:
        column = _named(column, filled)
    theirs = _own_keys(questions)
    own_ids = sorted((keys for name, keys in theirs.items() if _ID.fullmatch(name)), key=are_serial)
    indices = [str(question.question_index) for question in questions]

    def join(name: str) -> Join:
        keys = indices if name == "question_index" else theirs.get(name) or [*own_ids, indices][0]
        return Join(name, keys, [_key(row.get(name)) for row in rows], keys is indices)

    if column is None and "question_id" in filled and "question_index" in filled:
        # mgn writes both columns. Prefer ids, which unlike positions stay valid for a subset of questions.
        ids = [_key(question.id) or "" for question in questions]
        both = join("question_id")._replace(keys=ids, by_position=False)
        if len(set(ids) - {""}) == len(ids) and set(ids) & set(both.given):
            return both
    if chosen := column or next((name for name in ("question_index", "question_id") if name in filled), None):
        return join(chosen)
    distinct = [name for name in filled if len({_key(row.get(name)) for row in rows} - {None}) == len(rows)]
    others = [join(name) for name in distinct if not _is_explained(name) and not _is_answer_name(name)]
    others = [found for found in others if not _only_numbers_rows(found, found.column in theirs)]
    for found in sorted(others, key=lambda found: found.column not in theirs):
        if found.column in theirs and set(found.given) <= set(found.keys):
            return found
        if (
            _ID.fullmatch(found.column)
            and set(found.given) == set(found.keys)
            and not are_serial(found.given)
        ):
            return found
    for found in others if "question" not in filled else ():  # question texts would reveal a wrong order
        words = [key or "" for key in found.given]
        looks_like_id = (
            len(rows) > 20 and words != sorted(words) and all(re.fullmatch(r"[\w-]+", w) for w in words)
        )
        if _ID.fullmatch(found.column) or found.column in (*theirs, *_ROW_NUMBERS) or looks_like_id:
            raise InputError(
                f"its column {found.column!r} may identify the questions; join on it with --id-column "
                f"{found.column or 'NAME'}, or in the questions' order with --id-column ''"
            )
    return None


def _only_numbers_rows(found: Join, is_shared: bool) -> bool:
    """Return whether a column merely numbers the rows, and the questions do not use it in another order."""
    may_be_ids = is_shared or (_ID.fullmatch(found.column) and set(found.given) == set(found.keys))
    return are_serial(found.given) and (are_serial(found.keys) or not may_be_ids)


def find_answers(
    rows: Sequence[Row],
    truths: Sequence[str | None],
    spelling: Spelling,
    column: str | None,
    joined_on: str | None,
) -> str:
    """Choose the column that holds the predictions. ``truths`` has the stored answer for each row."""
    names = column_names(rows)
    if column is not None:
        return _named(column, names)
    cells = {name: [row.get(name) for row in rows] for name in names if name != joined_on}
    spelt = {
        name: [spelling.answer(None if cell is None else str(cell)) for cell in own]
        for name, own in cells.items()
    }
    said = [name for name in spelt if _is_answer_name(name)]
    chosen = next((name for name in (*said, "answer") if name in spelt), None)
    if chosen is None:
        raise InputError(
            f"holds no 'answer' among {', '.join(map(repr, names))}; name it with --answer-column"
        )
    rivals = said[1:]
    if not said:
        # "answer" may be the ground truth, if another column has answers that match the stored ones less.
        right = {name: sum(map(eq, values, truths)) for name, values in spelt.items()}
        known, like_truth = {*truths, *spelling.known_answers}, right[chosen] >= _NEARLY_ALL * len(rows)
        rivals = [
            name
            for name in spelt
            if right[name] < right[chosen]
            and not (_is_explained(name) or _ID.fullmatch(name) or name in _ROW_NUMBERS)
            if not _marks_right_ones(cells[name], spelt[chosen], truths)
            if _may_be_answers(spelt[name], known, like_truth)
        ]
    if rivals := [name for name in rivals if spelt[name] != spelt[chosen] and any(spelt[name])]:
        raise InputError(
            f"both {chosen!r} and {rivals[0]!r} may hold the predictions; choose with --answer-column"
        )
    return chosen


def _may_be_answers(values: Sequence[str | None], known: set[str | None], beside_truth: bool) -> bool:
    """Return whether a column looks like answers.

    Beside a likely ground-truth column, numbers count too, and so do sentences that contain an answer.
    """
    words = [value for value in values if value]
    if beside_truth:
        hits = sum(word in known or not known.isdisjoint(_WORDS.findall(word)) for word in words)
        return 5 * hits > len(values)
    return 2 * sum(word in known and not word.isdecimal() for word in words) > len(values)


def _marks_right_ones(
    cells: Sequence[object], answers: Sequence[str | None], truths: Sequence[str | None]
) -> bool:
    flags = [
        {"true": True, "1": True, "false": False, "0": False}.get(str(_key(cell)).lower()) for cell in cells
    ]
    return flags == list(map(eq, answers, truths))


def column_names(rows: Sequence[Row]) -> list[str]:
    return list(dict.fromkeys(name for row in rows for name in row))


def _named(column: str, names: Sequence[str]) -> str:
    if field_name(column) not in names:
        raise InputError(f"has no column {column!r}; it has {', '.join(map(repr, names))}")
    return field_name(column)


def _own_keys(questions: Sequence[Question]) -> dict[str, list[str]]:
    """Return the extra fields of the question file that identify every question uniquely."""
    if questions and questions[0].origin:
        return {"question_id": [str(_key(one.origin and one.origin.question_id)) for one in questions]}
    fields = [dict(question.other_fields) for question in questions]
    columns = {name: [_key(own.get(name)) or "" for own in fields] for name in (fields[0] if fields else ())}
    return {name: keys for name, keys in columns.items() if len(set(keys) - {""}) == len(keys)}


def _is_explained(name: str) -> bool:
    return name in _EXPLAINED or name.endswith(("program", "program_pred", "image", "image_id", "image_path"))


def _is_answer_name(name: str) -> bool:
    return name in PREDICTED or bool(_PREDICTED.fullmatch(name))


def _key(value: object) -> str | None:
    """Return a join key as text. Spreadsheets and pandas write 7 as 7.0."""
    text = "" if value is None else str(value).strip()
    return re.sub(r"^(\d+)\.0$", r"\1", text) or None
