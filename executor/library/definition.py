"""How a definition enters the table, and how it is kept from taking a scene's setting for an object."""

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
    """Whether the step's sets may hold `Scene.setting`. For all other steps it is no object."""
    if step.operation == "describe":
        return step.value != "name"
    return step.operation in _ON_THE_SETTING


def operation(inputs: tuple[str, ...], output: str, *details: Any, **options: Any) -> Callable[[M], M]:
    """`programs.operations.operation`, for a definition that need not think of the setting."""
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
    """A set less the setting. Any other value stays as it is."""
    return [item for item in value if item != scene.setting] if isinstance(value, list) else value
