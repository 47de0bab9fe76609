"""A user's world, from a JSON file."""

import msgspec

from mgn.formats.decoding import open_text
from mgn.formats.output import PathLike
from mgn.formats.spelling import plain
from programs.world import CLEVR, Relation, World


class _WorldFile(msgspec.Struct, forbid_unknown_fields=True):
    # An attribute's values are a list, or a mapping to their synonyms.
    attributes: dict[str, list[str] | dict[str, tuple[str, ...]]]
    relations: dict[str, Relation] | None = None
    nouns: tuple[str, ...] = CLEVR.nouns
    aliases: dict[str, str] = {}
    plurals: dict[str, str] = {}
    margin: float = CLEVR.margin


def read_world(path: PathLike | None) -> World:
    """The world of a file, or CLEVR's for None. A file without ``relations`` has CLEVR's four."""
    if path is None:
        return CLEVR
    with open_text(path) as text:
        file = msgspec.json.decode(plain(text.read()).lower(), type=_WorldFile, strict=False)
        attributes: dict[str, dict[str, tuple[str, ...]]] = {
            name: values if isinstance(values, dict) else dict.fromkeys(values, ())
            for name, values in file.attributes.items()
        }
        relations = CLEVR.relations if file.relations is None else file.relations
        return World(attributes, relations, file.nouns, file.aliases, file.plurals, file.margin)
