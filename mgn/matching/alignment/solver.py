"""The solver's entry point: exact matches where they exist, otherwise the likeliest, with confidences."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mgn.matching.alignment import exact, progress
from mgn.matching.alignment.approximate import DENSE_PAIRS, approximate
from mgn.matching.alignment.batches import SMALL_NODES, PairBatch, is_small
from mgn.matching.alignment.confidence import Chances, predicted
from mgn.matching.alignment.evidence import features
from mgn.matching.alignment.overlap import overlap
from mgn.matching.alignment.parallel import repeatable_sums
from mgn.matching.alignment.plans import marginals
from mgn.matching.alignment.problem import PATTERN_NODES, Side, exact_sides, pose
from mgn.matching.alignment.small import small_evidence
from mgn.matching.alignment.symmetry import equal_choices
from mgn.matching.attributed import found_in, row_codes

PATTERN_BUDGET = 1_000_000_000  # checks of a candidate: a few seconds
BUDGET = 20_000_000


class Alignment(NamedTuple):
    """The solver's result for a batch."""

    image: np.ndarray  # [n]: each source node's target node, or -1; with as many pairs as possible
    plan: sparse.coo_array  # [n, m]
    chances: Chances


@repeatable_sums()
def solve(
    batch: PairBatch,
    seeds: np.ndarray,
    prior: sparse.csr_array | None = None,
    predict: Callable[[np.ndarray, np.ndarray], Chances] = predicted,
) -> Alignment:
    """Match a batch, keeping the pairs ``seeds`` [k, 2] fixed. ``predict`` is the confidence model."""
    source, target, bounds = batch
    n, m = source.nodes.count, target.nodes.count
    nothing = Alignment(np.full(n, -1), sparse.coo_array((n, m), dtype=np.float32), Chances(*np.ones((3, n))))
    if not (n and m):
        return nothing
    pairs = len(bounds) - 1
    progress.begin("Looking for an exact match", until=0.6 if pairs > 1 else 0.03, steps=4 * pairs)
    classes = batch.classes(seeds)
    sides = exact_sides(source, target, classes)
    found = _exact_matches(batch, *sides)
    if len(found) == pairs and prior is None:
        return _with_exact(nothing, bounds, found)

    problem = pose(source, target, classes, prior)
    small = pairs > 1 or (prior is None and is_small(source, target))
    if small:
        progress.begin("Annealing", until=0.9, steps=1 + pairs / 32)
        evidence = small_evidence(problem, bounds)
    else:  # with a prior, an exact match is only a start
        evidence = approximate(problem, found[0].image if found else None)
    progress.begin("Estimating the confidence", until=0.99, steps=2)
    plain_orbits, orbits = equal_choices(problem, evidence.image, evidence.samples)
    progress.advance()
    chances = predict(
        features(problem, evidence, bounds, orbits, plain_orbits), np.maximum(orbits, evidence.ties)
    )
    progress.advance()
    chances.right[seeds[:, 0]] = chances.partnered[seeds[:, 0]] = 1
    result = Alignment(evidence.image, marginals(np.vstack([evidence.samples, evidence.image]), m), chances)
    if prior is not None:
        if found:
            chances.partnered[:] = 1
        return result
    if not _searched_first(n, m) and not small and n * m <= DENSE_PAIRS:
        edges = min(graph.once.sum() for graph in (source, target))
        keeps_all = len(overlap(source, target, result.image).equal) == edges
        if not keeps_all and (late := exact.occurrence(*sides, BUDGET)):
            found = {0: late}
    return _with_exact(result, bounds, found)


def _searched_first(n: int, m: int) -> bool:
    """Whether subgraph search runs first. In larger graphs it mostly fails, so there it runs last."""
    return min(n, m) <= PATTERN_NODES or max(n, m) <= SMALL_NODES


def _exact_matches(batch: PairBatch, source: Side, target: Side) -> dict[int, exact.Exact]:
    """Find exact matches, by pair index. A pair is searched only if one graph has all the other's labels."""
    count, sides, numbers = len(batch.bounds) - 1, (source, target), batch.pair_numbers
    link_pairs = [pairs[side.owners] for side, pairs in zip(sides, numbers, strict=True)]
    links = row_codes(
        *(np.column_stack([pairs, side.kinds]) for side, pairs in zip(sides, link_pairs, strict=True))
    )
    possible = np.zeros(count, bool)
    for inner, outer in ((0, 1), (1, 0)):
        lack_nodes = numbers[inner][~found_in(sides[inner].classes, sides[outer].classes)]
        lack_links = link_pairs[inner][~found_in(links[inner], links[outer])]
        possible |= np.bincount(np.append(lack_nodes, lack_links), minlength=count) == 0
    found = {}
    for number in np.flatnonzero(possible & np.diff(batch.bounds, axis=0).all(1)).tolist():
        (i0, j0), (i1, j1) = batch.bounds[number : number + 2]
        ours, theirs = source.part(i0, i1), target.part(j0, j1)
        one = exact.isomorphism(ours, theirs)
        if one is None and _searched_first(ours.size, theirs.size):
            one = exact.occurrence(
                ours, theirs, PATTERN_BUDGET if min(ours.size, theirs.size) <= PATTERN_NODES else BUDGET
            )
        if one is not None:
            found[number] = one
        progress.advance()
    return found


def _with_exact(result: Alignment, bounds: np.ndarray, found: dict[int, exact.Exact]) -> Alignment:
    """Put the exact matches into ``result``. All exact matches of a pair of graphs are equally likely."""
    image, plan, chances = result
    replaced, entries = np.zeros(len(image), bool), []
    for number, one in found.items():
        (i0, j0), rows = bounds[number], slice(*bounds[number : number + 2, 0])
        image[rows], replaced[rows] = np.where(one.image < 0, -1, one.image + j0), True
        chances.right[rows], chances.partnered[rows], chances.choices[rows] = 1 / one.choices, 1, one.choices
        entries.append((one.plan.data, one.plan.row + i0, one.plan.col + j0))
    stay = ~replaced[plan.row]
    entries.append((plan.data[stay], plan.row[stay], plan.col[stay]))
    values, *places = map(np.concatenate, zip(*entries, strict=True))
    return Alignment(image, sparse.coo_array((values, tuple(places)), plan.shape), chances)
