"""People say "the thing behind the cube" where several are, and mean the one right behind it."""

from executor.interpreter import Execution
from programs.program import Program
from programs.shorthand import call
from programs.trees import FILTERS, Tree, trees_of
from programs.world import World

_VAGUE = ("near", "touching", "between", "hidden_by", "hiding")


def loosened(execution: Execution, world: World) -> tuple[Program, list[int]] | None:
    """If ``unique`` failed on the objects in some place: the program with the best placed object for that
    step, and where each of the old steps now stands."""
    program, failed = execution.program, execution.failed_step
    if failed is None or program.steps[failed].operation != "unique":
        return None
    whole = trees_of(program)[failed]
    (objects,) = whole.inputs
    place, described = _parted(objects, world)
    operation, several = place.function.operation, bool(execution.values[-1])
    if operation == "relate" and several:
        best = call(f"directly[{place.function.value}]", [described, *place.inputs], world)
    elif operation == "hidden_by" and place.inputs[0].function.operation == "scene":
        best = call("extreme[hidden]", [described], world)
    elif operation in _VAGUE:
        best = call("nearest", [objects if several else described, *place.inputs], world)
    else:
        return None
    first, new = failed + 1 - len(whole.steps), best.steps
    moved = [first + (new.index(step) if step in new else len(new) - 1) for step in whole.steps]
    later = range(first + len(new), len(program) + len(new) - len(whole.steps))
    steps = *program.steps[:first], *new, *program.steps[failed + 1 :]
    return Program(steps), [*range(first), *moved, *later]


def _parted(tree: Tree, world: World) -> tuple[Tree, Tree]:
    """What the outer filters take, and those filters on the scene."""
    if tree.function.operation not in FILTERS:
        return tree, call("scene", [], world)
    place, described = _parted(tree.inputs[0], world)
    return place, Tree(tree.function, (described,))
