"""Read and write the h5 files of NS-VQA, IEP and FiLM, which hold token ids, and their vocabularies."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import h5py
import msgspec
import numpy as np

from mgn.datasets.closure import is_closure_file
from mgn.datasets.records import Question
from mgn.datasets.spelling import Spelling
from mgn.io.decoding import decode_json, open_text
from mgn.io.folders import matching_files
from mgn.io.hdf5 import Dataset, read_hdf5
from mgn.io.output import PathLike, atomic_paths
from programs.catalogue import END, PAD, SPECIAL_TOKENS, START
from programs.clevr import CLEVR
from programs.errors import InputError, UnknownFunctionError
from programs.notation import from_postfix, from_tokens
from programs.program import Program
from programs.world import World

UNKNOWN = "<UNK>"
_MAX_WIDTH = 4096
# The number of axes of each dataset. The last two are mgn's additions, which other programs ignore.
_DATASETS = {
    **dict.fromkeys(("questions", "programs"), 2),
    **dict.fromkeys(("answers", "image_idxs", "orig_idxs", "question_families", "test_only", "generated"), 1),
}


class _Vocabulary(msgspec.Struct):
    question_token_to_idx: dict[str, int]
    program_token_to_idx: dict[str, int] = {}
    answer_token_to_idx: dict[str, int] = {}
    program_token_arity: dict[str, int] = {}


def iter_h5(path: PathLike, world: World, vocabulary: PathLike | None) -> Iterator[Question]:
    with Path(path).open("rb") as stream:
        vocabulary = vocabulary or find_vocabulary(path)
        words, functions, answers = (
            {index: token for token, index in ids.items()}
            for ids in msgspec.structs.astuple(_read_vocabulary(vocabulary))[:3]
        )
        spelling, closure = Spelling(world), is_closure_file(path)
        try:
            with read_hdf5(stream, _DATASETS) as (header, rows):
                _check_shapes(header.datasets)
                for position, row in enumerate(rows):
                    try:
                        text = _sentence(_tokens(row["questions"], words))
                        program, program_error = _program(_tokens(row.get("programs", ()), functions), world)
                        answer = answers[row["answers"]] if "answers" in row else UNKNOWN
                    except (InputError, KeyError) as error:
                        cause = (
                            f"the vocabulary has no token {error}" if isinstance(error, KeyError) else error
                        )
                        raise InputError(f"row {position}: {cause} (vocabulary: {vocabulary})") from None
                    yield Question(
                        text,
                        row.get("orig_idxs", position),
                        row.get("image_idxs"),
                        split=header.texts.get("split"),
                        answer=None if answer in (*SPECIAL_TOKENS, UNKNOWN) else spelling.answer(answer),
                        program=program,
                        family=str(row["question_families"]) if "question_families" in row else None,
                        test_only=closure or bool(row.get("test_only")),
                        generated=bool(row.get("generated")),
                        program_error=program_error,
                    )
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def find_vocabulary(path: PathLike) -> Path:
    """Find ``<name>_vocab.json``, or else the only vocabulary in the h5 file's folder."""
    own = _own_vocabulary(path)
    found = [own] if own.is_file() else matching_files(own.parent, "*vocab*.json")
    if len(found) != 1:
        beside = ", ".join(file.name for file in found) or "none"
        raise InputError(f"{path}: needs its vocabulary (beside it: {beside}); name it with --vocabulary")
    return found[0]


def _own_vocabulary(path: PathLike) -> Path:
    return Path(path).with_name(f"{Path(path).stem}_vocab.json")


def _read_vocabulary(path: PathLike) -> _Vocabulary:
    with open_text(path) as text:
        return decode_json(text.read(), _Vocabulary)


def _check_shapes(datasets: dict[str, Dataset]) -> None:
    if "questions" not in datasets:
        raise InputError("holds no questions")
    for name, dataset in datasets.items():
        shape = dataset.shape
        fits = len(shape) == _DATASETS[name] and shape[:1] == datasets["questions"].shape[:1]
        if (
            not fits
            or not dataset.dtype.startswith(("int", "uint", "bool"))
            or math.prod(shape[1:]) > _MAX_WIDTH
        ):
            wanted = f"up to {_MAX_WIDTH} integers" if _DATASETS[name] == 2 else "one integer"
            raise InputError(f"{name!r} needs {wanted} for each question, but is {shape} of {dataset.dtype}")


def _tokens(ids: Sequence[int], names: dict[int, str]) -> list[str]:
    ids = ids[: ids.index(END)] if END in ids else ids
    return [token for index in ids if index not in (PAD, START) and (token := names[index])]


def _sentence(words: list[str]) -> str:
    text = re.sub(r" ([;,])", r"\1", " ".join(words))
    return f"{text}?" if text[-1:] not in "?." else text


def _program(tokens: list[str], world: World) -> tuple[Program | None, str | None]:
    """Return the program, or an error message if the world lacks one of its functions."""
    if not tokens:
        return None, None
    try:
        if tokens[0] != "scene":  # only postfix order, which includes chain order, starts with "scene"
            return from_tokens(tokens, world), None
        return from_postfix(tokens, world), None
    except UnknownFunctionError as error:
        return None, f"program: {error}"


def write_h5(
    path: PathLike,
    questions: Sequence[Question],
    inputs: Sequence[PathLike | None],
    vocabulary: PathLike | None,
) -> int:
    """Write the h5 file and ``<name>_vocab.json``, which extends the token ids of ``vocabulary``."""
    known = _read_vocabulary(vocabulary) if vocabulary else _Vocabulary({})
    for question in questions:
        if question.image_index is None and question.image_filename:
            raise InputError(
                f"{path}: h5 has no place for the image name {question.image_filename!r}; add an image_index"
            )
        if max(abs(question.question_index), abs(question.image_index or 0)) >= 2**63:
            raise InputError(f"{path}: an index of {question.label} is too large for h5")
    splits = {question.split for question in questions}
    if len(splits) > 1:
        raise InputError(
            f"{path}: h5 holds one split, but the questions are of {', '.join(sorted(map(str, splits)))}"
        )

    words = [re.findall(r"[;,]|[^\s;,]+", question.question.rstrip("?. ")) for question in questions]
    columns = {
        "questions": _padded(words, known.question_token_to_idx),
        "orig_idxs": [question.question_index for question in questions],
    }
    if any(question.program for question in questions):
        tokens = [question.program.to_tokens() if question.program else [] for question in questions]
        columns["programs"] = _padded(tokens, known.program_token_to_idx)
    if any(question.answer for question in questions):
        answers = [[question.answer or UNKNOWN] for question in questions]
        columns["answers"] = _padded(answers, known.answer_token_to_idx)[:, 1].astype(np.int64)
    if all(question.image_index is not None for question in questions):
        columns["image_idxs"] = [question.image_index for question in questions]
    if any(question.family for question in questions):
        columns["question_families"] = _family_numbers(questions)
    for mark in ("test_only", "generated"):
        if any(marks := [getattr(question, mark) for question in questions]):
            columns[mark] = marks

    known.program_token_arity |= {
        step.token: step.arity
        for question in questions
        if question.program
        for step in question.program.steps
    }
    for token in known.program_token_to_idx:  # CLOSURE's code looks up each one; special tokens have arity 1
        function = CLEVR.catalogue.by_token.get(token)
        known.program_token_arity.setdefault(token, function.arity if function else 1)

    # Build the file in memory, because HDF5 crashes if the disk fills up.
    with h5py.File(content := io.BytesIO(), "w") as file:
        for name, column in columns.items():
            file[name] = column
        if any(splits):
            file.attrs["split"] = np.bytes_(str(splits.pop()).encode())
    with atomic_paths([_own_vocabulary(path), path], [*inputs, vocabulary]) as (vocabulary_draft, draft):
        vocabulary_draft.write_bytes(msgspec.json.encode(known))
        draft.write_bytes(content.getbuffer())
    return len(questions)


def _padded(rows: list[list[str]], ids: dict[str, int]) -> np.ndarray:
    """Encode rows as ids between <START> and <END>, [rows, longest + 2]. Add new tokens to ``ids``."""
    tokens = (*SPECIAL_TOKENS, UNKNOWN, *sorted({token for row in rows for token in row}))
    new = [token for token in dict.fromkeys(tokens) if token not in ids]
    ids.update({token: index for index, token in enumerate(new, max(ids.values(), default=-1) + 1)})
    table = np.zeros((len(rows), max(map(len, rows), default=0) + 2), np.int32)
    for target, row in zip(table, rows, strict=True):
        target[: len(row) + 2] = [START, *(ids[token] for token in row), END]
    return table


def _family_numbers(questions: Sequence[Question]) -> list[int | None]:
    """Return each question's family number, renumbering the families if their numbers are not unique."""
    numbers = {question.family: question.template_and_index[1] for question in questions}
    if len(set(numbers.values()) - {None}) < len(numbers):
        numbers = {family: number for number, family in enumerate(numbers)}
    return [numbers[question.family] for question in questions]
