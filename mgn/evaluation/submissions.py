"""Write answers in the submission formats of GQA, GQA-SGL and VQAv2."""

from collections.abc import Iterable, Sequence

import msgspec

from mgn.datasets.records import Origin, Question
from mgn.io.encoding import open_output, refuse_table
from mgn.io.output import PathLike
from mgn.reasoners.interface import Prediction
from programs.errors import InputError


def write_submission(
    path: PathLike,
    questions: Sequence[Question],
    predictions: Sequence[Prediction],
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Write predictions as the JSON list that the evaluation server of GQA or VQAv2 accepts.

    Each has its question's own id. A missing answer is written as "", since the servers need every question.
    """
    refuse_table(path)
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
