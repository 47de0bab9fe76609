"""The typed functions that programs are made of."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

# A type is one of these four, or the name of an attribute (the type of that attribute's values).
SET, OBJECT, INTEGER, BOOLEAN = BASIC_TYPES = ("set", "object", "integer", "boolean")

# Token ids that stand for no function. Padding is skipped wherever it stands; END closes a sequence.
PAD, START, END = range(3)
SPECIAL_TOKENS = ("<NULL>", "<START>", "<END>")

SYMMETRIC = frozenset({"union", "intersect", "equal"})  # the operations whose two inputs may be swapped


@dataclass(frozen=True, slots=True)
class Function:
    """A function with its value filled in, such as ``filter_color[red]``."""

    token: str
    name: str = field(compare=False)  # filter_color
    operation: str = field(compare=False)  # filter: what the executor does, whatever the attribute
    inputs: tuple[str, ...] = field(compare=False)
    output: str = field(compare=False)
    attribute: str = field(default="", compare=False)
    value: str = field(default="", compare=False)

    def __repr__(self) -> str:
        return self.token


class Catalogue:
    """Every function of a world, and the token ids that the generator and the batch engine share."""

    def __init__(self, attributes: Mapping[str, Iterable[str]], relations: Iterable[str]) -> None:
        self.functions = tuple(_functions(attributes, relations))
        self.by_token = {function.token: function for function in self.functions}
        self.tokens = (*SPECIAL_TOKENS, *self.by_token)
        self.ids = {token: index for index, token in enumerate(self.tokens)}
        self.types = (*BASIC_TYPES, *attributes)
        self.answer_types = (INTEGER, BOOLEAN, *attributes)

    def names(self, output: str | None = None) -> list[str]:
        """The names of the functions that give the type ``output``, or of all."""
        return list(dict.fromkeys(f.name for f in self.functions if output in (None, f.output)))

    def values(self, name: str) -> list[str]:
        """What may stand in brackets after the function ``name``."""
        return [f.value for f in self.functions if f.name == name and f.value]


def _functions(attributes: Mapping[str, Iterable[str]], relations: Iterable[str]) -> Iterator[Function]:
    def define(
        operation: str, inputs: tuple[str, ...], output: str, attribute: str = "", value: str = ""
    ) -> Function:
        name = f"{operation}_{attribute}" if attribute else operation
        token = f"{name}[{value}]" if value else name
        return Function(token, name, operation, inputs, output, attribute, value)

    yield define("scene", (), SET)
    yield define("unique", (SET,), OBJECT)
    yield define("union", (SET, SET), SET)
    yield define("intersect", (SET, SET), SET)
    yield define("count", (SET,), INTEGER)
    yield define("exist", (SET,), BOOLEAN)
    yield define("less_than", (INTEGER, INTEGER), BOOLEAN)
    yield define("greater_than", (INTEGER, INTEGER), BOOLEAN)
    for kind in (INTEGER, OBJECT):
        yield Function(f"equal_{kind}", f"equal_{kind}", "equal", (kind, kind), BOOLEAN)
    for relation in relations:
        yield define("relate", (OBJECT,), SET, value=relation)
    for attribute, values in attributes.items():
        for value in values:
            yield define("filter", (SET,), SET, attribute, value)
        yield define("same", (OBJECT,), SET, attribute)
        yield define("query", (OBJECT,), attribute, attribute)
        yield define("equal", (attribute, attribute), BOOLEAN, attribute)
