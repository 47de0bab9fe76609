"""Overriding the settings of a preset by their dotted names."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar

import msgspec

from programs.errors import InputError, suggestion

T = TypeVar("T")


def changed(presets: Mapping[str, T], preset: str, settings: Mapping[str, object] | None = None) -> T:
    """Return a preset (a nested dataclass) with ``settings`` such as ``{"model.beam": 1}`` applied."""
    if preset not in presets:
        raise InputError(f"there is no preset {preset!r}; choose from {', '.join(presets)}")
    values = flatten(presets[preset])
    for name, value in (settings or {}).items():
        if name not in values:
            raise InputError(f"there is no setting {name!r}{suggestion(name, values)}")
        values[name] = value
    nested: dict[str, Any] = {}
    for name, value in values.items():
        *path, last = name.split(".")
        level = nested
        for key in path:
            level = level.setdefault(key, {})
        level[last] = value
    try:
        return msgspec.convert(nested, type(presets[preset]), strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad setting: {error}") from None


def flatten(settings: Any, prefix: str = "") -> dict[str, object]:
    """Flatten nested settings into a dict with dotted names."""
    flat: dict[str, object] = {}
    for field in fields(settings):
        name, value = field.name, getattr(settings, field.name)
        flat |= flatten(value, f"{prefix}{name}.") if is_dataclass(value) else {prefix + name: value}
    return flat
