"""User-defined functions that can be added to a world."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from operator import index
from typing import Any, TypeVar

from programs.catalogue import Function
from programs.errors import InputError, WorldError
from programs.operations import BOOLEAN, INTEGER, OBJECT, SET, Operation

F = TypeVar("F", bound=Callable[..., Any])


@dataclass
class UserFunction:
    """A user-defined function. A model folder stores its fields, but the caller supplies its ``code``."""

    name: str
    inputs: tuple[str, ...]
    output: str

    def __post_init__(self) -> None:
        self.code: Callable[..., Any] | None = None

    @property
    def operation(self) -> Operation:
        return Operation(self.name, self.inputs, self.output, self.code and partial(_checked, self.code))

    def __str__(self) -> str:
        return f"{self.name}({', '.join(self.inputs)}) -> {self.output}"


def function(inputs: Iterable[str], output: str) -> Callable[[F], F]:
    """Mark a Python function for `World.with_functions`. Programs call it by its name.

    It is called with the scene and its inputs, and returns its output, or None to fail.

    Args:
        inputs, output: "object" (its index), "set" (a list of indices), "integer", "boolean", or the name
            of an attribute (one of its values).
    """
    types = (inputs,) if isinstance(inputs, str) else tuple(inputs)

    def mark(code: F) -> F:
        vars(code)["mgn_signature"] = types, output
        return code

    return mark


def user_function(code: Callable[..., Any]) -> UserFunction:
    if not hasattr(code, "mgn_signature"):
        name = getattr(code, "__name__", repr(code))
        raise WorldError(f"{name} has no types; put @mgn.function(inputs=..., output=...) above it")
    made = UserFunction(code.__name__, *code.mgn_signature)
    made.code = code
    return made


def _checked(code: Callable[..., Any], scene: Any, step: Function, *inputs: Any) -> Any:
    """Call ``code``, and check and convert its result to the form that other functions expect."""
    # Sets are copied, since a trace keeps each step's value.
    result = code(scene, *(list(value) if isinstance(value, list) else value for value in inputs))
    if result is None:
        return None
    with suppress(TypeError, ValueError):
        return _as_type(result, step.output, range(len(scene.objects)))
    wanted = {SET: "a set of the scene's object indices", OBJECT: "the index of one of the scene's objects"}
    expected = wanted.get(step.output, f"of the type {step.output}")
    raise InputError(f"the function {step.name} returned {repr(result)[:60]}, which is not {expected}")


def _as_type(result: Any, kind: str, objects: range) -> Any:
    """Convert a result to the type ``kind``, accepting NumPy scalars. Raises TypeError or ValueError."""
    if kind == SET:
        return sorted({_as_type(item, OBJECT, objects) for item in result})
    if kind == BOOLEAN:
        return bool((False, True).index(result))
    if isinstance(result, bool) or "bool" in str(getattr(result, "dtype", "")):  # a mask is not an index
        raise TypeError
    if kind == OBJECT:
        return objects.index(index(result))
    if kind == INTEGER:
        return index(result)
    if not isinstance(result, str):
        raise TypeError
    return str(result)
