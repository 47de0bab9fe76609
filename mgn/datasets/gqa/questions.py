"""Read the questions of GQA and GQA-SGL. Answers keep their original spelling."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import msgspec

from mgn.datasets.gqa.logical_forms import logical_form_steps
from mgn.datasets.gqa.programs import Step, gqa_program, has_gqa_functions
from mgn.datasets.records import Origin, Question
from mgn.datasets.spelling import bare_answer, interned, plain
from mgn.io.decoding import decode_by_id, decode_record, json_records
from mgn.io.folders import matching_files
from mgn.io.output import PathLike
from programs.errors import InputError, ProgramError
from programs.program import Program
from programs.world import World

# Maps GQA-SGL's file names to the names that GQA and the papers use for those question types.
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
    image_id: str | int | None = None
    answer: str | bool | int | None = None
    is_balanced: bool = True
    types: _GQATypes = _GQATypes()
    semantic: msgspec.Raw = msgspec.Raw(b"[]")  # decoded only where it is used
    logical_form: str | None = None


class _SGLRecord(msgspec.Struct, gc=False):
    sent: str
    img_id: str | int
    question_id: str | int
    label: dict[str, float] = {}


def iter_gqa(text: TextIO, world: World) -> Iterator[Question]:
    """Yield GQA's questions, with their programs if the world has the functions for them."""
    reads_programs = has_gqa_functions(world)
    records = decode_by_id(text.read(), "questions")
    for position, (question_id, raw) in enumerate(records.items()):
        place = f"question {question_id!r}"
        record = decode_record(raw, _GQARecord, place)
        has_program = record.logical_form or bytes(record.semantic) != b"[]"
        if record.image_id is None and not (has_program and reads_programs):  # a program suffices to train
            raise InputError(f"{place}: has no `imageId`")
        program, program_error = _program(record, world, place) if reads_programs else (None, None)
        yield Question(
            plain(record.question),
            _index(question_id, position),
            image_filename=None if record.image_id is None else sys.intern(f"{record.image_id}.jpg"),
            program=program,
            program_error=program_error,
            answer=interned(bare_answer(record.answer) if isinstance(record.answer, bool) else record.answer),
            family=interned(record.types.semantic),
            origin=Origin("GQA", question_id, interned(record.types.structural), balanced=record.is_balanced),
        )


def _program(record: _GQARecord, world: World, place: str) -> tuple[Program | None, str | None]:
    """Return the program, or the reason why it is unreadable. A few in the release use unsupported steps."""
    steps = decode_record(record.semantic, list[Step] | None, place)  # type: ignore[arg-type]
    try:
        steps = logical_form_steps(record.logical_form) if record.logical_form else steps
        return gqa_program(steps, world) if steps else None, None
    except ProgramError as error:
        return None, f"program: {error}"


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


def folder_files(folder: PathLike) -> list[Path]:
    """List GQA-SGL's test files in a folder, or else GQA's question files."""
    found = [path for name in _SGL_TYPES for path in Path(folder).glob(f"test_{name}_base.json*")]
    found = sorted(found) or matching_files(Path(folder), "*questions*.json*")
    if not found:
        raise InputError(f"{folder}: is a folder, and not GQA-SGL's or GQA's; name a file of questions")
    return found


def _index(question_id: str, position: int) -> int:
    return int(question_id) if question_id.isdecimal() and len(question_id) < 19 else position
