"""Questions about photographs: GQA, GQA-SGL and VQAv2. Their answers are kept as they are spelt."""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO, TypeVar

import msgspec

from mgn.formats.decoding import json_records, open_text
from mgn.formats.output import PathLike
from mgn.formats.records import Origin, PhotoSet, Question
from mgn.formats.spelling import plain
from programs.errors import InputError

T = TypeVar("T")

_HEAD = 2**16  # characters in which a file shows what it is; these files are too large to decode twice
_FIELD = re.compile(r'"(\w+)"\s*:')
_MAPPING_OF_IDS = re.compile(r'\s*\{\s*"(?!info")[^"]*"\s*:\s*\{')
# What GQA-SGL's files are called, and the names that GQA and the papers give those types.
_SGL_TYPES = {
    "choose_attr": "choose",
    "exist_and": "logical",
    "query_relate": "query",
    "verify_attr": "verify",
}


class _GQATypes(msgspec.Struct, frozen=True, gc=False):
    structural: str | None = None
    semantic: str | None = None


class _GQARecord(msgspec.Struct, rename="camel", gc=False):
    question: str
    image_id: str | int
    answer: str | int | None = None
    types: _GQATypes = _GQATypes()


class _SGLRecord(msgspec.Struct, gc=False):
    sent: str
    img_id: str | int
    question_id: str | int
    label: dict[str, float] = {}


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


def recognise(text: TextIO) -> PhotoSet | None:
    """The set that a file is from, by the fields that it starts with."""
    head = text.read(_HEAD)
    text.seek(0)
    fields = set(_FIELD.findall(head))
    if "imageId" in fields and _MAPPING_OF_IDS.match(head):
        return "GQA"
    if {"img_id", "sent"} <= fields:
        return "GQA-SGL"
    if {"annotations", "answers", "question_id"} <= fields and "question" not in fields:
        raise InputError("holds VQAv2's annotations; name the file of its questions")
    names_images = fields & {"image", "image_filename", "image_index"}  # as CLEVR's relatives do
    return "VQAv2" if {"questions", "question_id", "image_id"} <= fields and not names_images else None


def iter_gqa(text: TextIO) -> Iterator[Question]:
    records = msgspec.json.decode(text.read(), type=dict[str, msgspec.Raw])
    for position, (question_id, raw) in enumerate(records.items()):
        record = _decode(raw, _GQARecord, f"question {question_id!r}")
        yield Question(
            plain(record.question),
            _index(question_id, position),
            image_filename=sys.intern(f"{record.image_id}.jpg"),
            answer=_shared(record.answer),
            family=_shared(record.types.semantic),
            origin=Origin("GQA", question_id, _shared(record.types.structural)),
        )


def iter_sgl(text: TextIO, path: PathLike) -> Iterator[Question]:
    kind = next((kind for name, kind in _SGL_TYPES.items() if name in Path(path).name.lower()), None)
    for position, (place, raw) in enumerate(json_records(text, path, "questions")[1]):
        record = _decode(raw, _SGLRecord, place)
        if len(record.label) > 1:
            raise InputError(f"{place}: has {len(record.label)} labels, but GQA-SGL's questions have one")
        yield Question(
            plain(record.sent),
            _index(str(record.question_id), position),
            image_filename=f"{record.img_id}.jpg",
            answer=_shared(next(iter(record.label), None)),
            test_only=True,
            origin=Origin("GQA-SGL", str(record.question_id), kind),
        )


def sgl_files(folder: PathLike) -> list[Path]:
    """The files of GQA-SGL's tests in a folder."""
    found = sorted(path for name in _SGL_TYPES for path in Path(folder).glob(f"test_{name}_base.json*"))
    if not found:
        raise InputError(f"{folder}: is a folder, and not GQA-SGL's; name a file of questions")
    return found


def iter_vqa(text: TextIO, annotations: PathLike | None) -> Iterator[Question]:
    """Without ``annotations``, as for the test splits, the questions have no answers."""
    document = msgspec.json.decode(text.read(), type=_VQAQuestions, strict=False)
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
    """The file beside VQAv2's questions that is named like them, as in the release."""
    path = Path(questions)
    beside = path.with_name(path.name.replace("OpenEnded_", "").replace("questions", "annotations"))
    return beside if "questions" in path.name and beside.is_file() else None


def _read_annotations(path: PathLike) -> dict[int, tuple[Origin, str | None]]:
    """Each question's origin and family, by its id."""
    labels = {}
    with open_text(path) as text:
        for number, raw in enumerate(msgspec.json.decode(text.read(), type=_Annotations).annotations):
            record = _decode(raw, _Annotation, f"record {number}")
            if len(record.answers) < 2:
                raise InputError(f"record {number}: VQAv2's accuracy needs several people's answers")
            votes = tuple(_shared(vote.answer) or "" for vote in record.answers)
            origin = Origin("VQAv2", str(record.question_id), _shared(record.answer_type), votes)
            labels[record.question_id] = origin, _shared(record.question_type)
    return labels


def _decode(raw: Any, schema: type[T], place: str) -> T:
    try:
        return msgspec.json.decode(raw, type=schema, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"{place}: {error}") from None


def _index(question_id: str, position: int) -> int:
    return int(question_id) if question_id.isdecimal() and len(question_id) < 19 else position


def _shared(word: str | int | None) -> str | None:
    """One string for the many records that have it."""
    return None if word is None else sys.intern(str(word).strip()) or None
