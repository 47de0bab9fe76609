"""The objects that each mention of a question turned out to mean."""

from executor.interpreter import Execution
from mgn.reasoners.interface import Reference
from parsers.graphs.graph import Graph
from programs.sketch import anchors

# These keep some of their first input, and so put one more condition on the same objects.
_CONDITIONS = frozenset(
    {"filter", "exclude", "foreign", "without", "side", "repeated", "identical", "intersect"}
)


def references_of(text: Graph, places: dict[int, int], execution: Execution) -> tuple[Reference, ...]:
    """A mention means the objects that pass all its conditions, as far as the program ran.

    Args:
        places: see `write_out`.
    """
    program, values = execution.program, execution.values
    narrowed_by = {
        source: index
        for index, (step, inputs) in enumerate(
            zip(program.steps[: len(values)], program.inputs, strict=False)
        )
        if step.operation in _CONDITIONS
        for source in (inputs if step.symmetric else inputs[:1])
    }
    steps, references = list(program.prefix_order()), []
    for anchor, phrase in enumerate(anchors(text.phrases)):
        if phrase.kind == "mention" and anchor in places:
            step = steps[places[anchor]]
            while step in narrowed_by:
                step = narrowed_by[step]
            if step < len(values) and isinstance(values[step], list):
                references.append(Reference(text.text[slice(*phrase.span)], phrase.span, tuple(values[step])))
    return tuple(references)
