"""Choosing among the generator's programs by running them."""

import math
from typing import NamedTuple

import numpy as np
import torch

from executor.batch import SceneTable
from programs.catalogue import END
from programs.generator.decoding import beam, greedy
from programs.generator.inputs import Inputs
from programs.generator.network import Generator

_GROUP = 128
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
    choices: dict[int, Choice] = {}
    for rows in inputs.by_length(_GROUP):
        encoded = generator.encode(inputs.select(rows))
        indices = rows.cpu().numpy()
        first = greedy(generator, encoded)
        answers = table.run_tokens(first.tokens[:, 0].cpu().numpy(), scenes[indices]).answers
        found = list(
            map(Choice, first.actions[:, 0].tolist(), first.log_probability[:, 0].exp().tolist(), answers)
        )
        doubtful = [
            row for row, choice in enumerate(found) if choice.answer is None or choice.probability < 0.5
        ]
        if doubtful and width > 1:
            ranked = beam(generator, encoded.select(rows.new_tensor(doubtful)), width)
            results = table.run_tokens(
                ranked.tokens.flatten(0, 1).cpu().numpy(), scenes[indices[doubtful]].repeat(width)
            )
            scores, roots = ranked.log_probability.cpu(), ranked.actions[:, :, 0].cpu()
            # The scene may settle how the phrases nest, but not what is being asked.
            eligible = (
                (scores >= scores[:, :1] + _FLOOR)
                & (roots == roots[:, :1])
                & (ranked.actions == END).any(dim=2).cpu()
            )
            eligible &= ~torch.from_numpy(results.failed).view_as(eligible)
            for place, (row, best) in enumerate(
                zip(doubtful, eligible.int().argmax(dim=1).tolist(), strict=True)
            ):
                answer = results.answers[place * width + best]
                found[row] = Choice(
                    ranked.actions[place, best].tolist(), float(scores[place, best].exp()), answer
                )
        choices |= zip(indices.tolist(), found, strict=True)
    return [choices[row] for row in range(len(choices))]
