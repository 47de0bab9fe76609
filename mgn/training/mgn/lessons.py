"""Questions as training reads them: parsed, aligned with their programs, and joined to their scenes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from executor.batch import SceneTable
from executor.scene import Scene
from mgn.formats.records import Question
from mgn.formats.scenes import Scenes
from mgn.reasoners.mgn.grounding import IndexedScene
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.outline import Outline, align
from parsers.graph import Graph, Phrase
from parsers.text_graph import text_graph
from programs.world import World

VALIDATION_SIZE = 1500  # questions, at each validation during training


@dataclass(frozen=True, slots=True)
class Lesson:
    phrases: tuple[Phrase, ...]
    scene: int  # a row of its course
    answer: str | None = None
    outline: Outline | None = None


class Course:
    """Lessons, with the scenes that they are about."""

    def __init__(
        self,
        questions: Sequence[Question],
        scenes: Scenes,
        parsed: Mapping[str, tuple[Phrase, ...]],
        world: World,
    ) -> None:
        self.world = world
        self.scenes: list[Scene] = []
        self.lessons: list[Lesson] = []
        rows: dict[int, int] = {}
        for question in questions:
            scene = scenes.for_question(question)
            if rows.setdefault(id(scene), len(rows)) == len(self.scenes):
                self.scenes.append(scene)
            phrases = parsed[question.question]
            outline = question.program and align(question.program, phrases, world)
            self.lessons.append(Lesson(phrases, rows[id(scene)], question.answer, outline or None))
        self.with_programs = [lesson for lesson in self.lessons if lesson.outline]
        self.with_answers = [lesson for lesson in self.lessons if lesson.answer is not None]
        self.table = SceneTable(self.scenes, world)
        self._indexed: dict[int, IndexedScene | None] = {}

    def graphs(
        self, lessons: Sequence[Lesson], network: MGNNetwork
    ) -> tuple[list[Graph], list[IndexedScene | None]]:
        """Each lesson's text graph and scene graph."""
        for row in {lesson.scene for lesson in lessons} - self._indexed.keys():
            self._indexed[row] = network.index_scene(self.scenes[row])
        return [text_graph(lesson.phrases) for lesson in lessons], [
            self._indexed[lesson.scene] for lesson in lessons
        ]


def scene_rows(lessons: Sequence[Lesson]) -> np.ndarray:
    return np.array([lesson.scene for lesson in lessons])
