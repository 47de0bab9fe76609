"""The interpreter, for a scene in any form that a caller has."""

from collections.abc import Mapping
from typing import Any

from executor import interpreter
from executor.scene import Scene
from mgn.datasets.clevr.scenes import as_scene
from programs.clevr import CLEVR
from programs.notation import ProgramLike
from programs.world import World


def execute(
    program: ProgramLike, scene: Scene | Mapping[str, Any], world: World = CLEVR
) -> interpreter.Execution:
    """Run a program, given in any notation, on a scene, or on a dict such as a scene file holds."""
    return interpreter.execute(program, as_scene(scene, world), world)
