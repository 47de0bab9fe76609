"""Convert GQA's ``semantic`` steps to mgn programs. Object ids are dropped, because they leak answers."""

import re
from collections.abc import Sequence

import msgspec

from programs.errors import ProgramError, UnknownFunctionError
from programs.notation import from_tokens
from programs.program import MAX_STEPS, Program
from programs.world import World

Tokens = list[str]  # in prefix order

_IDS = re.compile(r"\s*\([\d,\s-]*\)")
_NEGATED = re.compile(r"not\((.*)\)")
_COMMON = "common[color|material|shape]"
_WHOLE = ["scene"]


class Step(msgspec.Struct, frozen=True, gc=False):
    """One entry of a GQA question's ``semantic`` list."""

    operation: str
    argument: str = ""
    dependencies: tuple[int, ...] = ()


def has_gqa_functions(world: World) -> bool:
    """Return whether the world can express GQA's programs, which filter objects by any name."""
    return world.takes_any_word("filter_name")


def gqa_program(steps: Sequence[Step], world: World) -> Program:
    written: list[Tokens] = []
    for index, step in enumerate(steps):
        if not all(0 <= source < index for source in step.dependencies):
            raise ProgramError(f"step {index} depends on no earlier step")
        inputs = [written[source] for source in step.dependencies]
        written.append(_tokens(step.operation.lower(), _IDS.sub("", step.argument).strip().lower(), inputs))
        if len(written[-1]) > MAX_STEPS:
            raise ProgramError(f"a program has at most {MAX_STEPS} steps")
    return from_tokens(written[-1], world)


def _tokens(operation: str, argument: str, inputs: list[Tokens]) -> Tokens:
    verb, _, kind = operation.partition(" ")
    match verb, kind, inputs:
        case "select", "", []:
            return _WHOLE if argument == "scene" else _named(argument, _WHOLE)
        case "filter", _, [objects]:
            return [_filter(argument, kind), *objects]
        case "relate", "", [objects]:
            return _related(argument, objects)
        case "verify", "rel", [objects]:
            return ["exist", *_related(argument, objects)]
        case "verify", _, [objects]:
            return ["exist", _filter(argument, kind), *_the(objects)]
        case "exist", "", [objects]:
            return ["exist", *objects]
        case "query", "", [objects]:
            return [f"describe[{argument}]", *_the(objects)]
        case "choose", "rel", [objects]:
            name, options, direction = _relation(argument)
            sides = [_the(_named(name, _WHOLE)), _the(objects)]
            subjects, references = sides if direction == "s" else reversed(sides)
            return [f"relation[{options}]", *subjects, *references]
        case "choose", _, [objects]:
            return [f"choose[{argument}]", *_the(objects)]
        case "and", "", [["exist", one, "the", *objects], ["exist", other, "the", *same]] if objects == same:
            return ["exist", other, one, "the", *objects]  # "Is the water blue and still?"
        case "and" | "or", "", [first, second]:
            return [verb, *first, *second]
        case "same" | "different", "", [objects]:
            compared = "name" if argument == "type" else argument
            return [*["not"] * (verb == "different"), f"uniform[{compared}]", *objects]
        case "same" | "different", _, [first, second]:
            return [*["not"] * (verb == "different"), f"alike[{kind}]", *_the(first), *_the(second)]
        case "common", "", [first, second]:
            return [_COMMON, *_the(first), *_the(second)]
    raise UnknownFunctionError(f"no function does GQA's {operation[:60]!r} with {len(inputs)} inputs")


def _the(objects: Tokens) -> Tokens:
    return objects if objects == _WHOLE else ["the", *objects]


def _named(name: str, objects: Tokens) -> Tokens:
    return objects if name in ("_", "this") else [f"filter_name[{name}]", *objects]


def _filter(argument: str, kind: str) -> str:
    if negated := _NEGATED.fullmatch(argument):
        return f"exclude[{negated[1]}]"
    return f"filter_name[{argument}]" if kind in ("name", "place", "room") else f"filter[{argument}]"


def _relation(argument: str) -> list[str]:
    parts = [part.strip() for part in argument.split(",")]
    if len(parts) != 3:
        raise ProgramError(f"{argument[:60]!r} is not 'name,relation,s' or 'name,relation,o'")
    return parts


def _related(argument: str, objects: Tokens) -> Tokens:
    name, relation, direction = _relation(argument)
    if relation.startswith("same "):
        step = f"sharing[{relation.removeprefix('same ')}]"
    else:
        step = f"subjects[{relation}]" if direction == "s" else f"objects[{relation}]"
    return _named(name, [step, *_the(objects)])
