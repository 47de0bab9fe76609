"""Convert question and scene files, and write questions as CLEVR's JSON, JSON Lines or NS-VQA's h5."""

from collections.abc import Iterable, Mapping
from itertools import chain

from mgn.datasets.clevr.scenes import read_scenes, scene_files, write_scenes
from mgn.datasets.questions import is_h5, iter_questions
from mgn.datasets.records import Question
from mgn.datasets.worlds import Worlds
from mgn.io.encoding import LINES_SUFFIXES, format_suffix, write_records
from mgn.io.output import PathLike
from programs.clevr import CLEVR
from programs.errors import InputError
from programs.world import World


def convert_questions(
    source: PathLike,
    out: PathLike,
    world: World = CLEVR,
    vocabulary: PathLike | None = None,
    inputs: Iterable[PathLike | None] = (),
) -> int:
    """Convert a question file to the format of ``out``'s extension, and return the number of questions."""
    if is_h5(source) and not vocabulary:
        from mgn.datasets.clevr.h5 import find_vocabulary

        vocabulary = find_vocabulary(source)
    questions = iter_questions(source, world, vocabulary)
    first = next(questions)
    if first.origin:
        raise InputError(
            f"{source}: is {first.origin.dataset}'s, which CLEVR's formats cannot hold; use it as it is"
        )
    info = {"split": first.split} if first.split else {}
    return write_questions(out, chain([first], questions), info, [source, vocabulary, *inputs], vocabulary)


def convert_scenes(
    source: PathLike, out: PathLike, world: Worlds = None, inputs: Iterable[PathLike | None] = ()
) -> int:
    """Convert a scene file or folder to one file in CLEVR's format, and return the number of scenes."""
    _require_json(out, ".json or .jsonl (either with .gz if you like)")
    scenes = read_scenes(source, world)
    write_scenes(out, scenes, inputs=[*scene_files(source), *inputs])
    return len(scenes)


def write_questions(
    path: PathLike,
    questions: Iterable[Question],
    info: Mapping[str, object] | None = None,
    inputs: Iterable[PathLike | None] = (),
    vocabulary: PathLike | None = None,
) -> int:
    """Write questions as JSON, JSON Lines or h5, by the extension of ``path``, and return their number.

    ``inputs`` are files that must not be overwritten. An h5 file reuses the token ids of ``vocabulary``.
    """
    questions = map(_whole, questions)
    if is_h5(path):
        from mgn.datasets.clevr.h5 import write_h5

        return write_h5(path, list(questions), list(inputs), vocabulary)
    _require_json(path, ".json, .jsonl (either with .gz if you like) or .h5")
    return write_records(path, "questions", map(_record, questions), info, inputs)


def _whole(question: Question) -> Question:
    question.require_readable_program()  # otherwise the program would be lost
    return question


def _require_json(path: PathLike, endings: str) -> None:
    if format_suffix(path) not in (".json", *LINES_SUFFIXES):
        raise InputError(f"{path}: the name must end in {endings}")


def _record(question: Question) -> dict[str, object]:
    template, index = question.template_and_index
    image = {"image_index": question.image_index, "image_filename": question.image_filename}
    fields = {
        "split": question.split,
        **({"scene_id": question.scene_id} if question.scene_id else image),
        "question_index": question.question_index,
        "question": question.question,
        "answer": question.answer,
        "program": question.program and question.program.to_json(),
        "template_filename": template and f"{template}.json",
        "question_family_index": index,
        "test_only": question.test_only or None,
        "generated": question.generated or None,
    }
    others = {name: value for name, value in question.other_fields if name}
    return others | {name: value for name, value in fields.items() if value is not None}
