"""Programs as trees, for code that builds or rewrites them."""

from collections.abc import Sequence
from typing import NamedTuple

from programs.catalogue import Function
from programs.errors import ProgramError
from programs.operations import OBJECT, SET
from programs.program import Program
from programs.world import World

FILTERS = ("filter", "foreign")


class Tree(NamedTuple):
    """A function applied to the trees of its inputs."""

    function: Function
    inputs: tuple["Tree", ...] = ()

    @property
    def subtrees(self) -> list["Tree"]:
        """All subtrees in execution order, which ends with this tree."""
        found, waiting = [], [self]
        while waiting:
            found.append(waiting.pop())
            waiting += found[-1].inputs
        return found[::-1]

    @property
    def steps(self) -> tuple[Function, ...]:
        return tuple([tree.function for tree in self.subtrees])

    @property
    def program(self) -> Program:
        return Program(self.steps)


def trees_of(program: Program) -> list[Tree]:
    """Return, for each step, the subtree whose root it is."""
    trees: list[Tree] = []
    for step, inputs in zip(program.steps, program.inputs, strict=True):
        trees.append(Tree(step, tuple([trees[source] for source in inputs])))
    return trees


def conjuncts(program: Program, step: int) -> list[int]:
    """Return the steps that ``and`` joins into this one, or else the step itself."""
    if program.steps[step].operation != "and":
        return [step]
    return [part for source in program.inputs[step] for part in conjuncts(program, source)]


def apply(function: Function, inputs: Sequence[Tree], world: World) -> Tree:
    """Apply a function to trees, inserting ``unique`` where it needs an object and ``just`` for a set."""
    if len(inputs) == 1 and function.inputs == (inputs[0].function.output,):  # most steps
        return Tree(function, (inputs[0],))
    if len(inputs) != function.arity:
        raise ProgramError(f"{function.name} takes ({', '.join(function.inputs)})")
    typed = tuple(as_type(kind, tree, world) for kind, tree in zip(function.inputs, inputs, strict=True))
    return (
        _intersection(typed[0], typed[1], function) if function.name == "intersect" else Tree(function, typed)
    )


def as_type(kind: str, tree: Tree, world: World) -> Tree:
    given = tree.function.output
    if given == kind:
        return tree
    if {given, kind} != {SET, OBJECT}:
        raise ProgramError(f"{tree.function.token} gives the type {given}, but {kind} is needed")
    return Tree(world.catalogue.by_token["just" if kind == SET else "unique"], (tree,))


def _intersection(first: Tree, second: Tree, intersect: Function) -> Tree:
    """Build an intersection. If one side is only filters, apply them to the other, as CLEVR and GQA do."""
    if _only_filters(second) and not _only_filters(first):
        first, second = second, first
    if not _only_filters(first):
        return Tree(intersect, (first, second))
    if first.function.operation == "scene":
        return second
    return Tree(first.function, (_intersection(first.inputs[0], second, intersect),))


def _only_filters(tree: Tree) -> bool:
    return all(step.operation in (*FILTERS, "scene") for step in tree.steps)
