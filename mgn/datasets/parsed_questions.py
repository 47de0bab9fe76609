"""Questions that are already parsed, for training on a machine that has no spaCy."""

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
    """Store what `parse_questions` gave, for training where spaCy is missing."""
    rows: dict[Phrase, int] = {}
    questions = {
        text: [rows.setdefault(phrase, len(rows)) for phrase in phrases] for text, phrases in parsed.items()
    }
    with atomic_path(path, inputs) as draft:
        draft.write_bytes(msgspec.json.encode(_File(world, list(rows), questions)))


def read_parsed_questions(path: PathLike, world: World) -> Parsed:
    """What `write_parsed_questions` stored, to give `train` as ``parsed``."""
    try:
        file = msgspec.json.decode(Path(path).read_bytes(), type=_File)
        parsed = {text: tuple(file.phrases[row] for row in rows) for text, rows in file.questions.items()}
    except (msgspec.DecodeError, UnicodeDecodeError, IndexError) as error:
        raise InputError(f"{path}: not as `mgn parse questions` writes it ({error})") from None
    # Our aliases grow from version to version, and functions play no part in parsing.
    same_world = replace(file.world, aliases=world.aliases, functions=world.functions) == world
    if not same_world or file.format_version != 1:
        raise InputError(f"{path}: was made for another world or by a newer mgn; parse the questions again")
    return parsed
