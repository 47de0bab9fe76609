"""The reference interpreter: it runs each step's plain definition, from `executor.library`."""

from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from executor.debug.diagnosis import explain_failure
from executor.debug.trace import trace_html, trace_text
from executor.scene import Scene
from executor.values import spell
from programs.clevr import CLEVR
from programs.notation import ProgramLike, parse_program
from programs.program import Program
from programs.world import World


@dataclass(slots=True)
class Execution:
    """The result of running a program on a scene.

    ``values[i]`` is the value of ``program.steps[i]``, up to the step that failed. ``str(execution)`` is the
    trace.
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
        """Return the outcome and each step's value, which is None from the failed step on."""
        steps = [
            {"function": step.token, "inputs": inputs, "value": value}
            for step, inputs, value in zip_longest(self.program.steps, self.program.inputs, self.values)
        ]
        return {"answer": self.answer, "program": str(self.program), "error": self.error, "steps": steps}

    def __str__(self) -> str:
        return trace_text(self.program, self.scene, self.values)

    def _repr_html_(self) -> str:
        return trace_html(self.program, self.scene, self.values)


def execute(program: ProgramLike, scene: Scene, world: World = CLEVR) -> Execution:
    """Run a program, given in any notation, on a scene."""
    return run(parse_program(program, world), scene)


def run(program: Program, scene: Scene) -> Execution:
    """Run a program on a scene, up to the first step that gives no value."""
    values: list[Any] = []
    value: Any = None  # the previous step's value, which is this step's last input
    waiting: list[Any] = []  # the earlier inputs of the functions that take several
    for step in program.steps:
        meaning, arity = step.meaning, step.arity
        if arity == 1:
            value = meaning(scene, step, value)
        elif arity == 0:  # a new branch starts, and the one before it waits
            waiting.append(value)
            value = meaning(scene, step)
        elif arity == 2:
            value = meaning(scene, step, waiting.pop(), value)
        else:
            earlier = waiting[1 - arity :]
            del waiting[1 - arity :]
            value = meaning(scene, step, *earlier, value)
        if value is None:
            break
        values.append(value)
    return Execution(program, scene, values)
