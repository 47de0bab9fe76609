"""Why a question has no answer, in terms of its own words."""

from collections.abc import Container

from executor.interpreter import Execution
from executor.soft.executor import SoftExecution
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.scenes import is_promptable
from parsers.graphs.graph import Graph


def failure(best: Hypothesis, text: Graph) -> str | None:
    """Return the error message, which quotes the phrase at fault, or None if there is an answer."""
    execution = best.execution
    if best.fault or execution is None or (failed := execution.failed_step) is None:
        return best.fault
    step, sources = execution.program.steps[failed], execution.program.inputs[failed]
    if step.operation == "unsayable":
        return "no program can ask this; ask one question at a time, about what the scene holds"
    empty = [source for source in sources if execution.values[source] == []]
    if empty and step.operation != "either" and (phrase := missing_phrase(best, text, empty[0])):
        if is_promptable(execution.scene):  # the search went beyond the graph that the error would cite
            return f"nothing fits {phrase!r} in the photograph"
        return f"nothing fits {phrase!r}: {execution.error}"
    if phrase := best.said(failed, text):
        fault = "is ambiguous" if step.operation == "unique" else "has no answer"
        return f"{phrase!r} {'is a tie' if is_tie(execution) else fault}: {execution.error}"
    return f"it is a tie: {execution.error}" if is_tie(execution) else execution.error


def missing_phrase(best: Hypothesis, text: Graph, empty: int) -> str:
    """Return the words to blame for an empty step: an unmatched mention, or else the step's whole text."""
    unmatched = best.execution.unmatched if isinstance(best.execution, SoftExecution) else ()
    for phrase, steps in best.mentions(text.phrases):
        if any(step in unmatched and step in best.steps_of(empty) for step in steps):
            return text.text[slice(*phrase.span)]
    return best.said(empty, text)


def is_english(text: Graph, *known: Container[str]) -> bool:
    """Guess whether the text is English.

    It is not if all of its words, or at least two that make up half, are corrected, unknown or unlisted.
    """
    words = [word for phrase in text.phrases for word in phrase.words if word.isalpha()]
    strange = {*text.unknown_words, *(mended for _, mended in text.corrections)}
    unlisted = set(words)
    for own in known:
        unlisted = {word for word in unlisted if word not in own and word.removesuffix("s") not in own}
    strange |= unlisted
    count = sum(word in strange for word in words)
    return 2 * count < len(words) or count < min(2, max(len(words), 1))


def is_tie(execution: Execution) -> bool:
    """Whether the run failed because several objects or values tie for first place."""
    failed, program = execution.failed_step, execution.program
    if failed is None:
        return False
    step, sources = program.steps[failed], program.inputs[failed]
    by_frequency = step.operation == "shared" and program.steps[sources[0]].operation in (
        "commonest",
        "rarest",
    )
    ranks = by_frequency or step.operation in ("extreme", "nearest", "farthest")
    return ranks and len(execution.values[sources[0]]) > 1
