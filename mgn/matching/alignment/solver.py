"""The stages of a match, and which of them a pair of graphs gets."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse
from tqdm import tqdm

from mgn.matching.alignment import likelihood, propagation, relaxation
from mgn.matching.alignment.annealing import Annealer
from mgn.matching.alignment.isomorphism import Isomorphism, find_isomorphism
from mgn.matching.alignment.overlap import overlap
from mgn.matching.alignment.plans import from_candidates, marginals, rounded
from mgn.matching.alignment.problem import Problem, Side, exact_sides, node_classes, pose
from mgn.matching.alignment.subgraphs import find_occurrences
from mgn.matching.attributed import Attributed, copy_numbers

DENSE_PAIRS = 25_000_000  # of a source node and a target node; with more, each node has a few candidates
RESCUE_PAIRS = 150_000_000  # up to so many, relaxation is tried where the candidates fail
PATTERN_NODES = 20  # a graph of up to so many is searched for first, and for longer
PATTERN_BUDGET = 1_000_000_000  # checks of a candidate: a few seconds
BUDGET = 20_000_000
CANDIDATES = 12
_BAR = "{l_bar}{bar}| {elapsed}"


class Alignment(NamedTuple):
    image: np.ndarray  # [n]: each source node's target node, or -1
    plan: sparse.coo_array  # [n, m]


def align(source: Attributed, target: Attributed, seeds: np.ndarray, progress: bool = False) -> Alignment:
    """Of `comparable` graphs that are both directed or both not, with the pairs ``seeds`` [k, 2] fixed."""
    n, m = source.nodes.count, target.nodes.count
    if not (n and m):
        return Alignment(np.full(n, -1), sparse.coo_array((n, m), dtype=np.float32))
    classes, dense = node_classes(source, target, seeds), n * m <= DENSE_PAIRS
    exact = exact_sides(source, target, classes)
    if found := find_isomorphism(*exact):
        return Alignment(found.image, _ties(found, n if dense else CANDIDATES))

    is_pattern = min(n, m) <= PATTERN_NODES
    if is_pattern and (result := _occurrence(*exact, PATTERN_BUDGET)):
        return result
    problem = pose(source, target, classes)
    with tqdm(desc="matching", total=1, disable=not progress, delay=3, leave=False, bar_format=_BAR) as bar:
        result = _approximate(problem, dense, lambda share: bar.update(min(share, 1 - bar.n)))
    if dense and not is_pattern:
        edges = min(graph.once.sum() for graph in (source, target))
        if len(overlap(source, target, result.image).equal) < edges:
            return _occurrence(*exact, BUDGET) or result
    return result


def _occurrence(source: Side, target: Side, budget: int) -> Alignment | None:
    """Of the source in the target, or else of the target in the source."""
    for induced in (True, False):
        if len(images := find_occurrences(source, target, induced, budget)):
            return Alignment(images[0], marginals(images, target.size))
        if len(images := find_occurrences(target, source, induced, budget)):
            image = np.full(source.size, -1)
            image[images[0]] = np.arange(target.size)
            return Alignment(image, marginals(images, source.size).T)
    return None


def _approximate(problem: Problem, dense: bool, report: Callable[[float], object]) -> Alignment:
    """The two first stages fail on different graphs: relaxation on noisy ones with hubs, propagation on
    those of dense groups. So where both can be afforded, the likelier result goes on."""
    m, ratios = problem.target.size, likelihood.ratios(problem)
    starts = []
    if dense:
        starts.append(_relaxed(problem, lambda share: report(0.7 * share)))
    if not dense or (problem.source.size > PATTERN_NODES and not _keeps_most(problem, *starts[0])):
        may_rescue = not (dense or problem.source.features.size) and problem.source.size * m <= RESCUE_PAIRS
        part = 0.1 if dense or may_rescue else 0.8
        candidates, weights, learned = propagation.propagate(
            problem, ratios, lambda share: report(part * share)
        )
        starts.append((candidates, weights))
        if may_rescue and problem.shares_labels and not _keeps_most(problem, *starts[0], 0.8):
            starts.insert(0, _relaxed(problem, lambda share: report(0.7 * share)))
        ratios = ratios if dense and problem.shares_labels else learned
    gains, tries = likelihood.gains(problem, ratios), []
    for candidates, weights in starts:
        annealer, start = (
            Annealer(problem, gains, candidates[:, :CANDIDATES].copy()),
            from_candidates(candidates, weights, m),
        )
        tries.append((annealer, annealer.cooled(start), start))
        report(0.05)
    first, last = (annealer.likelihood(image) for annealer, image, _ in (tries[0], tries[-1]))
    # Where they are about as likely, relaxation has more nodes right.
    annealer, image, start = tries[-1] if last > first + 0.01 * abs(first) else tries[0]
    return Alignment(*annealer.sampled(image, start))


def _relaxed(problem: Problem, report: Callable[[float], object]) -> tuple[np.ndarray, np.ndarray]:
    """Candidates and their chances [n, CANDIDATES]."""
    chances, columns = torch.topk(relaxation.relax(problem, report), min(CANDIDATES, problem.target.size))
    return columns.int().numpy(), chances.numpy()


def _keeps_most(problem: Problem, candidates: np.ndarray, chances: np.ndarray, share: float = 0.9) -> bool:
    """Whether the plan keeps that ``share`` of the smaller graph's edges."""
    source, target = problem.source, problem.target
    image = rounded(from_candidates(candidates, chances, target.size), source, target)
    laid = image[source.owners].astype(np.int64) * (target.size + 1) + image[source.ends]
    kept = np.isin(laid, target.owners * (target.size + 1) + target.ends).sum()
    return problem.shares_labels and kept >= share * min(len(source.ends), len(target.ends))


def _ties(found: Isomorphism, most: int) -> sparse.coo_array:
    """A plan that spreads each node evenly over the partners of its colour, or over ``most`` of them."""
    colours, n = found.colours, len(found.image)
    sizes = np.bincount(colours)
    firsts, places = np.cumsum(sizes) - sizes, copy_numbers(colours)
    widths = np.minimum(sizes[colours], most)
    rows = np.repeat(np.arange(n), widths)
    shifts = np.arange(len(rows)) - np.repeat(np.cumsum(widths) - widths, widths)
    alike = firsts[colours[rows]] + (places[rows] + shifts) % sizes[colours[rows]]
    columns = found.image[np.argsort(colours, kind="stable")[alike]]
    return sparse.coo_array(((1 / widths[rows]).astype(np.float32), (rows, columns)), (n, n))
