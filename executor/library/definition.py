"""Registering operations so that they do not treat a scene's setting as an object."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from executor.scene import Scene
from programs import operations
from programs.catalogue import Function
from programs.operations import SET, M, Meaning

# The steps by which a program reaches the weather or the location: `exist(filter[outdoors](scene))`.
_ON_THE_SETTING = ("scene", "filter", "the", "union", "intersect", "exist", "choose")


def sees_setting(step: Function) -> bool:
    """Whether the step's sets may contain `Scene.setting`. All other steps ignore it."""
    if step.operation == "describe":
        return step.value != "name"
    return step.operation in _ON_THE_SETTING


def operation(inputs: tuple[str, ...], output: str, *details: Any, **options: Any) -> Callable[[M], M]:
    """Like `programs.operations.operation`, but hide the setting from the definition where needed."""
    enter = operations.operation(inputs, output, *details, **options)

    def define(meaning: M) -> M:
        if SET not in (*inputs, output) or operations.name_of(meaning) in _ON_THE_SETTING:
            return enter(meaning)
        return enter(cast(M, _without_setting(meaning)))

    return define


def _without_setting(meaning: Meaning) -> Meaning:
    @wraps(meaning)
    def on_objects(scene: Scene, step: Function, *inputs: Any) -> Any:
        if scene.setting is None or sees_setting(step):
            return meaning(scene, step, *inputs)
        given = [_objects_in(value, scene) for value in inputs]
        return _objects_in(meaning(scene, step, *given), scene)

    return on_objects


def _objects_in(value: Any, scene: Scene) -> Any:
    """Remove the setting from a set. Any other value is returned unchanged."""
    return [item for item in value if item != scene.setting] if isinstance(value, list) else value
