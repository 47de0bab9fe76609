"""A short way to write programs, for the grammars that generate training questions.

``color(red)`` is ``query_color(unique(filter_color[red](scene)))``:

- An attribute stands for its query, a relation for ``relate``, a value for its filter, and 3 for a number.
- ``unique`` is inserted where an object is needed, and ``just`` where a set is.
  ``the(x)`` asks for ``unique`` in a world that has no function ``the``.
- A function of one set that is given none takes the scene.
- ``match_color(x, y)`` compares two objects' colours, and ``eq`` two numbers.
"""

import re
from collections.abc import Sequence

from programs.catalogue import Function
from programs.errors import ProgramError
from programs.operations import OBJECT, SET
from programs.trees import Tree, apply, as_type
from programs.world import World

_LEXEME = re.compile(r"\w+(?:\[[^\]]+\])?|\S")


def expand(text: str, world: World) -> Tree:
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
        return call(name, inputs, world)

    tree = read()
    if lexemes != [""]:
        raise ProgramError(f"{text!r} has extra text after the end of the program")
    return tree


def call(name: str, inputs: Sequence[Tree], world: World) -> Tree:
    if name == "the" and len(inputs) == 1 and world.find_function("the") is None:
        return as_type(OBJECT, inputs[0], world)
    if name.startswith("match_"):
        attribute = name.removeprefix("match_")
        return call(f"equal_{attribute}", [call(attribute, [tree], world) for tree in inputs], world)
    function = _function(name, world)
    if function.inputs == (SET,) and not inputs:
        inputs = [call("scene", [], world)]
    return apply(function, inputs, world)


def _function(token: str, world: World) -> Function:
    by_token = world.catalogue.by_token
    spellings = token, f"query_{token}", f"relate[{token}]", f"number[{token}]"
    if listed := next((by_token[spelling] for spelling in spellings if spelling in by_token), None):
        return listed
    name, _, value = ("equal_integer" if token == "eq" else token).removesuffix("]").partition("[")
    found = world.find_function(name, value) or (world.attributes and world.find_function("filter", token))
    if not found:
        raise ProgramError(f"unknown function {token!r}")
    return found
