"""Choosing among the generator's programs by running them."""

import math
from typing import NamedTuple

import numpy as np
import torch

from executor.batch import SceneTable
from programs.generator.decoding import beam
from programs.generator.inputs import Inputs
from programs.generator.network import Generator

_GROUP = 256
# A program that is this much less likely than the best is no reading of the question. Without a floor,
# a question that has no answer on its scene would get the answer of some other question.
_FLOOR = math.log(1e-4)


class Choice(NamedTuple):
    actions: list[int]
    probability: float
    answer: str | None  # None if the program is malformed or fails


@torch.no_grad()
def choose_programs(
    generator: Generator, inputs: Inputs, table: SceneTable, scenes: np.ndarray, width: int
) -> list[Choice]:
    """For each question the likeliest program that runs on its scene, or else the likeliest.

    Args:
        scenes: each question's row in ``table``.
        width: of the beam, which is searched only where the greedy program fails or may not be the best.
    """
    choices = _search(generator, inputs, table, scenes, 1)
    doubtful = [row for row, choice in choices.items() if choice.answer is None or choice.probability < 0.5]
    if doubtful and width > 1:
        again = _search(
            generator, inputs.select(inputs.roles.new_tensor(doubtful)), table, scenes[doubtful], width
        )
        choices |= {doubtful[row]: choice for row, choice in again.items()}
    return [choices[row] for row in range(len(choices))]


def _search(
    generator: Generator, inputs: Inputs, table: SceneTable, scenes: np.ndarray, width: int
) -> dict[int, Choice]:
    choices: dict[int, Choice] = {}
    for group in inputs.by_length(max(_GROUP // width, _GROUP // 4)):
        ranked = beam(generator, generator.encode(inputs.select(group)), width, _FLOOR)
        rows, scores = group.cpu().numpy(), ranked.log_probability.cpu().numpy()
        codes = table.run_tokens(ranked.tokens.flatten(0, 1).cpu().numpy(), scenes[rows].repeat(width)).codes
        codes = codes.reshape(-1, width)
        # The scene may settle how the phrases nest, but not what kind of answer is wanted.
        gives = generator.constraints.output_of(ranked.actions[:, :, 0]).cpu().numpy()
        eligible = (codes >= 0) & (gives == gives[:, :1])
        best = np.arange(len(rows)), eligible.argmax(axis=1)
        actions, probabilities = ranked.actions.cpu().numpy()[best].tolist(), np.exp(scores[best]).tolist()
        choices |= zip(
            rows.tolist(), map(Choice, actions, probabilities, table.decode_answers(codes[best])), strict=True
        )
    return choices
