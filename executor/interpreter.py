"""The reference interpreter: the plain definition of what each function does."""

from dataclasses import dataclass
from typing import Any

from executor.scene import Scene, SceneError
from programs.catalogue import BOOLEAN, OBJECT, SET
from programs.notation import ProgramLike, parse_program
from programs.program import Program
from programs.world import CLEVR, World

# By type: a set is a sorted list of object numbers, an object its number, an attribute's value its name.
Value = list[int] | int | bool | str


@dataclass(slots=True)
class Execution:
    """One run. ``values[i]`` is the value of ``program.steps[i]``, up to the step that failed."""

    program: Program
    scene: Scene
    values: list[Any]

    @property
    def failed_step(self) -> int | None:
        return len(self.values) if len(self.values) < len(self.program.steps) else None

    @property
    def answer(self) -> str | None:
        """The result as CLEVR spells it, or None if a step failed."""
        if self.failed_step is not None:
            return None
        return spell(self.values[-1], self.program.steps[-1].output)

    @property
    def error(self) -> str | None:
        """Which step failed, and on what."""
        if self.failed_step is None:
            return None
        return f"step {self.failed_step} (unique) needs exactly one object, but got {len(self.values[-1])}"


def spell(value: Any, kind: str) -> str:
    """A value of the type ``kind`` as an answer."""
    if kind == BOOLEAN:
        return "yes" if value else "no"
    if kind == SET:
        return "{" + ", ".join(f"#{index}" for index in value) + "}"
    return f"#{value}" if kind == OBJECT else str(value)


def execute(program: ProgramLike, scene: Scene, world: World = CLEVR) -> Execution:
    """Run a program, given in any notation, on a scene."""
    return run(parse_program(program, world), scene)


def run(program: Program, scene: Scene) -> Execution:
    """Run a program on a scene. The one step that can fail is ``unique``."""
    values: list[Any] = []
    stack: list[Any] = []
    value: Value
    columns = scene.columns
    try:
        for step in program.steps:
            match step.operation:
                case "filter":
                    value = [i for i in stack.pop() if columns[step.attribute][i] == step.value]
                case "unique":
                    candidates = stack.pop()
                    if len(candidates) != 1:
                        break
                    value = candidates[0]
                case "scene":
                    value = list(range(len(scene.objects)))
                case "relate":
                    value = sorted(set(scene.relationships[step.value][stack.pop()]))
                case "query":
                    value = columns[step.attribute][stack.pop()]
                case "count":
                    value = len(stack.pop())
                case "same":
                    anchor, column = stack.pop(), columns[step.attribute]
                    value = [i for i, held in enumerate(column) if held == column[anchor] and i != anchor]
                case "equal":
                    value = stack.pop() == stack.pop()
                case "exist":
                    value = len(stack.pop()) > 0
                case "union":
                    value = sorted(set(stack.pop()) | set(stack.pop()))
                case "intersect":
                    value = sorted(set(stack.pop()) & set(stack.pop()))
                case "less_than":
                    right, left = stack.pop(), stack.pop()
                    value = left < right
                case "greater_than":
                    right, left = stack.pop(), stack.pop()
                    value = left > right
            stack.append(value)
            values.append(value)
    except KeyError as missing:
        raise SceneError(f"the program asks about {missing}, which the scene does not have") from None
    return Execution(program, scene, values)
