"""Read question files: CLEVR and its variants, JSON Lines, tables, h5, GQA, VQAv2 and NLVR."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, TextIO

from mgn.datasets.clevr.questions import clevr_questions
from mgn.datasets.closure import is_closure_file
from mgn.datasets.gqa.factual import holds_factual, iter_factual
from mgn.datasets.gqa.programs import has_gqa_functions
from mgn.datasets.gqa.questions import folder_files, iter_gqa, iter_sgl
from mgn.datasets.nlvr import holds_nlvr, nlvr_questions
from mgn.datasets.records import PhotoSet, Question
from mgn.datasets.vqa import find_annotations, iter_vqa
from mgn.datasets.worlds import Worlds, as_worlds
from mgn.io.decoding import is_table, json_records, open_text, without_collection
from mgn.io.output import PathLike
from mgn.io.tables import table_records
from programs.errors import InputError

_HEAD = 2**16  # characters used to detect the format; these files are too large to decode twice
_FIELD = re.compile(r'"(\w+)"\s*:')
_MAPPING_OF_IDS = re.compile(r'\s*\{\s*"(?!info")[^"]*"\s*:\s*\{')


def read_questions(
    path: PathLike,
    world: Worlds = None,
    vocabulary: PathLike | None = None,
    annotations: PathLike | None = None,
) -> list[Question]:
    """Read all questions, in order, from a file or from a folder of GQA or GQA-SGL files.

    If ``world`` lists several worlds, GQA's programs are read in the first that has their functions, and all
    other programs in the first. By default these are the ``gqa`` and the CLEVR world. ``vocabulary`` is the
    vocabulary of an h5 file, and ``annotations`` is VQAv2's file of answers. Both are looked for beside
    ``path`` by default.
    """
    with without_collection():
        return list(iter_questions(path, world, vocabulary, annotations))


def iter_questions(
    path: PathLike,
    world: Worlds = None,
    vocabulary: PathLike | None = None,
    annotations: PathLike | None = None,
) -> Iterator[Question]:
    """Yield questions one by one, like `read_questions`. JSON Lines, tables and h5 use constant memory."""
    worlds = as_worlds(world)
    world, for_photographs = worlds[0], next(filter(has_gqa_functions, worlds), worlds[0])
    if Path(path).is_dir():
        yield from _iter_folder(path, worlds, annotations)
        return
    if is_h5(path):
        from mgn.datasets.clevr.h5 import iter_h5

        yield from iter_h5(path, world, vocabulary)
        return
    with open_text(path) as text:
        dataset = _recognise(text)
        if dataset == "VQAv2":
            yield from iter_vqa(text, annotations or find_annotations(path))
        elif annotations:
            raise InputError("is not VQAv2's file of questions, so it takes no annotations")
        elif dataset == "GQA":
            yield from iter_gqa(text, for_photographs)
        elif dataset == "GQA-SGL":
            yield from iter_sgl(text, path)
        elif dataset == "FACTUAL":
            yield from iter_factual(text, for_photographs)
        elif dataset == "NLVR":
            yield from nlvr_questions(text, path)
        elif is_table(text, path):
            records = table_records(text, ["question"], ("image_filename", "question", "answer"))
            yield from clevr_questions(records, None, world, is_closure_file(path))
        else:
            split, records = json_records(text, path, "questions")
            yield from clevr_questions(records, split, world, is_closure_file(path))


def _iter_folder(folder: PathLike, worlds: Worlds, annotations: PathLike | None) -> Iterator[Question]:
    homes: dict[str, Path] = {}  # the file of each GQA question id; GQA-SGL's ids may repeat
    for file in folder_files(folder):
        for question in iter_questions(file, worlds, annotations=annotations):
            origin = question.origin
            if origin is None or origin.dataset == "VQAv2":
                raise InputError(
                    f"{folder}: is a folder, and not GQA-SGL's or GQA's; name a file of questions"
                )
            if origin.dataset == "GQA" and (home := homes.setdefault(origin.question_id, file)) != file:
                raise InputError(
                    f"{folder}: both {home.name} and {file.name} have the question {origin.question_id!r}; "
                    "name one file, or a folder that holds the parts of one split"
                )
            yield question


def question_files(
    path: PathLike, vocabulary: PathLike | None = None, annotations: PathLike | None = None
) -> list[PathLike]:
    """List the files that reading the questions opens, so that no output overwrites them."""
    if Path(path).is_dir():
        return list(folder_files(path))
    if not is_h5(path):
        return [path, answers] if (answers := annotations or find_annotations(path)) else [path]
    from mgn.datasets.clevr.h5 import find_vocabulary

    return [path, vocabulary or find_vocabulary(path)]


def holds_its_scenes(path: PathLike) -> bool:
    """Return whether a question file also holds the scenes, as NLVR's files do."""
    if not Path(path).is_file() or is_h5(path):
        return False
    with open_text(path) as text:
        return _recognise(text) == "NLVR"


def is_h5(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".h5", ".hdf5")


def _recognise(text: TextIO) -> PhotoSet | Literal["FACTUAL", "NLVR"] | None:
    """Detect a file's dataset from its first fields."""
    head = text.read(_HEAD)
    text.seek(0)
    if holds_factual(head):
        return "FACTUAL"
    if holds_nlvr(head):
        return "NLVR"
    fields = set(_FIELD.findall(head))
    if fields & {"imageId", "logicalForm"} and _MAPPING_OF_IDS.match(head):
        return "GQA"
    if {"img_id", "sent"} <= fields:
        return "GQA-SGL"
    if {"annotations", "answers", "question_id"} <= fields and "question" not in fields:
        raise InputError("holds VQAv2's annotations; name the file of its questions")
    names_images = fields & {"image", "image_filename", "image_index"}  # as CLEVR's variants do
    return "VQAv2" if {"questions", "question_id", "image_id"} <= fields and not names_images else None
