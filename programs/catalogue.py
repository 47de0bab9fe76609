"""A world's functions: its operations with their arguments filled in, known by their tokens."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

from programs.errors import UnimplementedError
from programs.operations import (
    ARGUMENT,
    BASIC_TYPES,
    BOOLEAN,
    INTEGER,
    NUMBERS,
    OBJECT,
    ORDERS,
    WORD,
    Meaning,
    Operation,
)

# Token ids that stand for no function. Padding is skipped wherever it stands; END closes a sequence.
PAD, START, END = range(3)
SPECIAL_TOKENS = ("<NULL>", "<START>", "<END>")

Labels = Mapping[str, Mapping[str, frozenset[str]]]  # attribute → value or class → the values that it covers


class Option(NamedTuple):
    """One of the words in a function's brackets."""

    word: str
    covered: frozenset[str]


def _unimplemented(scene: object, step: "Function", *inputs: object) -> NoReturn:
    raise UnimplementedError(
        f"nothing implements the function {step.name}; give it to mgn.load(functions=...)"
    )


@dataclass(frozen=True, slots=True)
class Function:
    """An operation with its argument, such as ``filter_color[red]``."""

    token: str
    name: str = field(compare=False)  # filter_color
    operation: str = field(compare=False)  # filter
    inputs: tuple[str, ...] = field(compare=False)
    output: str = field(compare=False)
    attribute: str = field(default="", compare=False)
    value: str = field(default="", compare=False)
    covered: frozenset[str] = field(
        default=frozenset(), compare=False
    )  # the labels that the value, or else the attribute, covers
    meaning: Meaning = field(default=_unimplemented, compare=False)
    kernel: Any = field(default=None, compare=False)
    symmetric: bool = field(default=False, compare=False)
    options: tuple["Option", ...] = field(default=(), compare=False)  # of an operation on "words"
    # These are precomputed, since the interpreter reads them at every step.
    arity: int = field(init=False, compare=False)
    covers_several: bool = field(init=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "arity", len(self.inputs))
        object.__setattr__(self, "covers_several", len(self.covered) > 1)

    def __repr__(self) -> str:
        return self.token


def bind(operation: Operation, kind: str = "", value: str = "", covered: Iterable[str] = ()) -> Function:
    """Bind ``operation`` to an attribute or other type ``kind``, and to a ``value`` in brackets."""
    name = f"{operation.name}_{kind}" if kind else operation.name
    output, *inputs = (kind if part == ARGUMENT else part for part in (operation.output, *operation.inputs))
    return Function(
        f"{name}[{value}]" if value else name,
        name,
        operation.name,
        tuple(inputs),
        output,
        "" if kind in BASIC_TYPES else kind,
        value,
        frozenset(covered),
        operation.meaning or _unimplemented,
        operation.kernel,
        operation.symmetric,
    )


def functions_of(operation: Operation, labels: Labels, relations: Iterable[str]) -> Iterator[Function]:
    """Yield ``operation`` bound to each argument that a world offers for it."""
    if operation.argument is None:
        yield bind(operation)
    elif operation.argument == "words":
        return
    elif operation.argument == "relation":
        yield from (bind(operation, value=relation) for relation in relations)
    elif operation.argument == "order":
        yield from (bind(operation, value=order) for order in (*relations, *ORDERS))
    elif operation.argument == "number":
        yield from (bind(operation, value=str(number)) for number in NUMBERS)
    elif operation.argument == "label":
        for attribute, known in labels.items():
            yield from (bind(operation, attribute, label, covered) for label, covered in known.items())
    else:
        if operation.argument == "type":
            yield from (bind(operation, kind) for kind in (INTEGER, OBJECT))
        for attribute, known in labels.items():
            yield bind(operation, attribute, covered=frozenset().union(*known.values()))


class Catalogue:
    """An ordered collection of functions. The order determines their token ids."""

    def __init__(self, functions: Iterable[Function], attributes: Mapping[str, Iterable[str]]) -> None:
        self.functions = tuple(functions)
        self.attributes = attributes
        self.by_token = {function.token: function for function in self.functions}
        self.tokens = (*SPECIAL_TOKENS, *self.by_token)
        self.ids = {token: index for index, token in enumerate(self.tokens)}
        words = [WORD] if any(function.output == WORD for function in self.functions) else []
        self.types = (*BASIC_TYPES, *self.attributes, *words)
        self.answer_types = (INTEGER, BOOLEAN, *self.attributes, *words)

    def names(self, output: str | None = None) -> list[str]:
        """Return the names of the functions whose output has the type ``output``, or of all functions."""
        return list(dict.fromkeys(f.name for f in self.functions if output in (None, f.output)))

    def values(self, name: str) -> list[str]:
        """Return the values that the function ``name`` accepts in brackets."""
        return [f.value for f in self.functions if f.name == name and f.value]
