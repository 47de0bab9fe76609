"""Adjusting the trace of a soft run so that each step follows from its inputs.

The soft executor passes probabilities from step to step, but a trace lists only a set's likely members. An
object that fits weakly can therefore decide an answer without being listed. Here each step's input is made
to list the objects that the step used, with their probability. No answer changes.
"""

from dataclasses import replace
from typing import Any

from executor.interpreter import Execution
from programs.operations import OBJECT, SET

# Every object that these output is in all their inputs or, for `without`, in the first.
_NARROWING = ("filter", "exclude", "the", "unique", "intersect", "without", "extreme", "side", "exactly")
# These map each input object to other objects, independently of the rest of the input.
LEADING = (
    *("relate", "subjects", "objects", "same", "sharing", "like", "unlike", "larger", "smaller"),
    *("near", "touching", "hidden_by", "hiding", "belonging_to", "enclosed_by", "owners_of"),
)
# These have a result only if none of their inputs is empty.
_NEEDING_OBJECTS = (*LEADING, "exist", "describe", "choose", "relation", "common", "alike", "shared", "where")


def memberships_of(execution: Execution, index: int) -> dict[int, float]:
    """Return each object's probability of being in a step's value, or {} for an interpreter's run."""
    table = getattr(execution, "memberships", None)
    return {} if table is None else dict(enumerate(table[index, : len(execution.scene.objects)].tolist()))


def consistent(execution: Execution) -> Execution:
    """Return a copy of the run with the values of `consistent_steps`."""
    if getattr(execution, "memberships", None) is None:
        return execution
    values, chances = consistent_steps(execution)
    return replace(execution, values=values, chances=chances)  # type: ignore[call-arg]


def consistent_steps(execution: Execution) -> tuple[list[Any], list[float]]:
    """Return each step's value and probability. A set has the probability of its least likely member."""
    program, values = execution.program, list(execution.values)
    chances = list(getattr(execution, "chances", ()))
    for index in reversed(range(len(values))):
        for source in program.inputs[index]:
            fits = memberships_of(execution, source)
            if fits and program.steps[source].output == SET:
                members = _members_used(execution, values, index, source, fits)
                if members != values[source]:
                    values[source] = members
                    chances[source] = min((fits[item] for item in members), default=1.0)
    return values, chances


def _members_used(
    execution: Execution, values: list[Any], index: int, source: int, fits: dict[int, float]
) -> list[int]:
    """Return the objects to list for the step ``source``, given the value of its consumer ``index``."""
    step, sources = execution.program.steps[index], execution.program.inputs[index]
    value, members = values[index], values[source]
    given = value if step.output == SET else [value] if step.output == OBJECT else []
    ranked = sorted(fits.keys() - {execution.scene.setting}, key=lambda item: (-fits[item], item))
    if step.operation == "unique":
        return given
    if step.operation == "count":
        return members if len(set(members).intersection(ranked)) == value else sorted(ranked[:value])
    if step.operation in _NARROWING and (step.operation != "without" or source == sources[0]):
        return sorted({*members, *given})
    if step.operation == "union":
        (other,) = set(sources) - {source}
        rival = memberships_of(execution, other)
        added = [item for item in given if item not in values[other] and fits[item] >= rival[item]]
        return sorted({*members, *added}.intersection(given))
    if step.operation in _NEEDING_OBJECTS and value and not members:
        return ranked[:1]
    return members
