"""Benchmarks of Sinkhorn, graph matching and quadratic assignment, against pygmtools and SciPy."""

import random
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor

from mgn.experiments.peers import batched_rrwm, faq_from_starts
from mgn.experiments.timing import Timing, rate
from mgn.experiments.workloads import assignment_problem, small_graphs
from mgn.matching.editing import edit_distance
from mgn.matching.graphs import match
from mgn.matching.quadratic import quadratic_assignment
from mgn.matching.transport import sinkhorn
from mgn.synthesis.planted import planted_pair

ROWS, COLUMNS, SWEEPS = 12, 40, 10


def rows(data: Path | None, quick: bool) -> Iterator[Timing]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        measured = list(_sinkhorn(32 if quick else 256))
        for nodes in (20,) if quick else (20, 500):
            source, target, _ = planted_pair(random.Random(0), nodes, noise=0.1)
            measured.append(
                Timing(f"match, {nodes} nodes", rate(partial(match, source, target), 1), "pairs/s")
            )
        measured += _small_pairs(20 if quick else 1000)
        measured.append(_quadratic(12 if quick else 30))
    finally:
        torch.set_num_threads(threads)
    yield from measured


def _small_pairs(count: int) -> Iterator[Timing]:
    sources, targets = small_graphs(count)
    peer = (
        ("pygmtools' RRWM, batched", rate(batched_rrwm(sources, targets), count))
        if find_spec("pygmtools")
        else (None, None)
    )
    for name, solve in (("edit_distance", edit_distance), ("match", match)):
        yield Timing(
            f"{name}, {count:,} small pairs", rate(partial(solve, sources, targets), count), "pairs/s", *peer
        )


def _quadratic(size: int) -> Timing:
    problem = assignment_problem(size)
    ours, theirs = (rate(partial(solve, *problem), 1) for solve in (quadratic_assignment, faq_from_starts))
    return Timing(
        f"quadratic_assignment, {size} places", ours, "problems/s", "SciPy's FAQ, 20 starts", theirs
    )


def _sinkhorn(batch: int) -> Iterator[Timing]:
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
            yield Timing(name, speed(ours, backward), "problems/s", peer, baseline)
        else:
            yield Timing(name, speed(ours, backward), "problems/s")
