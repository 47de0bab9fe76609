"""The reference interpreter: the plain definition of what each function does."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from executor.debug.diagnosis import explain_failure
from executor.debug.trace import trace_html, trace_text
from executor.scene import Scene, SceneError
from executor.values import spell
from programs.clevr import CLEVR
from programs.notation import ProgramLike, parse_program
from programs.program import Program
from programs.world import World


@dataclass(slots=True)
class Execution:
    """One run. ``values[i]`` is the value of ``program.steps[i]``, up to the step that failed.

    ``str(execution)`` is its trace.
    """

    program: Program
    scene: Scene = field(repr=False)
    values: list[Any]

    @property
    def failed_step(self) -> int | None:
        return len(self.values) if len(self.values) < len(self.program.steps) else None

    @property
    def answer(self) -> str | None:
        """The result as CLEVR spells it, or None if a step failed."""
        steps = self.program.steps
        return spell(self.values[-1], steps[-1].output) if len(self.values) == len(steps) else None

    @property
    def error(self) -> str | None:
        """One line that says which step failed, on what, and why."""
        if self.failed_step is None:
            return None
        return explain_failure(self.program, self.scene, self.values)

    def to_json(self) -> dict[str, object]:
        """The outcome, and each step with its value, which is None from the failed step on."""
        steps = [
            {"function": step.token, "inputs": inputs, "value": value}
            for step, inputs, value in zip_longest(self.program.steps, self.program.inputs, self.values)
        ]
        return {"answer": self.answer, "program": str(self.program), "error": self.error, "steps": steps}

    def __str__(self) -> str:
        return trace_text(self)

    def _repr_html_(self) -> str:
        return trace_html(self)


def execute(program: ProgramLike, scene: Scene, world: World = CLEVR) -> Execution:
    """Run a program, given in any notation, on a scene."""
    return run(parse_program(program, world), scene)


def run(program: Program, scene: Scene) -> Execution:
    """Run a program on a scene. The one step that can fail is ``unique``."""
    values: list[Any] = []
    value: Any = None  # of the step before, which is this step's last input
    waiting: list[Any] = []  # the first inputs of the functions that take two
    columns = scene.columns
    try:
        for step in program.steps:
            match step.operation:
                case "filter":
                    column, wanted, kept = columns[step.attribute], step.value, []
                    for i in value:  # on so few objects, a loop is quicker than a comprehension
                        if column[i] == wanted:
                            kept.append(i)
                    value = kept
                case "unique":
                    if len(value) != 1:
                        break
                    value = value[0]
                case "scene":  # a new branch starts, and the one before it waits
                    waiting.append(value)
                    value = list(range(len(scene.objects)))
                case "relate":
                    value = sorted(set(scene.relationships[step.value][value]))
                case "query":
                    value = columns[step.attribute][value]
                case "count":
                    value = len(value)
                case "same":
                    anchor, column = value, columns[step.attribute]
                    value = [i for i, held in enumerate(column) if held == column[anchor] and i != anchor]
                case "equal":
                    value = waiting.pop() == value
                case "exist":
                    value = len(value) > 0
                case "union":
                    value = sorted(set(waiting.pop()) | set(value))
                case "intersect":
                    value = sorted(set(waiting.pop()) & set(value))
                case "less_than":
                    value = waiting.pop() < value
                case "greater_than":
                    value = waiting.pop() > value
            values.append(value)
    except KeyError as missing:
        raise SceneError(f"the program asks about {missing}, which the scene does not have") from None
    return Execution(program, scene, values)
