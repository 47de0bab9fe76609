"""Read VQAv2's questions and annotations. Answers keep their original spelling."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import msgspec

from mgn.datasets.records import Origin, Question
from mgn.datasets.spelling import interned, plain
from mgn.io.decoding import decode_json, decode_record, open_text
from mgn.io.output import PathLike
from programs.errors import InputError


class _VQARecord(msgspec.Struct, gc=False):
    question: str
    image_id: int
    question_id: int


class _VQAQuestions(msgspec.Struct):
    questions: list[_VQARecord]
    data_subtype: str = ""


class _Vote(msgspec.Struct, gc=False):
    answer: str | int


class _Annotation(msgspec.Struct, gc=False):
    question_id: int
    answers: list[_Vote]
    answer_type: str | None = None
    question_type: str | None = None


class _Annotations(msgspec.Struct):
    annotations: list[msgspec.Raw]


def iter_vqa(text: TextIO, annotations: PathLike | None) -> Iterator[Question]:
    """Yield VQAv2's questions. Without ``annotations``, as in the test splits, they have no answers."""
    document = decode_json(text.read(), _VQAQuestions, strict=False)
    labels = _read_annotations(annotations) if annotations else {}
    split = document.data_subtype.replace("-dev", "")  # test-dev asks about test's images
    prefix = f"COCO_{split}_" if re.fullmatch(r"[a-z]+\d{4}", split) else ""
    for record in document.questions:
        if annotations and record.question_id not in labels:
            raise InputError(
                f"{annotations} has no answers to question {record.question_id}; is it another split's file?"
            )
        origin, family = labels.get(record.question_id) or (Origin("VQAv2", str(record.question_id)), None)
        yield Question(
            plain(record.question),
            record.question_id,
            record.image_id,
            sys.intern(f"{prefix}{record.image_id:012}.jpg"),
            answer=Counter(origin.votes).most_common(1)[0][0] if origin.votes else None,
            family=family,
            origin=origin,
        )


def find_annotations(questions: PathLike) -> Path | None:
    """Find the annotation file beside a VQAv2 question file, by the release's naming scheme."""
    path = Path(questions)
    beside = path.with_name(path.name.replace("OpenEnded_", "").replace("questions", "annotations"))
    return beside if "questions" in path.name and beside.is_file() else None


def _read_annotations(path: PathLike) -> dict[int, tuple[Origin, str | None]]:
    """Return each question's origin and family, by question id."""
    labels = {}
    with open_text(path) as text:
        for number, raw in enumerate(decode_json(text.read(), _Annotations).annotations):
            record = decode_record(raw, _Annotation, f"record {number}")
            if len(record.answers) < 2:
                raise InputError(f"record {number}: VQAv2's accuracy needs several people's answers")
            votes = tuple(interned(vote.answer) or "" for vote in record.answers)
            origin = Origin("VQAv2", str(record.question_id), interned(record.answer_type), votes)
            labels[record.question_id] = origin, interned(record.question_type)
    return labels
