"""Relaxing a program whose phrase does not fit exactly one object.

People say "the thing behind the cube" where several are, and mean the one right behind it. They say "the
man's hair" where a graph has no edge between the two, and mean the hair in the man's box.
"""

from executor.interpreter import Execution
from programs.program import Program
from programs.shorthand import call
from programs.trees import FILTERS, Tree, trees_of
from programs.world import World

_VAGUE = ("near", "touching", "between", "hidden_by", "hiding")


def loosened(execution: Execution, world: World) -> tuple[Program, list[int]] | None:
    """Rewrite a step that failed to find its object so that it takes the best placed one.

    Returns the new program and the new index of each old step, or None if no rewrite applies.
    """
    program, failed = execution.program, execution.failed_step
    if failed is None or program.steps[failed].operation not in ("the", "unique"):
        return None
    whole = trees_of(program)[failed]
    if whole.function.operation == "unique":
        best = _best_placed(whole.inputs[0], bool(execution.values[-1]), world)
    else:
        best = None if execution.scene.parsed else _by_boxes(whole, world)
    if best is None:
        return None
    first, new = failed + 1 - len(whole.steps), best.steps
    moved = [first + (new.index(step) if step in new else len(new) - 1) for step in whole.steps]
    later = range(first + len(new), len(program) + len(new) - len(whole.steps))
    steps = *program.steps[:first], *new, *program.steps[failed + 1 :]
    return Program(steps), [*range(first), *moved, *later]


def _best_placed(objects: Tree, are_several: bool, world: World) -> Tree | None:
    place, described = _parted(objects, world)
    operation = place.function.operation
    if operation == "relate" and are_several:
        return call(f"directly[{place.function.value}]", [described, *place.inputs], world)
    if operation == "hidden_by" and place.inputs[0].function.operation == "scene":
        return call("extreme[hidden]", [described], world)
    if operation in _VAGUE:
        return call("nearest", [objects if are_several else described, *place.inputs], world)
    return None


def _by_boxes(tree: Tree, world: World) -> Tree | None:
    """Replace the ``belonging_to`` under the tree's filters by ``enclosed_by``, or return None."""
    (source,) = tree.inputs
    if source.function.operation == "belonging_to" and tree.function.operation in FILTERS:
        changed = call("enclosed_by", source.inputs, world) if world.find_function("enclosed_by") else None
    else:
        changed = _by_boxes(source, world) if source.function.operation in FILTERS else None
    return None if changed is None else Tree(tree.function, (changed,))


def _parted(tree: Tree, world: World) -> tuple[Tree, Tree]:
    """Split a tree into the input of its outer filters, and those filters applied to the whole scene."""
    if tree.function.operation not in FILTERS:
        return tree, call("scene", [], world)
    place, described = _parted(tree.inputs[0], world)
    return place, Tree(tree.function, (described,))
