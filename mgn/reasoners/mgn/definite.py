"""Definite mentions, such as "the dog", whose existence a text presupposes."""

from collections.abc import Mapping

from programs.phrase import NAME, Phrase, Phrases
from programs.program import Program
from programs.sketch import anchors
from programs.world import World

_DEFINITE = ("the", "this", "these", "those", "'s", "my", "your", "his", "her", "its", "our", "their")
_INDEFINITE = ("a", "an", "any", "some", "another", "other")


def _determiner(phrase: Phrase, phrases: Phrases) -> str:
    place = phrases.index(phrase)
    return phrases[place - 1].words[-1] if place else ""


def is_definite(phrase: Phrase, phrases: Phrases) -> bool:
    """Whether the determiner is definite. Before a plural, "that" begins a clause and does not count."""
    determiner = _determiner(phrase, phrases)
    return determiner in _DEFINITE or (determiner == "that" and not phrase.plural)


def is_indefinite(phrase: Phrase, phrases: Phrases) -> bool:
    return _determiner(phrase, phrases) in _INDEFINITE


def with_subjects_granted(
    program: Program, steps: Mapping[int, int], phrases: Phrases, world: World
) -> tuple[Program, Mapping[int, int]]:
    """Insert ``the`` for each definite mention that the program only tests for existence.

    Returns the new program, and the new step of each anchor.

    GQA writes "Is the dog white?" as whether a white dog exists, and the generator often does likewise.
    """
    the, intersect, scene = map(world.catalogue.by_token.get, ("the", "intersect", "scene"))
    for anchor, phrase in enumerate(anchors(phrases)):
        is_named = bool(phrase.values) and phrase.values[-1][0] == NAME
        if not (
            the and intersect and scene and anchor in steps and is_named and is_definite(phrase, phrases)
        ):
            continue
        old = program.steps
        own = range(steps[anchor] + 1 - len(phrase.values), steps[anchor] + 1)
        first, end = own.start, own.stop  # will span the whole chain of filters around the mention
        while first > 0 and old[first - 1].operation == "filter":
            first -= 1
        while end < len(old) and old[end].operation == "filter":
            end += 1
        is_whole = first > 0 and all(old[step].operation == "filter" for step in own)
        if not is_whole or end == len(old) or old[end].operation != "exist" or old[first - 1] == the:
            continue
        others = [step for step in range(first, end) if step not in own]
        granted = [*own, the] if old[first - 1] == scene else [scene, *own, the, intersect]
        order = [*range(first), *granted, *others, *range(end, len(old))]
        program = Program(tuple(old[item] if isinstance(item, int) else item for item in order))
        steps = {other: order.index(step) for other, step in steps.items()}
    return program, steps
