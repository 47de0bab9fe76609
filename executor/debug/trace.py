"""Execution traces: the program as a tree, in execution order, with each step's value."""

from collections.abc import Container, Sequence
from typing import Any

from executor.debug.diagnosis import explain_failure
from executor.notebook import html_table
from executor.scene import Scene
from executor.values import describe, spell
from programs.program import Program


def trace_text(
    program: Program,
    scene: Scene,
    values: Sequence[Any],
    marked: Container[int] = (),
    chances: Sequence[float] = (),
) -> str:
    """Format the tree and the outcome. ``marked`` steps get a star, and uncertain ones their chances."""
    rows = _rows(program, scene, values, marked, chances)
    width = max(len(tree) for _, tree, _ in rows)
    lines = [f"{number}  {tree:<{width}}  {value}" for number, tree, value in rows]
    return "\n".join([*lines, _outcome(program, scene, values)])


def trace_html(
    program: Program,
    scene: Scene,
    values: Sequence[Any],
    marked: Container[int] = (),
    chances: Sequence[float] = (),
) -> str:
    rows = _rows(program, scene, values, marked, chances)
    return html_table(("step", "program", "value"), rows, _outcome(program, scene, values))


def step_value(
    program: Program, scene: Scene, values: Sequence[Any], index: int, chances: Sequence[float] = ()
) -> str:
    """Describe a step's value, followed by its probability if it is uncertain."""
    if index >= len(values):
        return "FAILED" if index == len(values) else "not run"
    value = describe(values[index], program.steps[index].output, scene)
    return f"{value} ({chances[index]:.2f})" if index < len(chances) and chances[index] < 0.995 else value


def _outcome(program: Program, scene: Scene, values: Sequence[Any]) -> str:
    if len(values) < len(program):
        return f"Failed: {explain_failure(program, scene, values)}"
    return f"Answer: {spell(values[-1], program.steps[-1].output)}"


def _rows(
    program: Program, scene: Scene, values: Sequence[Any], marked: Container[int], chances: Sequence[float]
) -> list[tuple[str, str, str]]:
    rows = []
    for index, (step, branch) in enumerate(zip(program.steps, _branches(program), strict=True)):
        number = f"{'*' if index in marked else ' '}{index:>3}"
        rows.append((number, branch + step.token, step_value(program, scene, values, index, chances)))
    return rows


def _branches(program: Program) -> list[str]:
    """Return the tree lines to the left of each step. Inputs appear above their step, one level deeper."""
    inputs = program.inputs
    branches, margins = [""] * len(program), [""] * len(program)
    for index in program.prefix_order():
        for place, source in enumerate(inputs[index]):
            branches[source] = margins[index] + ("├ " if place else "┌ ")
            margins[source] = margins[index] + ("│ " if place else "  ")
    return branches
