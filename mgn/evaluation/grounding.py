"""Measure grounding accuracy: how often a matcher finds the objects that stored programs refer to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from executor.interpreter import run
from executor.scene import Scene
from executor.soft.arguments import Arguments
from mgn.evaluation.accuracy import Accuracy
from mgn.evaluation.answering import Answered
from mgn.reasoners.mgn.question_graph import Mention, Mentions
from programs.errors import InputError
from programs.program import Program

KINDS = ("own words", "one relation", "the same", "two relations")


def grounding_accuracy(cases: Iterable[tuple[Answered, Scene]]) -> dict[str, Accuracy]:
    """Return the grounding accuracy by kind of mention, over the mentions of exactly one object.

    A mention in the stored program counts as found if the matcher chose its object for a mention of the same
    depth in the predicted program. The result is empty unless some prediction used a matcher's choices.
    """
    hits: dict[str, list[bool]] = defaultdict(list)
    matched = False
    for item, scene in cases:
        program, chosen = item.prediction.program, getattr(item.prediction.execution, "chosen", {})
        found = (
            Counter((one.depth, chosen.get(step)) for step, one in _singles(program))
            if program
            else Counter()
        )
        matched |= bool(chosen)
        for mention, meant in _meant(item.question.program, scene):
            hits[_kind(mention)].append(found[mention.depth, meant] > 0)
            found[mention.depth, meant] -= 1
    return {kind: Accuracy.of(hits[kind]) for kind in KINDS if matched and kind in hits}


def _singles(program: Program) -> list[tuple[int, Mention]]:
    return [(one.single, one) for one in Mentions(program, Arguments(program)).all if one.single is not None]


def _meant(program: Program | None, scene: Scene) -> Iterator[tuple[Mention, int]]:
    try:
        values = run(program, scene).values if program else []
    except InputError:
        return
    for step, mention in _singles(program) if program else ():
        if step < len(values) and len(values[step - 1]) == 1:
            yield mention, values[step - 1][0]


def _kind(mention: Mention) -> str:
    if len(mention.links) != 1:
        return "two relations" if mention.links else "own words"
    return "the same" if mention.links[0].kind == "alike" else "one relation"
