"""The wording of the short questions that the examiner is asked about a program's words."""

from collections.abc import Iterator

from executor.soft.arguments import Argument
from mgn.perception.photographs.roles import MentionWords, mentions_of
from programs.program import Program
from programs.world import World

NAMING = "what is this?"


def _is_plural(noun: str, world: World) -> bool:
    if noun.endswith("us"):  # "bus" is no plural of "bu"
        return False
    return any(form != noun and world.plural(form) == noun for form in world.number_forms(noun))


def _is_the(name: str, world: World) -> str:
    if not name:
        return "is it"
    return f"are the {name}" if _is_plural(name, world) else f"is the {name}"


def presence(name: str, world: World) -> str:
    if _is_plural(name, world):
        return f"are there {name}?"
    return f"is there {'an' if name[0] in 'aeiou' else 'a'} {name}?"


def anything(attribute: str) -> str:
    return f"is there anything {attribute}?"


def number(name: str, world: World) -> str:
    return f"how many {name if _is_plural(name, world) else world.plural(name)} are there?"


def relation(subject: str, word: str, reference: str, world: World) -> str:
    return f"{_is_the(subject, world)} {word} the {reference}?"


def identity(mention: MentionWords, kind: str, world: World) -> str:
    """Word a question about the name of what the mention describes, as in "what fruit is on the table?"."""
    what = f"what {kind}" if kind else "what"
    if mention.relation and mention.is_subject:
        return f"{what} is {mention.relation} the {mention.other or 'object'}?"
    if mention.relation:
        return f"{what} {_is_the(mention.other, world)} {mention.relation}?"
    return f"{what} is {mention.attribute or 'this'}?"


def about_label(argument: Argument, mention: MentionWords, kind: str, world: World) -> tuple[str, str]:
    """Word a yes/no question about the label, and an open question that the label answers.

    Either may be empty. ``kind`` is the class of the argument's word, if any, such as "color" for "red".
    """
    word, is_it = argument.word, _is_the(mention.name, world)
    if argument.role in ("kind", "attribute"):
        return "", identity(mention, mention.name, world) if word == "name" else f"what {word} {is_it}?"
    if argument.step.operation == "choose":
        options = " or ".join(option.word for option in argument.step.options)
        return f"{is_it} {word}?", f"{is_it} {options}?"
    is_indefinite = mention.name and not mention.article
    closed = presence(f"{word} {mention.name}", world) if is_indefinite else f"{is_it} {word}?"
    return closed, f"what {kind} {is_it}?" if kind else ""


def relations_of(program: Program) -> Iterator[tuple[str, str, str]]:
    """Yield (subject name, relation, reference name) for each relation used. A name may be empty."""
    mentions = mentions_of(program)
    for step, sources, mention in zip(program.steps, program.inputs, mentions, strict=True):
        if step.operation == "subjects":
            yield mention.name, step.value, mention.other
        elif step.operation == "objects":
            yield mention.other, step.value, mention.name
        elif step.operation == "relation":
            subject, reference = (mentions[source].name for source in sources)
            yield from ((subject, option.word, reference) for option in step.options)
