"""Choosing among the generator's programs by running them."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from executor.interpreter import Execution, run
from executor.scene import Scene, SceneError
from mgn.reasoners.mgn.network import MGNNetwork
from parsers.graphs.graph import Graph
from programs.errors import InputError, ProgramError, UnimplementedError
from programs.generator.decoding import Decoded, beam
from programs.generator.inputs import Inputs
from programs.generator.network import Generator
from programs.notation import from_tokens
from programs.phrase import Span
from programs.program import Program
from programs.shorthand import trees_of
from programs.sketch import BLANK, anchors, write_out

_GROUP = 512
# A program that is this much less likely than the best is no reading of the question. Without a floor,
# a question that has no answer on its scene would get the answer of some other question.
_FLOOR = math.log(1e-4)


class Reading(NamedTuple):
    """A program that the generator wrote for a question, as it ran on the question's scene."""

    probability: float
    program: Program | None  # None if it is malformed
    places: dict[int, int]  # see `write_out`
    execution: Execution | None
    fault: str | None = None  # why it could not be run
    unimplemented: bool = False  # no fault of the reading, so no other may take its place
    loosened: str | None = None  # a phrase that fits no one object, and was taken for the nearest

    @property
    def answer(self) -> str | None:
        return self.execution.answer if self.execution else None


Pair = tuple[Graph, Scene]
# Runs each program on its scene. What stops one from running comes back in its place.
Runner = Callable[[Sequence[Program], Sequence[Scene]], Sequence[Execution | InputError]]


def interpret(programs: Sequence[Program], scenes: Sequence[Scene]) -> list[Execution | InputError]:
    """Nearly always the first program is the one, whose trace is needed anyway. So answering does not wait
    for the batch engine to be compiled."""
    outcomes: list[Execution | InputError] = []
    for program, scene in zip(programs, scenes, strict=True):
        try:
            outcomes.append(run(program, scene))
        except (SceneError, UnimplementedError) as error:
            outcomes.append(error)
    return outcomes


@torch.no_grad()
def best_readings(
    network: MGNNetwork, inputs: Inputs, pairs: Sequence[Pair], width: int, runner: Runner = interpret
) -> list[Reading]:
    """For each question the likeliest program that runs on its scene, or else the likeliest.

    Args:
        width: of the beam, which is searched only where the greedy program fails or may not be the best.
    """
    readings = _search(network, inputs, pairs, 1, runner)
    doubtful = [row for row, best in enumerate(readings) if best.answer is None or best.probability < 0.5]
    if doubtful and width > 1:
        again = inputs.select(inputs.roles.new_tensor(doubtful)), [pairs[row] for row in doubtful]
        for row, best in zip(doubtful, _search(network, *again, width, runner), strict=True):
            readings[row] = best
    return readings


def _search(
    network: MGNNetwork, inputs: Inputs, pairs: Sequence[Pair], width: int, runner: Runner
) -> list[Reading]:
    waiting = candidates(network, inputs, [text for text, _ in pairs], width)
    best: dict[int, Reading] = {}
    while turn := {row: reading for row, rest in waiting.items() if (reading := next(rest, None))}:
        turn = dict(
            zip(turn, run_all(list(turn.values()), [pairs[row][1] for row in turn], runner), strict=True)
        )
        for row, reading in turn.items():
            if row not in best or reading.answer:
                best[row] = reading
            if best[row].answer or best[row].unimplemented:
                del waiting[row]
    return [best[row] for row in range(len(pairs))]


def run_all(readings: Sequence[Reading], scenes: Sequence[Scene], runner: Runner) -> list[Reading]:
    ran = list(readings)
    sound = {row: reading.program for row, reading in enumerate(readings) if reading.program}
    for row, outcome in zip(sound, runner(list(sound.values()), [scenes[row] for row in sound]), strict=True):
        if isinstance(outcome, Execution):
            ran[row] = ran[row]._replace(execution=outcome)
        else:
            ran[row] = ran[row]._replace(
                fault=str(outcome), unimplemented=isinstance(outcome, UnimplementedError)
            )
    return ran


def candidates(
    network: MGNNetwork, inputs: Inputs, texts: Sequence[Graph], width: int
) -> dict[int, Iterator[Reading]]:
    """Each question's programs, the likeliest first."""

    def readings(
        text: Graph, actions: list[list[int]], probabilities: list[float], kinds: list[int]
    ) -> Iterator[Reading]:
        for written, probability, kind in zip(actions, probabilities, kinds, strict=True):
            # The scene may settle how the phrases nest, but not what kind of answer is wanted.
            if kind == kinds[0]:
                yield _read(network, written, probability, text)

    found = {}
    for rows, ranked in ranked_programs(network.generator, inputs, width):
        gives = network.generator.constraints.output_of(ranked.actions[:, :, 0])
        columns = rows, ranked.actions, np.exp(ranked.log_probability.cpu().numpy()), gives
        for row, *own in zip(*(column.tolist() for column in columns), strict=True):
            found[row] = readings(texts[row], *own)
    return found


def span_of(reading: Reading, step: int, text: Graph) -> Span | None:
    """The stretch of the text that says a step and its inputs, if they point at any phrase."""
    assert reading.program is not None
    first = list(reading.program.prefix_order()).index(step)
    own = range(first, first + len(trees_of(reading.program)[step].steps))
    spans = [anchors(text.phrases)[anchor].span for anchor, place in reading.places.items() if place in own]
    return (min(spans)[0], max(spans)[1]) if spans else None


def _read(network: MGNNetwork, actions: list[int], probability: float, text: Graph) -> Reading:
    tokens, places = write_out(network.sketch(actions, text), text.phrases, network.world)
    with suppress(ProgramError):
        if not any(BLANK in token for token in tokens):
            return Reading(probability, from_tokens(tokens, network.world), places, None)
    return Reading(probability, None, places, None, "the model wrote no whole, well-typed program")


def ranked_programs(generator: Generator, inputs: Inputs, width: int) -> Iterator[tuple[Tensor, Decoded]]:
    """Groups of rows, with their likeliest programs."""
    for rows in inputs.by_length(max(_GROUP // width, _GROUP // 8)):
        yield rows, beam(generator, generator.encode(inputs.select(rows)), width, _FLOOR)
