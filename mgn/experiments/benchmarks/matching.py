"""Sinkhorn beside pygmtools', where that is installed, and matching without training."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor

from mgn.experiments.timing import Row, rate
from mgn.matching.graphs import match
from mgn.matching.transport import sinkhorn
from mgn.synthesis.planted import planted_pair

ROWS, COLUMNS, SWEEPS = 12, 40, 10


def rows(data: Path | None, quick: bool) -> Iterator[Row]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        measured = list(_sinkhorn(32 if quick else 256))
        for nodes in (20,) if quick else (20, 500):
            source, target, _ = planted_pair(random.Random(0), nodes, noise=0.1)
            measured.append(Row(f"match, {nodes} nodes", rate(partial(match, source, target), 1), "pairs/s"))
    finally:
        torch.set_num_threads(threads)
    yield from measured


def _sinkhorn(batch: int) -> Iterator[Row]:
    generator = torch.Generator().manual_seed(0)
    scores = torch.randn(batch, ROWS, COLUMNS, generator=generator)
    heights, widths = (torch.randint(1, most + 1, (batch,), generator=generator) for most in (ROWS, COLUMNS))
    masks = torch.arange(ROWS) < heights[:, None], torch.arange(COLUMNS) < widths[:, None]

    def ours(scores: Tensor) -> Tensor:
        return sinkhorn(scores, *masks, max_iter=SWEEPS, tol=0).plan

    def theirs(scores: Tensor, batched: bool) -> Tensor:
        import pygmtools

        # Its iterations are half-sweeps.
        settings = {"max_iter": 2 * SWEEPS, "batched_operation": batched, "backend": "pytorch"}
        return pygmtools.sinkhorn(scores, heights, widths, **settings)

    def speed(solve: Callable[[Tensor], Tensor], backward: bool) -> float:
        if backward:
            return rate(lambda: solve(scores.clone().requires_grad_()).square().sum().backward(), batch)
        return rate(lambda: solve(scores), batch)

    # With padding, the gradients of its batched form are NaN, so training must use its loop.
    for name, peer, backward in (
        ("sinkhorn, forward", "pygmtools, batched", False),
        ("sinkhorn, with backward", "pygmtools, loop", True),
    ):
        if find_spec("pygmtools"):
            baseline = speed(partial(theirs, batched=not backward), backward)
            yield Row(name, speed(ours, backward), "problems/s", peer, baseline)
        else:
            yield Row(name, speed(ours, backward), "problems/s")
