"""The presuppositions of "the X": that an X exists and, if several do, that they all give one answer."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import fmean

from executor.interpreter import Execution
from executor.soft.executor import SoftExecution
from mgn.reasoners.mgn.definite import is_definite, is_indefinite
from mgn.reasoners.mgn.execution import run_programs
from mgn.reasoners.mgn.hypothesis import Hypothesis
from mgn.reasoners.mgn.matcher import SoftMatcher
from mgn.reasoners.mgn.question_graph import SINGLE, Pins
from mgn.reasoners.mgn.scenes import PreparedScene
from parsers.graphs.graph import Graph
from programs.phrase import NAME, Phrase

_MOST_CHOICES = 2000
_MOST_PAIRS = 4_000_000  # the limit on a text's choices times the square of its scene's size


def check_presuppositions(
    matcher: SoftMatcher | None,
    found: Sequence[Hypothesis],
    texts: Sequence[Graph],
    scenes: Sequence[PreparedScene],
    for_captions: bool = False,
) -> list[Hypothesis]:
    """Return each hypothesis with its ``choices``, and with a ``fault`` if a presupposition fails.

    Args:
        for_captions: also try each object of an ambiguous ``unique``, on which a question would fail.
    """
    found = list(map(_with_absence, found, texts))
    choices: list[list[Execution]] = [[] for _ in found]
    counts = [1] * len(found)
    waiting: list[tuple[int, Pins, Execution]] = [
        (row, {}, one.execution) for row, one in enumerate(found) if one.execution and not one.fault
    ]
    while waiting:
        branches: list[tuple[int, Pins]] = []
        for row, pins, execution in waiting:
            step, options = _open_choice(found[row], texts[row], execution, pins, for_captions)
            if not options:
                choices[row].append(execution)
                continue
            counts[row] += len(options) - 1
            if counts[row] <= min(_MOST_CHOICES, _MOST_PAIRS // len(execution.scene.objects) ** 2):
                branches += [(row, {**pins, step: option}) for option in options]
            elif not found[row].fault:
                fault = f"{found[row].said(step, texts[row])!r} is ambiguous: too many objects fit it"
                found[row] = replace(found[row], fault=fault, undecided=True)
        programs = [found[row].ran for row, _ in branches]
        outcomes = run_programs(
            matcher, programs, [scenes[row] for row, _ in branches], [p for _, p in branches]
        )
        waiting = [
            (*branch, one)
            for branch, one in zip(branches, outcomes, strict=True)
            if isinstance(one, Execution)
        ]
    may_guess = matcher is not None and matcher.settings.ambiguity == "warn" and not for_captions
    return [_settled(*row, may_guess) for row in zip(found, texts, choices, strict=True)]


def _with_absence(best: Hypothesis, text: Graph) -> Hypothesis:
    """Add a fault if a definite mention fits nothing, even if the program has no ``the`` for it."""
    if not isinstance(best.execution, SoftExecution) or best.answer is None:
        return best
    program, unmatched = best.ran.steps, best.execution.unmatched
    may_be_none = any(step.operation in ("count", "list") for step in program)  # "Count the dogs"
    for phrase, steps in best.mentions(text.phrases):
        is_absent = any(step in unmatched and program[step].attribute for step in steps)
        if is_absent and is_definite(phrase, text.phrases) and not (phrase.plural and may_be_none):
            fault = f"nothing fits {text.text[slice(*phrase.span)]!r}"
            return replace(best, probability=1.0, fault=fault)  # however the rest is read, this decides
    return best


def _head(best: Hypothesis, text: Graph, step: int) -> Phrase | None:
    """Return the mention whose noun names the input of ``step``."""
    first = step - 1
    while best.ran.steps[first].operation in ("filter", "exclude"):
        first -= 1
    named = (
        phrase
        for phrase, steps in best.mentions(text.phrases)
        if steps and first < steps[-1] < step and phrase.values[-1][0] == NAME
    )
    return next(named, None)


def _open_choice(
    best: Hypothesis, text: Graph, execution: Execution, pins: Pins, for_captions: bool
) -> tuple[int, list[tuple[int, ...]]]:
    """Find the first step that got several objects for a singular mention, and the objects to try."""
    steps, values = execution.program.steps, execution.values
    for index, step in enumerate(steps[: len(values)]):
        # A photograph's candidates are alternative boxes for one object, not several objects.
        if step.operation != "the" or len(values[index]) < 2 or index in pins or execution.scene.parsed:
            continue
        head = _head(best, text, index)
        if head and (head.plural or is_indefinite(head, text.phrases)):
            continue
        fitting = execution.best_fits[index] if isinstance(execution, SoftExecution) else values[index]
        last = steps[index + 1 :]
        chooses_name = head is not None and [one.operation for one in last] == ["choose"]  # "Which animal …"
        is_asked_for = chooses_name or [one.token for one in last] == ["describe[name]"]
        if not is_asked_for or (head and is_definite(head, text.phrases)):
            return index, [(item,) for item in fitting]
        if len(fitting) < len(values[index]):
            return index, [tuple(fitting)]
    failed = execution.failed_step
    if for_captions and failed and failed not in pins and steps[failed].operation == "unique":
        return failed, [(item,) for item in values[-1]] if len(values[-1]) > 1 else []
    return 0, []


def _settled(best: Hypothesis, text: Graph, choices: list[Execution], may_guess: bool) -> Hypothesis:
    """Combine the runs of the choices, ignoring those without an answer, which cannot have been meant."""
    answering = [one for one in choices if one.answer is not None]
    if best.execution is None or best.fault or not choices:
        return best
    if len(choices) == 1 or not answering:
        return replace(best, execution=choices[0])
    best = replace(best, choices=tuple(answering))
    if len({one.answer for one in answering}) > 1:
        ambiguity = _ambiguity(best, text, answering)
        agreeing = [one.answer == best.answer for one in answering]
        if may_guess and any(agreeing) and isinstance(best.execution, SoftExecution):
            best.execution.probability = min(best.execution.probability, fmean(agreeing))
            return replace(best, doubt=ambiguity)
        return replace(best, fault=ambiguity)
    shown = best.execution if best.answer == answering[0].answer else answering[0]
    if isinstance(shown, SoftExecution):  # the run on all the objects is shown if it agrees
        shown.probability = min(one.probability for one in answering if isinstance(one, SoftExecution))
    return replace(best, execution=shown)


def _ambiguity(best: Hypothesis, text: Graph, choices: list[Execution]) -> str:
    """Describe an ambiguity by the first phrase in which the two most similar disagreeing runs differ."""
    singles = [index for index, step in enumerate(best.ran.steps) if step.operation in SINGLE]
    disagreeing = (pair for pair in pairwise(choices) if pair[0].answer != pair[1].answer)

    def parting(pair: tuple[Execution, Execution]) -> int:
        return next(
            (index for index in singles if pair[0].values[index] != pair[1].values[index]), singles[0]
        )

    pair = max(disagreeing, key=parting)
    step, described = parting(pair), []
    for one in pair:
        objects = one.values[step]
        described.append(
            f"{one.answer!r} for {one.scene.describe(objects[0] if isinstance(objects, list) else objects)}"
        )
    listed = ", but ".join(described)
    return f"{best.said(step, text)!r} is ambiguous: the answer is {listed}"
