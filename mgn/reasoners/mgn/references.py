"""The objects that each mention of a question turned out to mean."""

import re

from executor.interpreter import Execution
from mgn.reasoners.interface import Reference
from parsers.graphs.graph import Graph
from programs.phrase import Phrase
from programs.sketch import anchors

# These keep some of their first input, and so put one more condition on the same objects.
_CONDITIONS = {
    *("filter", "exclude", "foreign", "without", "intersect"),
    *("side", "together", "repeated", "identical", "commonest", "rarest"),
}
_COUNTING = re.compile(r"\b(how many|number of|count)( (of|the|these|those|all|other|different|total))*$")


def references_of(text: Graph, places: dict[int, int], execution: Execution) -> tuple[Reference, ...]:
    """A mention means the objects that pass all its conditions, as far as the program ran.

    Args:
        places: see `write_out`.
    """
    program, values = execution.program, execution.values
    narrowed_by: dict[int, int] = {}
    negated_by: dict[int, int] = {}
    for index, (step, inputs) in enumerate(zip(program.steps[: len(values)], program.inputs, strict=False)):
        if step.operation in _CONDITIONS:
            narrowed_by |= dict.fromkeys(inputs if step.symmetric else inputs[:1], index)
        if step.operation == "without":
            negated_by[inputs[1]] = index
    steps, counted, references = list(program.prefix_order()), _counted(text, execution), []
    for anchor, phrase in enumerate(anchors(text.phrases)):
        if phrase is counted:
            place = len(program) - 2
        elif phrase.kind == "mention" and anchor in places:
            place = steps[places[anchor]]
            # A bare "things" writes no step, so it may stand on either side of "not".
            leads_to = narrowed_by if phrase.values else narrowed_by | negated_by
            while place in leads_to:
                place = leads_to[place]
        else:
            continue
        if place < len(values) and isinstance(values[place], list):
            references.append(Reference(text.text[slice(*phrase.span)], phrase.span, tuple(values[place])))
    return tuple(references)


def _counted(text: Graph, execution: Execution) -> Phrase | None:
    """The mention after "how many", unless it is only one side of an "or"."""
    steps, before = execution.program.steps, ""
    if steps[-1].operation != "count" or execution.answer is None:
        return None
    for phrase in text.phrases:
        if phrase.kind == "mention" and _COUNTING.search(before):
            if steps[-2].operation != "union":
                return phrase
            items = [execution.scene.objects[index].attributes for index in execution.values[-2]]
            fits = all(item.get(name) == value for item in items for name, value, _ in phrase.values)
            return phrase if fits else None
        before = " ".join((before, *phrase.words))
    return None
