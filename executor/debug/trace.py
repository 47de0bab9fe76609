"""A run laid out for people: the program as a tree, in running order, with each step's value."""

from collections.abc import Container
from typing import TYPE_CHECKING

from executor.notebook import html_table
from executor.values import describe
from programs.program import Program

if TYPE_CHECKING:
    from executor.interpreter import Execution


def trace_text(execution: "Execution", marked: Container[int] = ()) -> str:
    """The tree and the outcome. The ``marked`` steps get a star."""
    rows = _rows(execution, marked)
    width = max(len(tree) for _, tree, _ in rows)
    lines = [f"{number}  {tree:<{width}}  {value}" for number, tree, value in rows]
    return "\n".join([*lines, _outcome(execution)])


def trace_html(execution: "Execution", marked: Container[int] = ()) -> str:
    return html_table(("step", "program", "value"), _rows(execution, marked), _outcome(execution))


def step_value(execution: "Execution", index: int) -> str:
    if index < len(execution.values):
        return describe(execution.values[index], execution.program.steps[index].output, execution.scene)
    return "FAILED" if index == execution.failed_step else "not run"


def _outcome(execution: "Execution") -> str:
    return f"Failed: {execution.error}" if execution.answer is None else f"Answer: {execution.answer}"


def _rows(execution: "Execution", marked: Container[int]) -> list[tuple[str, str, str]]:
    steps = zip(execution.program.steps, _branches(execution.program), strict=True)
    return [
        (f"{'*' if index in marked else ' '}{index:>3}", branch + step.token, step_value(execution, index))
        for index, (step, branch) in enumerate(steps)
    ]


def _branches(program: Program) -> list[str]:
    """What stands left of each step. Inputs stand above the step that takes them, one level deeper."""
    inputs = program.inputs
    branches, margins = [""] * len(program), [""] * len(program)
    for index in program.prefix_order():
        for place, source in enumerate(inputs[index]):
            branches[source] = margins[index] + ("├ " if place else "┌ ")
            margins[source] = margins[index] + ("│ " if place else "  ")
    return branches
