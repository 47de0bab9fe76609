"""Writing questions: CLEVR's JSON, JSON Lines or NS-VQA's h5, as the file's name says."""

from collections.abc import Iterable, Mapping

from mgn.formats.encoding import LINES_SUFFIXES, format_suffix, write_records
from mgn.formats.output import PathLike
from mgn.formats.questions import is_h5
from mgn.formats.records import Question
from programs.errors import InputError


def write_questions(
    path: PathLike,
    questions: Iterable[Question],
    info: Mapping[str, object] | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> int:
    """Write the questions, and return their number. ``inputs`` are files not to replace."""
    if is_h5(path):
        from mgn.formats.h5 import write_h5

        return write_h5(path, list(questions), list(inputs))
    if format_suffix(path) not in (".json", *LINES_SUFFIXES):
        raise InputError(f"{path}: the name must end in .json, .jsonl (either with .gz if you like) or .h5")
    return write_records(path, "questions", map(_record, questions), info, inputs)


def _record(question: Question) -> dict[str, object]:
    template, index = question.template_and_index
    fields = {
        "split": question.split,
        "image_index": question.image_index,
        "image_filename": question.image_filename,
        "question_index": question.question_index,
        "question": question.question,
        "answer": question.answer,
        "program": question.program and question.program.to_json(),
        "template_filename": template and f"{template}.json",
        "question_family_index": index,
        "test_only": question.test_only or None,
        "generated": question.generated or None,
    }
    return {name: value for name, value in fields.items() if value is not None}
