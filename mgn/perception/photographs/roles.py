"""What each word of a program does in its question, and what company it keeps."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from executor.soft.arguments import Argument
from mgn.perception.photographs.network import COMPARED, DESCRIBED, OPTION, PRESUPPOSED, TESTED, UNASKED
from programs.operations import BOOLEAN
from programs.program import Program
from programs.world import World

_NARROWING = "filter", "exclude", "the", "unique"
_VERB = re.compile(r"\b(?:(are|do(?! you)|have)|is|does|has)\b|['’]s\b", re.IGNORECASE)


class Mention(NamedTuple):
    """How a program finds some objects. Each word may be empty."""

    name: str = ""
    relation: str = ""
    is_subject: bool = False
    other: str = ""  # the name at the relation's other end


def step_roles(program: Program) -> list[int]:
    """For each step, what becomes of the objects that it gives."""
    steps, inputs = program.steps, program.inputs
    roles = [TESTED if steps[-1].output == BOOLEAN else DESCRIBED] * len(steps)
    wants_name = "name" in (steps[-1].value, steps[-1].attribute)
    for index in program.prefix_order():
        is_named = wants_name and index == len(steps) - 2
        is_taken = steps[index].operation in ("the", "unique") and not is_named
        for source in inputs[index]:
            roles[source] = PRESUPPOSED if is_taken else roles[index]
    return roles


def role_of(argument: Argument, roles: list[int]) -> int:
    operation = argument.step.operation
    if operation in ("describe", "query"):
        return UNASKED
    if argument.role in ("kind", "attribute"):
        return COMPARED
    return OPTION if operation == "choose" else roles[argument.place]


def mentions_of(program: Program) -> list[Mention]:
    """For each step, the whole mention that it narrows, or else that of its first input."""
    steps, inputs = program.steps, program.inputs
    mentions: list[Mention] = []
    for step, sources in zip(steps, inputs, strict=True):
        taken = mentions[sources[0]] if sources and step.operation != "sharing" else Mention()
        if step.operation in ("subjects", "objects"):
            taken = Mention("", step.value, step.operation == "subjects", taken.name)
        elif step.operation == "filter" and step.attribute == "name":
            taken = taken._replace(name=taken.name or step.value)
        mentions.append(taken)
    for index in program.prefix_order():
        if steps[index].operation in _NARROWING:
            mentions[inputs[index][0]] = mentions[index]
    return mentions


def circumstances(program: Program, arguments: Sequence[Argument], world: World) -> list[list[bool]]:
    """For each argument, facts about its question that bear on how readily a label should be believed."""
    roles, mentions, last = step_roles(program), mentions_of(program), program.steps[-1].operation
    tested = sum(roles[one.place] == TESTED and one.role in ("filter", "label") for one in arguments)
    whole = [*(last == operation for operation in ("or", "and", "not", "common")), tested > 1]
    return [
        [
            *whole,
            one.step.operation == "exclude",
            bool(mentions[one.place].relation),
            mentions[one.place].name == "person",
            one.step.attribute == "name" and one.word in world.classes,
            one.word == "material",
            one.word == "color",
        ]
        for one in arguments
    ]


def number_of(question: str) -> int:
    """By its first verb: 1 for "What are those?", -1 for "What is that?", or else 0."""
    verb = _VERB.search(question)
    return 0 if verb is None else 1 if verb[1] else -1
