"""A short way to write programs, for the paraphrases that teach a model people's wording.

``color(red)`` is ``query_color(unique(filter_color[red](scene)))``:

- An attribute stands for its query, a relation for ``relate``, a value for its filter, and 3 for a number.
- ``unique`` is put in where an object is needed, and ``just`` where a set is. ``the(x)`` asks for ``unique``.
- A function of one set that is given none takes the scene.
- ``match_color(x, y)`` compares two objects' colours, and ``eq`` two numbers.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from programs.catalogue import Function
from programs.errors import ProgramError
from programs.operations import OBJECT, SET
from programs.program import Program
from programs.world import World

_LEXEME = re.compile(r"\w+(?:\[\w+\])?|\S")
FILTERS = ("filter", "foreign")


class Tree(NamedTuple):
    function: Function
    inputs: tuple["Tree", ...] = ()

    @property
    def steps(self) -> tuple[Function, ...]:
        return (*(step for tree in self.inputs for step in tree.steps), self.function)

    @property
    def program(self) -> Program:
        return Program(self.steps)


def trees_of(program: Program) -> list[Tree]:
    """For each step, the part of the program that ends in it."""
    trees: list[Tree] = []
    for step, inputs in zip(program.steps, program.inputs, strict=True):
        trees.append(Tree(step, tuple(trees[source] for source in inputs)))
    return trees


def expand(text: str, world: World, named: Mapping[str, Tree]) -> Tree:
    """``named`` are further words. One that is given a set, as in ``cubes(left(ball))``, narrows it."""
    lexemes = ["", *reversed(_LEXEME.findall(text))]

    def read() -> Tree:
        name = lexemes.pop()
        inputs: list[Tree] = []
        if not name:
            raise ProgramError(f"{text!r} ends too soon")
        if lexemes[-1] == "(":
            while (mark := lexemes.pop()) != ")":
                if mark != ("," if inputs else "("):
                    raise ProgramError(f"{text!r} lacks a comma or a closing bracket")
                inputs.append(read())
        if name not in named:
            return call(name, inputs, world)
        return call("intersect", [named[name], *inputs], world) if inputs else named[name]

    tree = read()
    if lexemes != [""]:
        raise ProgramError(f"{text!r} goes on after its end")
    return tree


def call(name: str, inputs: Sequence[Tree], world: World) -> Tree:
    if name == "the" and len(inputs) == 1:
        return _as(OBJECT, inputs[0], world)
    if name.startswith("match_"):
        attribute = name.removeprefix("match_")
        return call(f"equal_{attribute}", [call(attribute, [tree], world) for tree in inputs], world)
    function = _function(name, world)
    if function.inputs == (SET,) and not inputs:
        inputs = [call("scene", [], world)]
    if len(inputs) != function.arity:
        raise ProgramError(f"{name} takes ({', '.join(function.inputs)})")
    typed = tuple(_as(kind, tree, world) for kind, tree in zip(function.inputs, inputs, strict=True))
    return _narrowed(typed[0], typed[1], function) if name == "intersect" else Tree(function, typed)


def _function(name: str, world: World) -> Function:
    by_token = world.catalogue.by_token
    spellings = name, f"query_{name}", f"relate[{name}]", f"number[{name}]", "equal_integer" * (name == "eq")
    function = next((by_token[token] for token in spellings if token in by_token), None)
    if found := function or world.find_function("filter", name):
        return found
    raise ProgramError(f"unknown function {name!r}")


def _as(kind: str, tree: Tree, world: World) -> Tree:
    given = tree.function.output
    if given == kind:
        return tree
    if {given, kind} != {SET, OBJECT}:
        raise ProgramError(f"{tree.function.token} gives the type {given}, but {kind} is needed")
    return Tree(world.catalogue.by_token["just" if kind == SET else "unique"], (tree,))


def _narrowed(first: Tree, second: Tree, function: Function) -> Tree:
    """An intersection as CLEVR writes it, with the first's filters outermost."""
    if first.function.operation in FILTERS:
        return Tree(first.function, (_narrowed(first.inputs[0], second, function),))
    if second.function.operation == "scene":
        return first
    return second if first.function.operation == "scene" else Tree(function, (first, second))
