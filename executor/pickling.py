"""A pickled world names this module, so that a process which reads it has the built-in operations too."""

import copyreg
from typing import Any

from programs.world import World


def _blank_world() -> World:
    return object.__new__(World)


def _reduce(world: World) -> tuple[Any, ...]:
    return _blank_world, (), world.__getstate__()


copyreg.pickle(World, _reduce)
