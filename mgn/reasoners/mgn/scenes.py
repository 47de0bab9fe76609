"""Prepared scenes: a scene converted to its world, together with its graph Gt."""

from functools import cached_property
from typing import Any, Protocol, TypeGuard

from executor.scene import Scene
from executor.soft.scenes import SceneArrays
from mgn.reasoners.mgn.matcher import SoftMatcher, Target
from parsers.text.stretches import Kind
from programs.phrase import NAME
from programs.program import Program
from programs.translation import Translator
from programs.world import World


class Promptable(Protocol):
    """A scene, such as a photograph's, whose labels are scored against each program's own words."""

    def asked(self, question: str) -> Scene:
        """Return the same scene, whose prompts may also use the wording of ``question``."""

    def expect(self, program: Program, world: World) -> None:
        """Announce that the program will be run, so that the work for several programs can be shared."""

    def assess(self, program: Program, world: World, probability: float) -> tuple[float, str | None]:
        """Return the soft executor's ``probability`` of an answer, calibrated, and a warning or None."""

    def prompted(self, program: Program, world: World) -> tuple[Scene, list[int]]:
        """Return the scene to run the program on, and for each label the argument that may match it."""


def is_promptable(scene: object) -> TypeGuard[Promptable]:
    return hasattr(scene, "prompted")  # checking the whole protocol takes a hundred times as long


class PreparedScene:
    """A scene in the model's working form. `MGNNetwork.prepare` builds one for all questions about it.

    Args:
        translator: translates programs into the functions of the scene's world.
        indexed: with exact grounding, the scene's graph as its encoder reads it.
    """

    def __init__(
        self, scene: Scene, translator: Translator, matcher: SoftMatcher | None, indexed: Any = None
    ) -> None:
        self.scene, self.translator, self.indexed = scene, translator, indexed
        self.world, self._matcher = translator.world, matcher
        self.promptable = scene if is_promptable(scene) else None

    def arrays(self) -> SceneArrays:
        """Build the scene's arrays, without caching them."""
        return self._matcher.arrays_of(self.scene, self.world) if self._matcher else SceneArrays(self.scene)

    @cached_property
    def target(self) -> Target:
        return Target(self.arrays())

    @cached_property
    def words(self) -> frozenset[str]:
        """The individual words in the scene's labels and relations."""
        phrases = *self.target.arrays.words, *self.target.arrays.relations
        return frozenset(word for phrase in phrases for word in phrase.replace("-", " ").split())

    @cached_property
    def phrases(self) -> dict[str, Kind]:
        """The scene's labels and relations with their kinds, sorted by length."""
        kinds: dict[str, Kind] = dict.fromkeys(self.target.arrays.relations, "relation")
        for label in self.target.arrays.labels:  # a word that is both counts as a label
            kinds[label.value] = "name" if label.attribute == NAME else "label"
        names = [phrase for phrase, kind in kinds.items() if kind == "name" and " " in phrase]
        kinds |= dict.fromkeys(map(self.world.plural, names), "name")
        return {phrase: kinds[phrase] for phrase in sorted(kinds, key=len)}

    def expect(self, program: Program) -> None:
        if self.promptable is not None:
            self.promptable.expect(program, self.world)

    def target_for(self, program: Program) -> Target:
        if self.promptable is None:
            return self.target
        scene, offered = self.promptable.prompted(program, self.world)
        return Target(SceneArrays(scene), offered)
