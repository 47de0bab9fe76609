"""Load a built-in world by name, or a user's world from a JSON file."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from mgn.datasets.gqa.scenes import is_gqa_scene_file
from mgn.datasets.spelling import plain_word
from mgn.io.decoding import decode_json, open_text
from mgn.io.model_folder import SHIPPED
from mgn.io.output import PathLike
from programs.clevr import CLEVR
from programs.super_clevr import SUPER_CLEVR
from programs.world import OPEN, Relation, World

GQA = "gqa"  # its class lists are a data file that ships with the models
WORLDS = {"clevr": CLEVR, "super-clevr": SUPER_CLEVR, "open": OPEN}

# One world; several, of which the first that fits is used; or None for `usual_worlds`.
Worlds = World | Sequence[World] | None


class _WorldFile(msgspec.Struct, forbid_unknown_fields=True):
    # An attribute's values are a list, or a mapping to their synonyms.
    attributes: dict[str, list[str] | dict[str, tuple[str, ...]]] = {}
    relations: dict[str, Relation] | None = None
    nouns: tuple[str, ...] = CLEVR.nouns
    aliases: dict[str, str] = {}
    plurals: dict[str, str] = {}
    margin: Annotated[float, msgspec.Meta(ge=0)] = CLEVR.margin
    classes: dict[str, tuple[str, ...]] = {}
    open: bool = False
    loose_plurals: bool = False
    converses: dict[str, str | tuple[str, ...]] = {}
    box_relations: dict[str, tuple[str, ...]] = {}


def read_world(path: PathLike | None) -> World:
    """Load a world from a JSON file or by its built-in name. None gives CLEVR's world.

    A closed world without ``relations`` gets CLEVR's four spatial relations.
    """
    if path is None:
        return CLEVR
    if str(path).lower() in WORLDS and not Path(path).is_file():
        return WORLDS[str(path).lower()]
    if str(path).lower() == GQA and not Path(path).is_file():
        path = SHIPPED / GQA / "world.json"
    with open_text(path) as text:
        file = msgspec.convert(_tidied(decode_json(text.read())), _WorldFile, strict=False)
        attributes: dict[str, dict[str, tuple[str, ...]]] = {
            name: values if isinstance(values, dict) else dict.fromkeys(values, ())
            for name, values in file.attributes.items()
        }
        usual = {} if file.open else CLEVR.relations
        relations = usual if file.relations is None else file.relations
        return World(
            attributes,
            relations,
            file.nouns,
            file.aliases,
            file.plurals,
            file.margin,
            file.classes,
            file.open,
            loose_plurals=file.loose_plurals,
            converses=file.converses,
            box_relations=file.box_relations,
        )


@cache
def usual_worlds() -> tuple[World, ...]:
    """Return the default worlds: CLEVR and Super-CLEVR for their scenes, and GQA's open world for others."""
    return CLEVR, SUPER_CLEVR, read_world(SHIPPED / GQA / "world.json")


def as_worlds(world: Worlds) -> tuple[World, ...]:
    if world is None:
        return usual_worlds()
    return (world,) if isinstance(world, World) else tuple(world)


def named_worlds(name: PathLike | None) -> tuple[World, ...]:
    """Return only the world that ``name`` gives, or the default worlds if it is None."""
    return usual_worlds() if name is None else (read_world(name),)


def world_for(world: PathLike | None, scenes: object) -> World:
    """Choose the world to train in: the named one, else GQA's if ``scenes`` is a GQA file, else CLEVR's."""
    return read_world(GQA if world is None and is_gqa_scene_file(scenes) else world)


class WorldDefaults(NamedTuple):
    """The default components for a world, used when the user chooses none.

    Args:
        preset: the preset of ``mgn train``.
        text_parser: "rules" finds only the words that the world lists, and "tagger" finds any word.
        image_parser: "renders" predicts the listed attributes, and "photographs" predicts names and labels.
        deal_features: DEAL encodes an object by its attribute "values", or by the commonest graph "facts".
    """

    preset: str
    text_parser: Literal["rules", "tagger"]
    image_parser: Literal["renders", "photographs"]
    deal_features: Literal["values", "facts"]


def defaults_for(world: World) -> WorldDefaults:
    if world.open:
        return WorldDefaults("gqa", "tagger", "photographs", "facts")
    return WorldDefaults("default", "rules", "renders", "values")


def with_general_world(world: World) -> tuple[World, ...]:
    """Return the worlds of a model with a tagger, whose general-language programs need an open world."""
    return (world,) if world.open else (world, replace(read_world(GQA), functions=world.functions))


def _tidied(part: Any) -> Any:
    """Normalise every key and string in JSON data in the same way as questions and answers."""
    if isinstance(part, dict):
        return {plain_word(name): _tidied(value) for name, value in part.items()}
    if isinstance(part, list):
        return [_tidied(item) for item in part]
    return plain_word(part) if isinstance(part, str) else part
