"""A scene as the model works on it: in its world, and with its graph Gt."""

from functools import cached_property
from typing import Any, Protocol, Self, runtime_checkable

from executor.scene import Scene
from mgn.reasoners.mgn.matcher import Target
from programs.program import Program
from programs.translation import Translator
from programs.world import World


@runtime_checkable
class Promptable(Protocol):
    """A scene, such as a photograph's, whose labels are scored against each program's own words."""

    def asked(self, question: str) -> Self:
        """The same scene, whose prompts may also use the wording of ``question``."""

    def prompted(self, program: Program, world: World) -> tuple[Scene, list[int]]:
        """The scene to run the program on, and for each of its labels the argument that may mean it."""


class PreparedScene:
    """Made by `MGNNetwork.prepare`, once for all the questions about a scene.

    Args:
        translator: into the functions of the scene's world.
        indexed: with exact grounding, the scene's graph as its encoder reads it.
    """

    def __init__(self, scene: Scene, translator: Translator, indexed: Any = None) -> None:
        self.scene, self.translator, self.indexed = scene, translator, indexed
        self.world = translator.world
        self._promptable = scene if isinstance(scene, Promptable) else None

    @cached_property
    def target(self) -> Target:
        return Target(self.scene)

    @cached_property
    def words(self) -> frozenset[str]:
        """The single words of its labels and relations."""
        phrases = *self.target.arrays.words, *self.target.arrays.relations
        return frozenset(word for phrase in phrases for word in phrase.replace("-", " ").split())

    def target_for(self, program: Program) -> Target:
        return Target(*self._promptable.prompted(program, self.world)) if self._promptable else self.target
