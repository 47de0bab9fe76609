"""Answers to GQA, GQA-SGL and VQAv2, in the form that those sets' servers and scripts take."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from mgn.datasets.records import Origin, Question
from mgn.io.decoding import Schema, json_records, open_text
from mgn.io.encoding import open_output
from mgn.io.output import PathLike
from mgn.reasoners.interface import Prediction
from programs.errors import InputError


class _Record(msgspec.Struct, forbid_unknown_fields=True):
    question_id: str | int | None = None
    question_index: int | None = None  # in the files of `mgn predict`
    prediction: str | int | None = None
    answer: str | int | None = None
    error: str | None = None
    confidence: float | None = None
    unknown_words: tuple[str, ...] = ()


_SCHEMA = Schema(_Record)


def read_submission(path: PathLike, questions: Sequence[Question]) -> list[Prediction]:
    """One prediction for each question, from a submission or a file of `mgn predict`. Nothing is respelt."""
    with open_text(path) as text:
        records = [_SCHEMA.decode(raw, place) for place, raw in json_records(text, path, "predictions")[1]]
        joined = _join(records, questions)
        # Beside a prediction, "answer" is the truth.
        field = "prediction" if any(record.prediction is not None for record in records) else "answer"
        if not any(getattr(record, field) is not None or record.error for record in records):
            raise InputError("holds no 'prediction' or 'answer'")
    return [_prediction(record, field) for record in joined]


def write_submission(
    path: PathLike,
    questions: Sequence[Question],
    predictions: Sequence[Prediction],
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """A JSON list under the questions' own ids. A missing answer is an empty one: the servers want all."""
    records: list[dict[str, object]] = []
    for question, prediction in zip(questions, predictions, strict=True):
        origin, answer = _origin(question), prediction.answer or ""
        if origin.dataset == "VQAv2":
            records.append({"question_id": int(origin.question_id), "answer": answer})
        else:
            records.append({"questionId": origin.question_id, "prediction": answer})
    with open_output(path, inputs) as file:
        file.write(msgspec.json.encode(records) + b"\n")


def _origin(question: Question) -> Origin:
    if question.origin is None:
        raise InputError(f"{question.label} is not from GQA, GQA-SGL or VQAv2")
    return question.origin


def _join(records: list[_Record], questions: Sequence[Question]) -> list[_Record | None]:
    keys: list[Any] = [_origin(question).question_id for question in questions]
    given: list[Any]
    if all(record.question_index is not None for record in records):  # ours, so in the questions' order
        keys, given = [q.question_index for q in questions], [record.question_index for record in records]
    elif all(record.question_id is not None for record in records):
        given = [str(record.question_id).strip() for record in records]
        if len(set(keys)) < len(keys):
            raise InputError("has only ids, which repeat among these questions; score one file at a time")
    else:
        raise InputError("each prediction needs a questionId or a question_id")
    found: dict[object, deque[_Record]] = defaultdict(deque)
    for key, record in zip(given, records, strict=True):
        found[key].append(record)
    for key, wanted in Counter(keys).items():
        if len(found[key]) not in (0, wanted):
            raise InputError(f"the id {key} has {len(found[key])} prediction(s) for {wanted} question(s)")
    joined = [found[key].popleft() if found[key] else None for key in keys]
    if not any(joined):
        raise InputError("none of its ids is that of a question")
    return joined


def _prediction(record: _Record | None, field: str) -> Prediction:
    if record is None:
        return Prediction(None, error="the file has no prediction for this question")
    answer = getattr(record, field)
    return Prediction(
        None if answer is None else str(answer).strip() or None,
        error=record.error,
        confidence=record.confidence,
        unknown_words=record.unknown_words,
    )
