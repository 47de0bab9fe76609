"""Why a question has no answer, in terms of its own words."""

from executor.interpreter import Execution
from mgn.reasoners.mgn.search import Hypothesis
from parsers.graphs.graph import Graph


def failure(best: Hypothesis, text: Graph) -> str | None:
    """The error, with the phrase that is at fault. None if there is an answer."""
    execution = best.execution
    if execution is None or (failed := execution.failed_step) is None:
        return best.fault

    def said(step: int) -> str:
        span = best.span_of(step, text.phrases)
        return text.text[slice(*span)] if span else ""

    step, sources = execution.program.steps[failed], execution.program.inputs[failed]
    if step.operation == "unsayable":
        return "no program can ask this; ask one question at a time, about what the scene holds"
    empty = [source for source in sources if execution.values[source] == []]
    if empty and step.operation != "either" and (phrase := said(empty[0])):
        return f"nothing fits {phrase!r}: {execution.error}"
    if phrase := said(failed):
        fault = "is ambiguous" if step.operation == "unique" else "has no answer"
        return f"{phrase!r} {'is a tie' if is_tie(execution) else fault}: {execution.error}"
    return f"it is a tie: {execution.error}" if is_tie(execution) else execution.error


def is_tie(execution: Execution) -> bool:
    """Whether it failed because no one of several objects, or values, comes first."""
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
