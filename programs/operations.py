"""The table of operations. Each is defined once, in `executor.library`, apart from its argument."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeVar

# A type is one of these four, or the name of an attribute (the type of that attribute's values).
SET, OBJECT, INTEGER, BOOLEAN = BASIC_TYPES = ("set", "object", "integer", "boolean")
WORD = "word"  # any label as an answer, in an open world
ARGUMENT = "<argument>"  # in a signature, the type that the operation's argument names

# The kinds of argument that turn an operation into functions, with an example of each:
#   nothing: count          "label": filter_color[red]      "relation": relate[left]
#   "attribute": query_color        "type": equal_color and equal_integer
#   "words", which no world lists: exclude[red] and choose[red|blue]
#   "order", a relation or one of `ORDERS`: extreme[left]        "number": number[3]
Argument = Literal["label", "relation", "attribute", "type", "words", "order", "number"] | None
DIRECTIONS = ("left", "right", "front", "behind", "top", "bottom")
ORDERS = ("large", "small", "middle", "hidden", "alone", *DIRECTIONS, "tall", "short", "wide")
NUMBERS = range(21)

# Called with the scene, the step (a `Function`) and its inputs. It returns None if the step fails.
Meaning = Callable[..., Any]
M = TypeVar("M", bound=Meaning)


@dataclass(frozen=True)
class Operation:
    """A typed operation, such as ``filter``, before an argument is bound to it.

    Args:
        kernel: how the batch engine runs it; without one, the engine hands the program to the interpreter.
        symmetric: its two inputs may be swapped.
        only_open: only open worlds have it.
    """

    name: str
    inputs: tuple[str, ...]
    output: str
    meaning: Meaning | None
    argument: Argument = None
    kernel: Any = None
    symmetric: bool = False
    only_open: bool = False


_BUILT_IN: dict[str, Operation] = {}


def operation(
    inputs: Iterable[str],
    output: str,
    argument: Argument = None,
    kernel: Any = None,
    symmetric: bool = False,
    only_open: bool = False,
) -> Callable[[M], M]:
    """Return a decorator that registers a function under its name, without a trailing underscore."""

    def define(meaning: M) -> M:
        name = name_of(meaning)
        if name in _BUILT_IN:
            raise ValueError(f"the operation {name} is defined twice")
        _BUILT_IN[name] = Operation(
            name, tuple(inputs), output, meaning, argument, kernel, symmetric, only_open
        )
        return meaning

    return define


def also_with(argument: Argument) -> Callable[[M], M]:
    """Let an operation take a second kind of argument, as ``list[color]`` is also ``list_color``.

    Place it above `operation`. The second entry has the same name and meaning, under a key of its own.
    """

    def define(meaning: M) -> M:
        name = name_of(meaning)
        _BUILT_IN[f"{name} with {argument}"] = replace(_BUILT_IN[name], argument=argument)
        return meaning

    return define


def name_of(meaning: Meaning) -> str:
    return meaning.__name__.removesuffix("_")


def built_in() -> Mapping[str, Operation]:
    """Return the table of built-in operations. Importing `executor`, as `mgn` does, fills it."""
    if not _BUILT_IN:
        raise RuntimeError("the operations are not defined yet; import mgn or executor first")
    return _BUILT_IN
