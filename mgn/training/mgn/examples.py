"""Questions as training reads them: parsed, aligned with their programs, and joined to their scenes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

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
from programs.sketch import Sketch, align
from programs.world import World

VALIDATION_SIZE = 1500  # questions, at each validation during training


@dataclass(frozen=True, slots=True)
class TrainingExample:
    phrases: tuple[Phrase, ...]
    scene: int  # a row of its dataset
    answer: str | None = None
    sketch: Sketch | None = None


class TrainingSet:
    """Examples, with the scenes that they are about."""

    def __init__(
        self,
        questions: Sequence[Question],
        scenes: Scenes,
        parsed: Mapping[str, tuple[Phrase, ...]],
        world: World,
    ) -> None:
        self.world = world
        self.scenes: list[Scene] = []
        self.examples: list[TrainingExample] = []
        rows: dict[int, int] = {}
        for question in questions:
            scene = scenes.for_question(question)
            if rows.setdefault(id(scene), len(rows)) == len(self.scenes):
                self.scenes.append(closed_scene(scene, world))
            phrases = parsed[question.question]
            sketch = question.program and align(question.program, phrases, world)
            self.examples.append(TrainingExample(phrases, rows[id(scene)], question.answer, sketch or None))
        self.with_programs = [example for example in self.examples if example.sketch]
        self.with_answers = [example for example in self.examples if example.answer is not None]
        self.table = SceneTable(self.scenes, world)
        self._indexed: dict[int, IndexedScene | None] = {}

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
