"""Choosing a question's program, without answering some other question where it has no answer."""

from collections import Counter
from collections.abc import Sequence

import torch

from executor.interpreter import Execution
from executor.layout import Layout
from executor.library import space
from executor.scene import Scene
from mgn.reasoners.mgn.everyday.loosening import loosened
from mgn.reasoners.mgn.network import MGNNetwork
from mgn.reasoners.mgn.search import Pair, Reading, Runner, candidates, run_all, span_of
from parsers.graphs.graph import Graph
from programs.generator.inputs import Inputs
from programs.sketch import align, write_out
from programs.world import World

_SURE = 0.99  # no other program matters beside one that is this likely
# How likely a program must be, against the best, to stand in where that fails: one that only nests the same
# steps in another way, and any other.
_RENESTED, _OTHER = 0.01, 0.3
_MOST_LOOSENED, _LOOSE = 3, 0.1  # what a program loses by being loosened


@torch.no_grad()
def likely_readings(
    network: MGNNetwork, inputs: Inputs, texts: Sequence[Graph], width: int
) -> list[list[Reading]]:
    """Each text's distinct programs, the likeliest first. One program may be written in several ways."""
    found = {row: [next(rest)] for row, rest in candidates(network, inputs, texts, 1).items()}
    doubtful = [row for row, (best,) in found.items() if best.probability < _SURE]
    if doubtful and width > 1:
        again = inputs.select(inputs.roles.new_tensor(doubtful)), [texts[row] for row in doubtful]
        for place, readings in candidates(network, *again, width).items():
            found[doubtful[place]] = _merged(list(readings))
    return [found[row] for row in range(len(texts))]


def _merged(readings: list[Reading]) -> list[Reading]:
    distinct: dict[object, Reading] = {}
    for reading in [one for one in readings if one.program] or readings[:1]:
        first = distinct.setdefault(reading.program, reading._replace(probability=0.0))
        distinct[reading.program] = first._replace(probability=first.probability + reading.probability)
    ranked = sorted(distinct.values(), key=lambda reading: -reading.probability)
    return [reading for reading in ranked if reading.probability >= _RENESTED * ranked[0].probability]


def best_readings(
    network: MGNNetwork, inputs: Inputs, pairs: Sequence[Pair], width: int, runner: Runner
) -> list[Reading]:
    """A reading's probability becomes that of all the readings that give its answer."""
    each = likely_readings(network, inputs, [text for text, _ in pairs], width)
    flat = [reading for readings in each for reading in readings]
    asked = [pair for pair, readings in zip(pairs, each, strict=True) for _ in readings]
    ran = iter(_run_loosely(flat, asked, network.world, runner))
    return [_chosen(written, [next(ran) for _ in written]) for written in each]


def _run_loosely(readings: list[Reading], pairs: list[Pair], world: World, runner: Runner) -> list[Reading]:
    scenes: list[Scene] = [scene for _, scene in pairs]
    strict = run_all(readings, scenes, runner)
    ran = list(strict)
    for _ in range(_MOST_LOOSENED):
        looser = {row: again for row, one in enumerate(ran) if (again := _looser(one, pairs[row][0], world))}
        if not looser:
            break
        outcomes = run_all(list(looser.values()), [scenes[row] for row in looser], runner)
        for row, outcome in zip(looser, outcomes, strict=True):
            ran[row] = outcome
    return [loose if loose.answer else first for first, loose in zip(strict, ran, strict=True)]


def _looser(reading: Reading, text: Graph, world: World) -> Reading | None:
    execution = reading.execution
    if execution is None or (program := loosened(execution, world)) is None:
        return None
    _, places = write_out(
        align(program, text.phrases, world, keep_order=True, reuse=True), text.phrases, world
    )
    phrase = reading.loosened or _said_by(reading, len(execution.values), text)
    return Reading(reading.probability, program, places, None, loosened=phrase)


def _chosen(written: list[Reading], readings: list[Reading]) -> Reading:
    """``readings`` are those that were ``written``, as they ran."""
    best = readings[0]
    if best.unimplemented or not best.program:
        return best
    steps = [Counter(one.program.steps if one.program else ()) for one in written]
    eligible = [
        reading
        for reading, own in zip(readings, steps, strict=True)
        if reading.answer and (reading.probability >= _OTHER * best.probability or own == steps[0])
    ]
    if not eligible:
        return best
    eligible.sort(key=lambda reading: -reading.probability * (_LOOSE if reading.loosened is not None else 1))
    # A rival that fails on the scene was less likely meant, so it counts half.
    agreeing = sum(reading.probability for reading in readings if reading.answer == eligible[0].answer)
    failing = sum(reading.probability for reading in readings if reading.answer is None)
    return eligible[0]._replace(probability=min(agreeing / max(1 - failing / 2, 1e-9), 1.0))


def failure(reading: Reading, text: Graph) -> str | None:
    """Why there is no answer, with the phrase that is at fault."""
    execution = reading.execution
    if execution is None or (failed := execution.failed_step) is None:
        return reading.fault
    step, sources = execution.program.steps[failed], execution.program.inputs[failed]
    if step.operation == "unsayable":
        return "no program can ask this"
    if step.meaning.__module__ == space.__name__ and not Layout(execution.scene).is_placed:
        return f"the scene lacks the 3d_coords that would settle this: {execution.error}"
    sets = [source for source in sources if isinstance(execution.values[source], list)]
    empty = [source for source in sets if not execution.values[source]]
    if empty and step.operation != "either" and (phrase := _said_by(reading, empty[0], text)):
        return f"nothing fits {phrase!r}: {execution.error}"
    if phrase := _said_by(reading, failed, text):
        fault = "is ambiguous" if step.operation == "unique" else "has no answer"
        fault = "is a tie" if is_tie(execution) else fault
        return f"{phrase!r} {fault}: {execution.error}"
    return f"it is a tie: {execution.error}" if is_tie(execution) else execution.error


def is_tie(execution: Execution) -> bool:
    """Whether it failed as no one of several objects, or values, comes first."""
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


def _said_by(reading: Reading, step: int, text: Graph) -> str:
    span = span_of(reading, step, text)
    return text.text[slice(*span)] if span else ""
