"""Reading programs from text, prefix tokens and CLEVR's JSON. `Program` writes all three."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NoReturn

from programs.catalogue import Function
from programs.clevr import CLEVR
from programs.errors import ProgramError, UnknownFunctionError, suggestion
from programs.numbered import NUMBERED, numbered_object
from programs.operations import SET
from programs.program import MAX_DEPTH, MAX_STEPS, Program
from programs.world import World

ProgramLike = Program | str | Sequence[str] | Sequence[Mapping[str, Any]]
Node = tuple[str, Sequence[str], Sequence[int]]  # a function's name, its values, its inputs

_MOST_LISTED = 20
_TOKEN = re.compile(r"(\w+)(?:\s*\[([^\[\]]*)\])?")
_LEXEME = re.compile(rf"{_TOKEN.pattern}|{NUMBERED.pattern}|\S")


def parse_program(program: ProgramLike, world: World = CLEVR) -> Program:
    """Parse a program in any notation: text, a list of prefix tokens, or CLEVR's list of nodes.

    Either list may come as a string of JSON.
    """
    if isinstance(program, Program):
        return program
    if isinstance(program, str):
        if not program.lstrip().startswith("["):
            return from_text(program, world)
        program = _json_list(program)
    if not isinstance(program, Sequence):
        raise ProgramError(f"a program is text, tokens or a list of nodes, not {type(program).__name__}")
    tokens = [token for token in program if isinstance(token, str)]
    if len(tokens) == len(program):
        return from_tokens(tokens, world)
    return from_nodes([_json_node(node, index) for index, node in enumerate(program)], world)


def from_text(text: str, world: World = CLEVR) -> Program:
    """Read text such as ``count(filter_color[red](scene))``."""
    # A step takes at most four lexemes, so reading this many is enough to detect too many steps.
    lexemes = [(m.start(), m.group()) for m in islice(_LEXEME.finditer(text), 4 * MAX_STEPS + 8)]
    lexemes = [(len(text), ""), *reversed(lexemes)]
    steps: list[Function] = []

    def expect(mark: str, context: str) -> None:
        position, found = lexemes.pop()
        if found != mark:
            problem = f"{context}, but found {_quoted(found)}"
            _fail("column", position, problem, [repr(mark) if mark else "the end"])

    def read(wanted: str | None, depth: int) -> None:
        position, token = lexemes.pop()
        if depth > MAX_DEPTH or len(steps) > MAX_STEPS:
            _fail("column", position, f"a program has at most {MAX_STEPS} steps, {MAX_DEPTH} deep")
        if wanted == SET and (item := numbered_object(token)):
            steps.extend((item, _function(world, "just", wanted, "column", position)))
            return
        function = _function(world, token, wanted, "column", position)
        signature = f"{function.name} takes ({', '.join(function.inputs)})"
        for index, kind in enumerate(function.inputs):
            expect("," if index else "(", signature)
            read(kind, depth + 1)
        if function.inputs:
            expect(")", signature)
        elif [mark for _, mark in lexemes[-2:]] == [")", "("]:
            del lexemes[-2:]
        steps.append(function)

    read(None, 1)
    expect("", "the program is complete")
    return Program(tuple(steps))


def from_tokens(tokens: Iterable[str], world: World = CLEVR) -> Program:
    """Read prefix tokens such as ``["count", "filter_color[red]", "scene"]``."""
    steps: list[Function] = []
    open_calls: list[tuple[Function, list[str]]] = []  # each with the input types it still lacks
    position = -1
    for position, token in enumerate(tokens):
        if position >= MAX_STEPS:
            _fail("token", position, f"a program has at most {MAX_STEPS} steps")
        if steps and not open_calls:
            _fail("token", position, f"the program is complete, but found {_quoted(token)}", ["the end"])
        wanted = open_calls[-1][1].pop() if open_calls else None
        function = _function(world, token, wanted, "token", position)
        open_calls.append((function, list(reversed(function.inputs))))
        while open_calls and not open_calls[-1][1]:
            steps.append(open_calls.pop()[0])
    if open_calls or not steps:
        _function(world, "", open_calls[-1][1][-1] if open_calls else None, "token", position + 1)
    return Program(tuple(steps))


def from_postfix(tokens: Iterable[str], world: World = CLEVR) -> Program:
    """Read tokens in running order, such as ``["scene", "filter_color[red]", "count"]``."""
    known = world.catalogue.by_token
    steps = [
        known.get(token) or _function(world, token, None, "token", at) for at, token in enumerate(tokens)
    ]
    return Program(tuple(steps))


def from_nodes(nodes: Sequence[Node], world: World = CLEVR) -> Program:
    """Read CLEVR's node list. A node that feeds several others is repeated for each."""
    catalogue = world.catalogue
    if not nodes or len(nodes) > MAX_STEPS:
        raise ProgramError(f"a program has 1 to {MAX_STEPS} steps, but this one has {len(nodes)}")
    subtrees: list[tuple[Function, ...]] = []
    unused = set(range(len(nodes) - 1))
    for index, (name, values, inputs) in enumerate(nodes):
        token = f"{name}[{','.join(values)}]" if values else name
        function = catalogue.by_token.get(token) or _function(world, token, None, "node", index)
        if len(inputs) != len(function.inputs):
            problem = f"{function.name} takes ({', '.join(function.inputs)}), but has {len(inputs)} inputs"
            _fail("node", index, problem)
        subtree: tuple[Function, ...] = ()
        for source, wanted in zip(inputs, function.inputs, strict=True):
            if not 0 <= source < index:
                _fail("node", index, f"input {source} is not an earlier node")
            if subtrees[source][-1].output != wanted:
                _function(world, subtrees[source][-1].token, wanted, "node", source)
            subtree += subtrees[source]
            unused.discard(source)
        if len(subtree) >= MAX_STEPS:
            _fail("node", index, f"written out as a tree, the program has more than {MAX_STEPS} steps")
        subtrees.append((*subtree, function))
    for index in sorted(unused):
        # CLEVR's generator leaves unused nodes behind. Dropping one changes nothing, unless it can fail.
        if any(step.operation == "unique" or step.kernel is None for step in subtrees[index]):
            _fail("node", index, "no later node uses its result, and the last node gives the answer")
    return Program(subtrees[-1])


def _json_list(text: str) -> Sequence[Any]:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        _fail("column", error.pos, f"broken JSON: {error.msg}")
    except (RecursionError, ValueError):
        _fail("column", 0, "the JSON is nested too deep, or holds too long a number")


def _json_node(node: object, index: int) -> Node:
    if isinstance(node, Mapping):
        name = node.get("function", node.get("type"))
        values = node.get("value_inputs", node.get("side_inputs", []))
        inputs = node.get("inputs", [])
        if isinstance(name, str) and _is_list_of(values, str) and _is_list_of(inputs, int):
            return name, values, inputs
    _fail("node", index, "a node needs a 'function', and lists of 'inputs' and 'value_inputs'")


def _is_list_of(items: object, kind: type) -> bool:
    return isinstance(items, list | tuple) and all(type(item) is kind for item in items)


@lru_cache(maxsize=2**14)
def _name_and_value(token: str) -> tuple[str, str] | None:
    """Split ``name[value]``, ignoring case, spaces and quotes."""
    match = _TOKEN.fullmatch(token.strip().lower())
    return (match[1], " ".join((match[2] or "").strip().strip("'\"").split())) if match else None


def _function(world: World, token: str, wanted: str | None, unit: str, position: int) -> Function:
    """Look up the function that ``token`` names, and check that its output has the type ``wanted``."""
    catalogue = world.catalogue
    function = catalogue.by_token.get(token) or numbered_object(token)
    if function is None:
        parts = _name_and_value(token)
        if parts is None:
            problem = f"a function is missing: found {_quoted(token)}"
            _fail(unit, position, problem, world.function_names(wanted))
        name, value = parts
        function = world.find_function(name, value)
        if function is None:
            if name not in catalogue.names():
                names = world.function_names(wanted)
                problem = f"unknown function {_quoted(name)}{suggestion(name, names)}"
                if name == "filter" or world.takes_any_word(name):
                    problem = f"{name} needs one of the world's words in brackets"
                _fail(unit, position, problem, names, UnknownFunctionError)
            values = catalogue.values(name)
            if not values:
                _fail(unit, position, f"{name} takes no value in brackets", [name])
            if not value:
                _fail(unit, position, f"{name} needs a value, as in {name}[{values[0]}]", values)
            hint = _meant_filter(world, value) or suggestion(value, values)
            _fail(unit, position, f"{name} has no value {_quoted(value)}{hint}", values, UnknownFunctionError)
    if wanted not in (None, function.output):
        problem = f"{function.name} gives the type {function.output}, but {wanted} is needed"
        _fail(unit, position, problem, catalogue.names(wanted))
    return function


def _meant_filter(world: World, word: str) -> str:
    """Suggest the right filter for a word that is a synonym, or a value of another attribute."""
    for function in world.catalogue.functions:
        is_value = function.value in world.attributes.get(function.attribute, ())
        if is_value and word in world.words(function.attribute, function.value):
            return f" (did you mean {function.token!r}?)"
    return ""


def _quoted(found: str) -> str:
    return repr(found[:60]) if found else "the end"


def _fail(
    unit: str,
    position: int,
    problem: str,
    expected: Sequence[str] = (),
    error: type[ProgramError] = ProgramError,
) -> NoReturn:
    place = position + 1 if unit == "column" else position  # editors count columns from 1
    more = f" and {len(expected) - _MOST_LISTED} more" if len(expected) > _MOST_LISTED else ""
    valid = f"; valid here: {', '.join(expected[:_MOST_LISTED])}{more}" if expected else ""
    raise error(f"{unit} {place}: {problem}{valid}", position, expected)
