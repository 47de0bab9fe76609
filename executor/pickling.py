"""How worlds and scenes are pickled.

A pickled world names this module, so that a process which reads it has the built-in operations too.
A scene's objects are pickled as plain tuples, which is several times as fast as a dataclass's own way.
"""

import copyreg
from operator import attrgetter
from typing import Any

from executor.scene import SceneObject
from programs.world import World

_values = attrgetter(*SceneObject.__slots__)
_setters = [getattr(SceneObject, name).__set__ for name in SceneObject.__slots__]


def _blank_world() -> World:
    return object.__new__(World)


def _reduce(world: World) -> tuple[Any, ...]:
    return _blank_world, (), world.__getstate__()


def _scene_object(*values: Any) -> SceneObject:
    item = object.__new__(SceneObject)
    for set_field, value in zip(_setters, values, strict=True):
        set_field(item, value)
    return item


copyreg.pickle(World, _reduce)
copyreg.pickle(SceneObject, lambda item: (_scene_object, _values(item)))
