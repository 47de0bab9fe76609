"""Store parsed questions, so that training can run on a machine without spaCy."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import msgspec

from mgn.io.output import PathLike, atomic_path
from programs.errors import InputError
from programs.phrase import Phrase
from programs.world import World

Parsed = Mapping[str, tuple[Phrase, ...]]  # by the question's text


class _File(msgspec.Struct):
    world: World
    phrases: list[Phrase]  # each distinct phrase once
    questions: dict[str, list[int]]
    format_version: int = 1


def write_parsed_questions(
    path: PathLike, parsed: Parsed, world: World, inputs: Iterable[PathLike] = ()
) -> None:
    """Write the result of `parse_questions` to a file, for training on a machine without spaCy."""
    rows: dict[Phrase, int] = {}
    questions = {
        text: [rows.setdefault(phrase, len(rows)) for phrase in phrases] for text, phrases in parsed.items()
    }
    with atomic_path(path, inputs) as draft:
        draft.write_bytes(msgspec.json.encode(_File(world, list(rows), questions)))


def read_parsed_questions(path: PathLike, world: World) -> Parsed:
    """Read a file from `write_parsed_questions`. Pass the result to `train` as ``parsed``."""
    try:
        file = msgspec.json.decode(Path(path).read_bytes(), type=_File)
        parsed = {text: tuple(file.phrases[row] for row in rows) for text, rows in file.questions.items()}
    except (msgspec.DecodeError, UnicodeDecodeError, IndexError) as error:
        raise InputError(f"{path}: is not a file from `mgn parse questions` ({error})") from None
    # Our aliases grow from version to version, and functions play no part in parsing.
    same_world = replace(file.world, aliases=world.aliases, functions=world.functions) == world
    if not same_world or file.format_version != 1:
        raise InputError(f"{path}: was made for another world or by a newer mgn; parse the questions again")
    return parsed
