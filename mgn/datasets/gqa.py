"""The questions of GQA and GQA-SGL. Their answers are kept as they are spelt."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import msgspec

from mgn.datasets.records import Origin, Question
from mgn.datasets.spelling import interned, plain
from mgn.io.decoding import decode_record, json_records
from mgn.io.output import PathLike
from programs.errors import InputError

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


def iter_gqa(text: TextIO) -> Iterator[Question]:
    records = msgspec.json.decode(text.read(), type=dict[str, msgspec.Raw])
    for position, (question_id, raw) in enumerate(records.items()):
        record = decode_record(raw, _GQARecord, f"question {question_id!r}")
        yield Question(
            plain(record.question),
            _index(question_id, position),
            image_filename=sys.intern(f"{record.image_id}.jpg"),
            answer=interned(record.answer),
            family=interned(record.types.semantic),
            origin=Origin("GQA", question_id, interned(record.types.structural)),
        )


def iter_sgl(text: TextIO, path: PathLike) -> Iterator[Question]:
    kind = next((kind for name, kind in _SGL_TYPES.items() if name in Path(path).name.lower()), None)
    for position, (place, raw) in enumerate(json_records(text, path, "questions")[1]):
        record = decode_record(raw, _SGLRecord, place)
        if len(record.label) > 1:
            raise InputError(f"{place}: has {len(record.label)} labels, but GQA-SGL's questions have one")
        yield Question(
            plain(record.sent),
            _index(str(record.question_id), position),
            image_filename=f"{record.img_id}.jpg",
            answer=interned(next(iter(record.label), None)),
            test_only=True,
            origin=Origin("GQA-SGL", str(record.question_id), kind),
        )


def sgl_files(folder: PathLike) -> list[Path]:
    """The files of GQA-SGL's tests in a folder."""
    found = sorted(path for name in _SGL_TYPES for path in Path(folder).glob(f"test_{name}_base.json*"))
    if not found:
        raise InputError(f"{folder}: is a folder, and not GQA-SGL's; name a file of questions")
    return found


def _index(question_id: str, position: int) -> int:
    return int(question_id) if question_id.isdecimal() and len(question_id) < 19 else position
