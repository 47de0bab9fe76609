"""Greedy, beam and sampled decoding, in batches."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from programs.catalogue import END, PAD, START
from programs.generator.constraints import NO_HOLE, Progress
from programs.generator.network import NEVER, Encoded, Generator


class Decoded(NamedTuple):
    """Several programs for each question. One that was pruned or ran out of steps scores about `NEVER`."""

    actions: Tensor  # [batch, programs, steps]
    log_probability: Tensor  # [batch, programs]


# From the programs' scores so far [batch, programs] and the next actions' [batch, programs, actions],
# to the program that each new one continues, and its action, both [batch, programs].
_Choice = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def beam(
    generator: Generator, encoded: Encoded, width: int, floor: float = NEVER, known: Tensor | None = None
) -> Decoded:
    """Return the ``width`` likeliest programs that beam search finds, best first. Width 1 is greedy.

    A program whose log-probability falls below the best finished one's plus ``floor`` is pruned.

    Args:
        known: [batch], the log-probability of a program that an earlier search finished. With it, hopeless
            programs are pruned from the first step.
    """

    def keep_best(scores: Tensor, next_scores: Tensor) -> tuple[Tensor, Tensor]:
        best = (scores[:, :, None] + next_scores).flatten(1).topk(width).indices
        return best // next_scores.shape[2], best % next_scores.shape[2]

    scores = encoded.summary.new_full((len(encoded.summary), width), NEVER)
    scores[:, 0] = 0.0
    least = NEVER if known is None else known[:, None] + floor
    actions, scores = _decode(generator, encoded, scores, keep_best, floor, least)
    # The best program may have been pruned in the last step, for being too long.
    scores, order = scores.sort(dim=1, descending=True, stable=True)
    actions = actions.take_along_dim(order[:, :, None], dim=1)
    # The remains of a pruned program depend on the rest of the batch, so they are blanked.
    abandoned = (scores <= NEVER / 2)[:, :, None]
    return Decoded(actions.masked_fill(abandoned, PAD), scores)


def sample(generator: Generator, encoded: Encoded, count: int) -> Decoded:
    """Draw ``count`` independent programs from the generator's distribution."""

    def draw(scores: Tensor, next_scores: Tensor) -> tuple[Tensor, Tensor]:
        actions = next_scores.exp().flatten(0, 1).multinomial(1).view_as(scores)
        return torch.arange(count, device=scores.device).expand_as(actions), actions

    return _decode(generator, encoded, encoded.summary.new_zeros((len(encoded.summary), count)), draw)


@torch.no_grad()
def _decode(
    generator: Generator,
    encoded: Encoded,
    scores: Tensor,
    choose: _Choice,
    floor: float = NEVER,
    least: Tensor | float = NEVER,
) -> Decoded:
    inputs, scores = encoded.inputs, scores.float()  # bfloat16 is too coarse for sums of log-probabilities
    batch, programs = scores.shape
    rows = torch.arange(batch, device=scores.device)[:, None]
    # Each question has its own limit, so that its result does not depend on the longest in the batch.
    limits = 2 * inputs.mask.sum(dim=1, keepdim=True) + 12
    progress = generator.constraints.start(inputs, programs)
    written = torch.full((batch, programs, 1), START, device=scores.device)
    finished = scores <= NEVER / 2
    stay = scores.new_full((generator.tokens + inputs.roles.shape[1],), NEVER)
    stay[PAD] = 0.0
    # The decoder runs only for unfinished programs. `slots` says which row of its memory each one continues.
    memory, slots = generator.first_memory(encoded, 1), rows.expand(batch, programs)

    while not finished.all():
        live = (~finished).nonzero(as_tuple=True)  # questions and programs
        so_far = Progress._make(field[live][:, None] for field in progress)
        memory = memory[0].index_select(1, slots[live]), memory[1].index_select(1, slots[live])
        found, memory = generator.step(encoded.for_decoding(live[0]), written[live][:, -1:], so_far, memory)
        next_scores = stay.expand(batch, programs, -1).index_put(live, found[:, 0].to(stay.dtype))
        parents, actions = choose(scores, next_scores)
        scores = scores[rows, parents] + next_scores[rows, parents, actions]
        slots = ((~finished).flatten().cumsum(0) - 1).view(batch, programs)[rows, parents]
        if programs > 1:
            written = written[rows, parents]
            progress = Progress._make(field[rows, parents] for field in progress)
        written = torch.cat([written, actions[:, :, None]], dim=2)
        progress = generator.constraints.advance(progress, actions, inputs)
        finished = (actions == END) | (actions == PAD)
        if generator.settings.typed:  # only END can follow a complete program, so that step is skipped
            finished |= progress.holes[:, :, 0] == NO_HOLE
        scores = scores.masked_fill(~finished & (written.shape[2] > limits), NEVER)
        best = scores.masked_fill(~finished, NEVER).amax(dim=1, keepdim=True)
        scores = scores.masked_fill((scores < best + floor) | (scores < least), NEVER)
        finished |= scores <= NEVER / 2

    return Decoded(written[:, :, 1:], scores)
