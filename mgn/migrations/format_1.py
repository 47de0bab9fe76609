"""From format 1 to format 2. A config is migrated as it is read, and the files stay as they are."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from programs.catalogue import SPECIAL_TOKENS

RUN_DEFAULTS = Path(__file__).with_name("format_1_defaults.json")  # for its runs, which recorded none


class _World(msgspec.Struct):
    attributes: dict[str, dict[str, Any]]
    relations: dict[str, Any]


class _HasWorld(msgspec.Struct):
    world: _World


def first_tokens(attributes: Mapping[str, Iterable[str]], relations: Iterable[str]) -> list[str]:
    """The tokens of an MGN of format 1, in the order of their ids, which its folder does not store."""
    tokens = [*SPECIAL_TOKENS, "scene", "unique", "union", "intersect", "count", "exist"]
    tokens += ["less_than", "greater_than", "equal_integer", "equal_object"]
    tokens += [f"relate[{relation}]" for relation in relations]
    for attribute, values in attributes.items():
        tokens += [f"filter_{attribute}[{value}]" for value in values]
        tokens += [f"same_{attribute}", f"query_{attribute}", f"equal_{attribute}"]
    return tokens


def upgrade_config(config: dict[str, Any]) -> dict[str, Any]:
    """Format 2 names an MGN's tokens, and calls DEAL's ``sight`` its ``region_spec``."""
    if config.get("kind") == "mgn":
        world = msgspec.convert(config, _HasWorld).world
        config["tokens"] = first_tokens(world.attributes, world.relations)
    if "sight" in config:
        config["region_spec"] = config.pop("sight")
    return config
