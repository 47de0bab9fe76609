"""The objects that each mention of a question turned out to mean."""

from mgn.reasoners.interface import Reference
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.question_graph import SINGLE
from parsers.graphs.graph import Graph
from programs.sketch import anchors
from programs.translation import Translator

# These operations keep a subset of their first input, so each adds a condition on the same objects.
_CONDITIONS = {
    *("filter", "exclude", "foreign", "without", "intersect"),
    *("side", "together", "repeated", "identical", "commonest", "rarest"),
}


def references_of(text: Graph, best: Hypothesis, translator: Translator) -> tuple[Reference, ...]:
    """Resolve each mention to the objects that pass all its conditions, as far as the program ran."""
    if best.execution is None:
        return ()
    program, values = best.execution.program, best.execution.values
    narrowed_by: dict[int, int] = {}
    negated_by: dict[int, int] = {}
    for index, (step, inputs) in enumerate(zip(program.steps[: len(values)], program.inputs, strict=False)):
        if step.operation in _CONDITIONS:
            narrowed_by |= dict.fromkeys(inputs if step.symmetric else inputs[:1], index)
        if step.operation == "without":
            negated_by[inputs[1]] = index
    mentions = [(at, phrase) for at, phrase in enumerate(anchors(text.phrases)) if phrase.kind == "mention"]
    references = []
    for anchor, phrase in mentions:
        is_bare = all(translator.is_generic(value) for _, value, _ in phrase.values)
        if is_bare and anchor == mentions[0][0] and _counts(best, anchor):
            place = len(program) - 2
        elif anchor in best.steps:
            place = best.steps[anchor]
            # A bare "things" writes no step, so it may stand on either side of "not".
            leads_to = narrowed_by | negated_by if is_bare else narrowed_by
            while place in leads_to:
                place = leads_to[place]
        else:
            continue
        if place < len(values) and isinstance(values[place], list):
            references.append(Reference(text.text[slice(*phrase.span)], phrase.span, tuple(values[place])))
    return tuple(references)


def _counts(best: Hypothesis, anchor: int) -> bool:
    """Whether the program is a count, and the mention does not stand for a single object within it."""
    assert best.program is not None
    steps, place = best.program.steps, best.steps.get(anchor)
    is_single = place is not None and place + 1 < len(steps) and steps[place + 1].operation in SINGLE
    return steps[-1].operation == "count" and best.answer is not None and not is_single
