"""Migration from format 1 to format 2. A config is upgraded as it is read, and no file is changed."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from programs.catalogue import SPECIAL_TOKENS

RUN_DEFAULTS = Path(__file__).with_name("format_1_defaults.json")  # format 1 runs recorded no defaults


class _World(msgspec.Struct):
    """The fields of a format 1 world that determine a model's tokens."""

    attributes: dict[str, dict[str, Any]]
    relations: dict[str, Any]


class _HasWorld(msgspec.Struct):
    """A format 1 config, of which only the world is read."""

    world: _World


def first_tokens(attributes: Mapping[str, Iterable[str]], relations: Iterable[str]) -> list[str]:
    """Return the tokens of a format 1 MGN in the order of their ids, which its folder does not store."""
    tokens = [*SPECIAL_TOKENS, "scene", "unique", "union", "intersect", "count", "exist"]
    tokens += ["less_than", "greater_than", "equal_integer", "equal_object"]
    tokens += [f"relate[{relation}]" for relation in relations]
    for attribute, values in attributes.items():
        tokens += [f"filter_{attribute}[{value}]" for value in values]
        tokens += [f"same_{attribute}", f"query_{attribute}", f"equal_{attribute}"]
    return tokens


def upgrade_config(config: dict[str, Any]) -> dict[str, Any]:
    """Add the list of an MGN's tokens, and rename DEAL's ``sight`` to ``region_spec``."""
    if config.get("kind") == "mgn":
        world = msgspec.convert(config, _HasWorld).world
        config["tokens"] = first_tokens(world.attributes, world.relations)
    if "sight" in config:
        config["region_spec"] = config.pop("sight")
    return config
