"""Questions as training reads them: parsed, aligned with their programs, and joined to their scenes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from executor.closing import closed_scene
from executor.engine.batch import SceneTable
from executor.scene import Scene
from mgn.datasets.records import Question
from mgn.datasets.scenes import Scenes
from mgn.reasoners.mgn.grounding import IndexedScene
from mgn.reasoners.mgn.network import MGNNetwork
from parsers.graphs.graph import Graph
from parsers.text.linker import text_graph
from programs.phrase import Phrase
from programs.program import Program
from programs.sketch import Sketch, align
from programs.world import World

VALIDATION_SIZE = 1500  # questions, at each validation during training


@dataclass(frozen=True, slots=True)
class TrainingExample:
    phrases: tuple[Phrase, ...]
    scene: int  # a row of its dataset, or -1 for none
    answer: str | None = None
    sketch: Sketch | None = None
    program: Program | None = None  # in the question's words
    meant: Program | None = None  # in the scene's, where those may differ


class TrainingSet:
    """Examples, with the scenes that they are about."""

    def __init__(self, examples: list[TrainingExample], scenes: list[Scene], world: World) -> None:
        self.examples, self.scenes, self.world = examples, scenes, world
        self.with_programs = [example for example in examples if example.sketch]
        self.with_answers = [
            example for example in examples if example.answer is not None and example.scene >= 0
        ]
        self._indexed: dict[int, IndexedScene | None] = {-1: None}

    @classmethod
    def of(
        cls,
        questions: Sequence[Question],
        scenes: Scenes,
        parsed: Mapping[str, tuple[Phrase, ...]],
        world: World,
    ) -> "TrainingSet":
        """Of a closed world's questions."""
        examples: list[TrainingExample] = []
        kept: list[Scene] = []
        rows: dict[int, int] = {}
        for question in questions:
            scene = scenes.for_question(question)
            if id(scene) not in rows:
                rows[id(scene)] = len(kept)
                kept.append(closed_scene(scene, world))
            phrases, program = parsed[question.question], question.program
            sketch = align(program, phrases, world) if program else None
            examples.append(TrainingExample(phrases, rows[id(scene)], question.answer, sketch, program))
        return cls(examples, kept, world)

    @cached_property
    def table(self) -> SceneTable:
        return SceneTable(self.scenes, self.world)

    def graphs(
        self, examples: Sequence[TrainingExample], network: MGNNetwork
    ) -> tuple[list[Graph], list[IndexedScene | None]]:
        """Each example's text graph and scene graph."""
        for row in {example.scene for example in examples} - self._indexed.keys():
            self._indexed[row] = network.index_scene(self.scenes[row])
        return [text_graph(example.phrases) for example in examples], [
            self._indexed[example.scene] for example in examples
        ]


def scene_rows(examples: Sequence[TrainingExample]) -> np.ndarray:
    return np.array([example.scene for example in examples])
