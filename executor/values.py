"""The values of steps, spelt as answers and described for people.

A set is a sorted list of object numbers, an object its number, and an attribute's value its name.
"""

from collections.abc import Sequence
from typing import Any

from executor.scene import Scene
from programs.operations import BOOLEAN, OBJECT, SET

_MOST_NUMBERS = 12


def spell(value: Any, kind: str) -> str:
    """Format a value of the type ``kind`` as an answer."""
    if kind == BOOLEAN:
        return "yes" if value else "no"
    if kind == SET:
        return "{" + ", ".join(f"#{index}" for index in value) + "}"
    return f"#{value}" if kind == OBJECT else str(value)


def describe(value: Any, kind: str, scene: Scene) -> str:
    """Describe a value of the type ``kind`` in a few words."""
    if kind == SET:
        return describe_set(value, scene, most_described=2)
    return scene.describe(value) if kind == OBJECT else spell(value, kind)


def describe_set(objects: Sequence[int], scene: Scene, most_described: int = 4) -> str:
    """``2 objects: #1 small red cube, #4 large red cube``. A larger set is given by its numbers alone."""
    if scene.setting in objects:  # No function counts it as an object, so it is named only when it is alone.
        others = [index for index in objects if index != scene.setting]
        return describe_set(others, scene, most_described) if others else "the setting"
    if not objects:
        return "no objects"
    if len(objects) <= most_described:
        listed = ", ".join(map(scene.describe, objects))
    else:
        listed = " ".join(f"#{index}" for index in objects[:_MOST_NUMBERS])
        listed += " ..." * (len(objects) > _MOST_NUMBERS)
    return f"{len(objects)} object{'s' * (len(objects) > 1)}: {listed}"
