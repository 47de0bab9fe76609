"""Requiring separate objects for separate mentions, as in "a black dog and a white dog"."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations

from executor.interpreter import Execution
from mgn.reasoners.mgn.execution import run_programs
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.matcher import SoftMatcher
from mgn.reasoners.mgn.scenes import PreparedScene
from programs.phrase import NAME, Phrase, Phrases
from programs.program import Program
from programs.shorthand import call
from programs.trees import conjuncts, trees_of
from programs.world import World

_MOST_MENTIONS = 8


def with_distinct_objects(
    matcher: SoftMatcher | None,
    found: Sequence[Hypothesis],
    texts: Sequence[Phrases],
    scenes: Sequence[PreparedScene],
) -> list[Hypothesis]:
    """Add a count to each program whose listed mentions fit too few distinct objects, and run it again."""
    stricter = {
        row: program
        for row, best in enumerate(found)
        if (program := _counting_objects(best, texts[row], scenes[row].world))
    }
    outcomes = run_programs(matcher, list(stricter.values()), [scenes[row] for row in stricter])
    bound = list(found)
    for row, outcome in zip(stricter, outcomes, strict=True):
        if isinstance(outcome, Execution):
            bound[row] = replace(found[row], program=outcome.program, execution=outcome, lacks_objects=True)
    return bound


def _counting_objects(best: Hypothesis, phrases: Phrases, world: World) -> Program | None:
    """Return a program that also counts the objects of mentions that share too few, or None.

    By Hall's theorem, each mention can have its own object unless some k of them fit fewer than k.
    """
    if best.execution is None or best.answer is None:
        return None
    program, values = best.ran, best.execution.values
    is_denied = program.steps[-1].operation == "not"
    whole = len(program) - 1 - is_denied
    if program.steps[whole].operation != "and" or not values[whole]:
        return None
    trees = trees_of(program)
    named = [steps[-1] for phrase, steps in best.mentions(phrases) if steps and _has_own_name(phrase)]
    listed = [
        step - 1
        for step in conjuncts(program, whole)
        if program.steps[step].operation == "exist" and _is_indefinite(program, step - 1, named)
    ][:_MOST_MENTIONS]
    for size in range(2, len(listed) + 1):
        for some in combinations(listed, size):
            if len({item for step in some for item in values[step]}) < size:
                objects = reduce(lambda a, b: call("union", [a, b], world), [trees[step] for step in some])
                enough = call(
                    "at_least", [call("count", [objects], world), call(str(size), [], world)], world
                )
                both = call("and", [trees[whole], enough], world)
                return (call("not", [both], world) if is_denied else both).program
    return None


def _has_own_name(phrase: Phrase) -> bool:
    """Whether the mention contains its noun. In "a wet, sandy shore", "wet" only borrows one."""
    kind, _, (start, _) = phrase.values[-1]
    return kind == NAME and start < phrase.span[1]


def _is_indefinite(program: Program, step: int, named: list[int]) -> bool:
    """Whether the step's set comes from a mention with a noun, and is not presupposed by ``the``."""
    first = step
    while program.steps[first].operation == "filter":
        first -= 1
    is_named = any(first < other <= step for other in named)
    return is_named and program.steps[first].operation not in ("the", "just")
