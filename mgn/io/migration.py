"""Older model folders, brought up to the current format as they are read. The files stay as they are."""

from typing import Any

import msgspec

from programs.catalogue import first_tokens


class _World(msgspec.Struct):
    attributes: dict[str, dict[str, Any]]
    relations: dict[str, Any]


class _HasWorld(msgspec.Struct):
    world: _World


def from_format_1(config: dict[str, Any]) -> dict[str, Any]:
    """Format 2 names an MGN's tokens, and calls DEAL's ``sight`` its ``region_spec``."""
    if config.get("kind") == "mgn":
        world = msgspec.convert(config, _HasWorld).world
        config["tokens"] = first_tokens(world.attributes, world.relations)
    if "sight" in config:
        config["region_spec"] = config.pop("sight")
    return config
