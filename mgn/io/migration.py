"""Older model folders, brought up to the current format as they are read. The files stay as they are."""

from typing import Any


def from_format_1(config: dict[str, Any]) -> dict[str, Any]:
    if "sight" in config:
        config["region_spec"] = config.pop("sight")
    return config
