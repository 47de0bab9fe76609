"""Choosing among the generator's programs by running them."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from executor.interpreter import Execution, run
from executor.scene import Scene, SceneError
from mgn.reasoners.mgn.network import MGNNetwork
from parsers.graphs.graph import Graph
from programs.errors import ProgramError, UnimplementedError
from programs.generator.decoding import Decoded, beam
from programs.generator.inputs import Inputs
from programs.generator.network import Generator
from programs.notation import from_tokens
from programs.program import Program
from programs.sketch import write_out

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

    @property
    def answer(self) -> str | None:
        return self.execution.answer if self.execution else None


@torch.no_grad()
def best_readings(
    network: MGNNetwork, inputs: Inputs, pairs: Sequence[tuple[Graph, Scene]], width: int
) -> list[Reading]:
    """For each question the likeliest program that runs on its scene, or else the likeliest.

    Nearly always that is the first one tried, whose trace is needed anyway. So the interpreter runs
    them, and answering does not wait for the batch engine to be compiled.

    Args:
        width: of the beam, which is searched only where the greedy program fails or may not be the best.
    """
    readings = dict(_search(network, inputs, pairs, 1))
    doubtful = [row for row, best in readings.items() if best.answer is None or best.probability < 0.5]
    if doubtful and width > 1:
        again = inputs.select(inputs.roles.new_tensor(doubtful)), [pairs[row] for row in doubtful]
        readings |= {doubtful[row]: best for row, best in _search(network, *again, width)}
    return [readings[row] for row in range(len(pairs))]


def _search(
    network: MGNNetwork, inputs: Inputs, pairs: Sequence[tuple[Graph, Scene]], width: int
) -> Iterator[tuple[int, Reading]]:
    for rows, ranked in ranked_programs(network.generator, inputs, width):
        gives = network.generator.constraints.output_of(ranked.actions[:, :, 0])
        probabilities = np.exp(ranked.log_probability.cpu().numpy())
        for row, *columns in zip(
            *(x.tolist() for x in (rows, ranked.actions, probabilities, gives)), strict=True
        ):
            candidates = list(zip(*columns, strict=True))
            # The scene may settle how the phrases nest, but not what kind of answer is wanted.
            tried = (
                _read(network, actions, probability, *pairs[row])
                for actions, probability, kind in candidates
                if kind == candidates[0][2]
            )
            first = next(tried)
            if first.answer or first.unimplemented:
                yield row, first
            else:
                yield row, next((other for other in tried if other.answer), first)


def _read(network: MGNNetwork, actions: list[int], probability: float, text: Graph, scene: Scene) -> Reading:
    tokens, places = write_out(network.sketch(actions, text), text.phrases, network.world)
    try:
        program = from_tokens(tokens, network.world)
    except ProgramError:
        return Reading(probability, None, places, None, "the model wrote no whole, well-typed program")
    try:
        return Reading(probability, program, places, run(program, scene))
    except (SceneError, UnimplementedError) as error:
        return Reading(probability, program, places, None, str(error), isinstance(error, UnimplementedError))


def ranked_programs(generator: Generator, inputs: Inputs, width: int) -> Iterator[tuple[Tensor, Decoded]]:
    """Groups of rows, with their likeliest programs."""
    for rows in inputs.by_length(max(_GROUP // width, _GROUP // 8)):
        yield rows, beam(generator, generator.encode(inputs.select(rows)), width, _FLOOR)
