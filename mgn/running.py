"""`execute` and `execute_soft`, which accept scenes in any supported form."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from executor import interpreter
from executor.closing import common_world, world_of
from mgn.datasets.given_scenes import SceneLike, as_scene
from mgn.datasets.worlds import as_worlds
from programs.errors import InputError
from programs.notation import ProgramLike
from programs.world import World

if TYPE_CHECKING:
    from executor.soft.executor import SoftExecution


def execute(program: ProgramLike, scene: SceneLike, world: World | None = None) -> interpreter.Execution:
    """Run a program, given in any notation, on a scene, a networkx graph, triples, or a scene file's record.

    ``world`` defaults to the first of ``clevr``, ``super-clevr`` and ``gqa`` that the scene fits.
    """
    scene = as_scene(scene, world)
    return interpreter.execute(program, scene, world_of(scene, as_worlds(world)))


def execute_soft(
    programs: Sequence[ProgramLike], scenes: Sequence[SceneLike], world: World | None = None
) -> list["SoftExecution"]:
    """Run each program on its scene's uncertain labels and edges, for an answer with its ``probability``.

    On a scene without uncertainty this equals `execute`, which also runs any program with a custom function.
    """
    from executor.soft import executor  # which loads torch

    if not isinstance(scenes, Sequence):
        raise InputError("give a list of programs, and a list with a scene for each")
    distinct = {id(scene): scene for scene in scenes}
    read = {key: as_scene(scene, world) for key, scene in distinct.items()}
    world = common_world(read.values(), as_worlds(world))
    return executor.execute_soft(programs, [read[id(scene)] for scene in scenes], world)
