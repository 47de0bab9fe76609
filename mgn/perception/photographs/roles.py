"""Analysis of a program: the role of each word in its question, and the words that it occurs with."""

from collections.abc import Sequence
from typing import NamedTuple

from executor.soft.arguments import Argument, Arguments
from executor.soft.rules import RULES
from mgn.datasets.gqa.scenes import SIDES
from mgn.perception.photographs.appearance import POSITIONS
from mgn.perception.photographs.network import COMPARED, DESCRIBED, OPTION, PRESUPPOSED, TESTED, UNASKED
from programs.operations import BOOLEAN, SET, WORD
from programs.program import Program
from programs.world import World

_NARROWING = "filter", "exclude", "the", "unique"
# These operations need a set's best objects, or only that it is not empty, and tolerate wrong members.
_TOLERANT = "the", "unique", "exist", "describe", "choose", "uniform"
_OTHER_OBJECTS = "sharing", "belonging_to", "owners_of"  # these return objects other than their inputs
_TESTING = "all", "only", "most", "half", "without"  # the second input is a predicate on the first


class MentionWords(NamedTuple):
    """The words by which a program refers to some objects. Each may be empty."""

    name: str = ""
    relation: str = ""
    is_subject: bool = False
    other: str = ""  # the name at the relation's other end
    attribute: str = ""
    position: str = ""  # in the picture, such as "left"
    article: str = ""  # the operation "the" or "unique", if the objects are presupposed


def is_name_filter(argument: Argument) -> bool:
    return argument.role == "filter" and argument.step.attribute == "name"


def counted_steps(program: Program) -> list[bool]:
    """Return, for each step, whether its objects are later counted, ranked or listed."""
    counted = [False] * len(program)
    for index in program.prefix_order():
        step = program.steps[index]
        passes_on = step.output == SET and step.operation in RULES and step.operation != "without"
        for source in program.inputs[index]:
            counted[source] = step.operation not in _TOLERANT and (counted[index] or not passes_on)
    return counted


def reads_graph(program: Program) -> bool:
    """Return whether the program needs labels, edges or objects that it does not name, as ``where`` does."""
    arguments = Arguments(program)
    return not (arguments.labels or arguments.relations) or any(
        step.operation not in RULES and (step.output == WORD or step.options or step.attribute)
        for step in program.steps
    )


def tests_side(program: Program) -> bool:
    """Return whether the program asks if one thing is to the left or to the right of another."""
    roles = step_roles(program)
    return any(
        step.value in SIDES and role == TESTED for step, role in zip(program.steps, roles, strict=True)
    )


def needs_right_boxes(program: Program) -> bool:
    """Return whether one wrong box can change the answer.

    It can in a left/right test, and in a count of described objects: "red buses", "cups on the table".
    """
    counted = [
        step for step, is_counted in zip(program.steps, counted_steps(program), strict=True) if is_counted
    ]
    is_described = any(step.value and step.output == SET and step.attribute != "name" for step in counted)
    return tests_side(program) or (is_described and any(step.operation == "count" for step in program.steps))


def granted_names(program: Program) -> dict[int, str]:
    """Return the names of the objects that the program presupposes, keyed by argument index."""
    roles = step_roles(program)
    return {
        number: argument.word
        for number, argument in enumerate(Arguments(program).labels)
        if is_name_filter(argument) and roles[argument.place] != TESTED
    }


def step_roles(program: Program) -> list[int]:
    """Return the role of each step's objects: ``TESTED``, ``DESCRIBED`` or ``PRESUPPOSED``."""
    steps, inputs, counted = program.steps, program.inputs, counted_steps(program)
    roles = [TESTED if steps[-1].output == BOOLEAN else DESCRIBED] * len(steps)
    wants_name = "name" in (steps[-1].value, steps[-1].attribute)
    for index in program.prefix_order():
        is_named = wants_name and index == len(steps) - 2
        is_taken = steps[index].operation in ("the", "unique") and not is_named
        for source in inputs[index]:
            roles[source] = PRESUPPOSED if is_taken else TESTED if counted[source] else roles[index]
    return roles


def role_of(argument: Argument, roles: list[int]) -> int:
    operation = argument.step.operation
    if operation in ("describe", "query"):
        return UNASKED
    if argument.role in ("kind", "attribute"):
        return COMPARED
    return OPTION if operation == "choose" else roles[argument.place]


def mentions_of(program: Program) -> list[MentionWords]:
    """Return, for each step, the whole mention that it filters, or else the mention of its first input."""
    steps, inputs = program.steps, program.inputs
    mentions: list[MentionWords] = []
    for step, sources in zip(steps, inputs, strict=True):
        taken = mentions[sources[0]] if sources and step.operation not in _OTHER_OBJECTS else MentionWords()
        if step.operation in ("subjects", "objects"):
            taken = MentionWords("", step.value, step.operation == "subjects", taken.name)
        elif step.operation == "filter" and step.attribute == "name":
            taken = taken._replace(name=taken.name or step.value)
        elif step.operation in ("the", "unique"):
            taken = taken._replace(article=step.operation)
        elif step.operation == "filter" and step.value in POSITIONS:
            taken = taken._replace(position=step.value)
        elif step.operation in ("filter", "exclude"):
            said = step.value if step.operation == "filter" else f"not {step.value}"
            taken = taken._replace(attribute=said)
        mentions.append(taken)
    for index in program.prefix_order():
        if steps[index].operation in _NARROWING:
            mentions[inputs[index][0]] = mentions[index]
        elif steps[index].operation in _TESTING:  # "all the cats are black" is about cats
            group, tested = inputs[index]
            mentions[tested] = mentions[tested]._replace(name=mentions[tested].name or mentions[group].name)
    return mentions


def circumstances(program: Program, arguments: Sequence[Argument], world: World) -> list[list[bool]]:
    """Return each argument's binary features of the question, which the label calibrator takes."""
    roles, mentions, last = step_roles(program), mentions_of(program), program.steps[-1].operation
    tested = sum(roles[one.place] == TESTED and one.role in ("filter", "label") for one in arguments)
    whole = [*(last == operation for operation in ("or", "and", "not", "common")), tested > 1]
    return [
        [
            *whole,
            one.step.operation == "exclude",
            bool(mentions[one.place].relation),
            one.step.attribute == "name" and one.word in world.classes,
        ]
        for one in arguments
    ]
