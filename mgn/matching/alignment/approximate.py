"""The stages of a match where no exact one exists, and which of them a pair of graphs gets."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from scipy import sparse

from mgn.matching.alignment import propagation, relaxation
from mgn.matching.alignment.evidence import Evidence
from mgn.matching.alignment.plans import completed, from_candidates, marginals, rounded
from mgn.matching.alignment.problem import Problem
from mgn.matching.alignment.search import CANDIDATES, STATES, Search
from mgn.matching.alignment.threads import in_threads

DENSE_PAIRS = 25_000_000  # of a source node and a target node; relaxation holds a number for each
_CHEAP_PAIRS = 50_000  # up to so many, every start is tried
_CHAINS = 8
_CLOSE_RIVAL = 0.8
_SAMPLING = np.geomspace(0.55, 0.22, STATES).tolist()  # temperatures

Report = Callable[[float], object]
Family = tuple[np.ndarray, list[np.ndarray]]  # an image, and its children


def approximate(problem: Problem, report: Report, known: Sequence[np.ndarray] = ()) -> Evidence:
    """``report`` is told each share of the work that is done. ``known`` are further images to start from."""
    search = Search(problem)
    report(0.1)
    image, repeats, starts = _likeliest(search, report, known)
    search.refit(image)
    rival, _ = _rival(search, image, starts)
    if not _corresponds(search, image, repeats):
        search.aim_at_overlap()
        image = completed(image, *search.sides)
    image = search.annealed(image)
    report(0.1)
    samples = _samples(search, image)
    report(0.1)
    image = search.filled(_consensus(search, image, samples))
    return Evidence(image, samples, repeats, search.misfits(image), np.full(len(image), rival))


def _likeliest(
    search: Search, report: Report, known: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The best image found, its last children [k, n], and all starts that were tried.

    Growth is the quickest start, and fails where edges are very noisy or dense. Propagation fails on dense
    groups, and relaxation on noisy graphs with hubs. Each is tried only if those before did not suffice.
    """
    if not search.problem.shares_labels:  # only propagation can learn which edge labels go together
        image, children = search.improved(_propagated(search, report))
        return image, np.array(children), []
    if (prior := search.problem.prior).values.size:
        shape = [side.size for side in search.sides]
        known = [
            *known,
            rounded(sparse.coo_array((prior.values, (prior.rows, prior.columns)), shape), *search.sides),
        ]
    starts = in_threads(search.settled, [*known, *search.grown_starts()])
    report(0.15)
    nothing = np.full(search.problem.source.size, -1)
    image, children = search.improved(max(starts, key=search.likelihood, default=nothing))
    report(0.15)
    for stage in (_grown_again, _propagated, _relaxed):
        if _suffices(search, image, starts):
            break
        if (start := stage(search, report)) is None:
            continue
        starts.append(start := search.settled(start))
        if _shared(image, start) < 0.5 or not search.grows:
            image, children = _better(search, (image, children), search.improved(start))
        else:
            search.refit(image)
            image = search.crossed(image, start)

    # Where the graphs are nearly symmetric, a start that led elsewhere may end just as well. It gets the
    # same care, so that the two can be compared.
    rival, start = _rival(search, image, starts)
    if rival > _CLOSE_RIVAL and _corresponds(search, image, np.array(children)):
        other = search.improved(start)
        starts = [image, other[0]]
        image, children = _better(search, (image, children), other)
    return image, np.array(children), starts


def _better(search: Search, first: Family, second: Family) -> Family:
    """The likelier image, with the better parts of the other, and its own children."""
    search.refit(first[0])
    (image, children), (other, _) = sorted((first, second), key=lambda family: -search.likelihood(family[0]))
    return search.crossed(image, other), children


def _grown_again(search: Search, report: Report) -> np.ndarray | None:
    """From more anchors. A pattern has tried them all, so it tries a narrower likeness of its weights."""
    if search.is_pattern:
        if not search.graded:
            return None
        search.expect_close_weights()
    return max(search.grown_starts(effort=6), key=search.likelihood, default=None)


def _propagated(search: Search, report: Report) -> np.ndarray:
    problem = search.problem
    candidates, chances, ratios = propagation.propagate(
        problem, search.ratios, search.looks, search.candidates, lambda share: report(0.15 * share)
    )
    image = rounded(from_candidates(candidates, chances, problem.target.size), *search.sides)
    search.try_also(candidates)
    if not problem.shares_labels:
        search.ratios = ratios
    return image


def _relaxed(search: Search, report: Report) -> np.ndarray | None:
    source, target = search.sides
    if source.size * target.size > DENSE_PAIRS:
        return None
    plan = relaxation.relax(search.posed, lambda share: report(0.25 * share))
    chances, columns = torch.topk(plan, min(CANDIDATES, target.size))
    search.try_also(columns.numpy())
    return rounded(from_candidates(columns.int().numpy(), chances.numpy(), target.size), source, target)


def _shared(image: np.ndarray, other: np.ndarray) -> float:
    """The share of the pairs of ``image`` that ``other`` has too."""
    return float((image == other)[image >= 0].sum() / max((image >= 0).sum(), 1))


def _rival(search: Search, image: np.ndarray, starts: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """The likelihood of the best start that led elsewhere, over that of the best start; and the former."""
    scored = [(search.likelihood(start), start) for start in starts]
    elsewhere = [(score, start) for score, start in scored if _shared(start, image) < 0.2]
    score, start = max([(0.0, image), *elsewhere], key=lambda item: item[0])
    return score / max([1.0, *(score for score, _ in scored)]), start


def _suffices(search: Search, image: np.ndarray, starts: list[np.ndarray]) -> bool:
    """Whether the match keeps nearly all edges, or most of those in reach and has no rival."""
    source, target = search.sides
    if source.size * target.size <= _CHEAP_PAIRS or (search.is_pattern and search.graded):
        return False
    kept, ours, theirs, _ = search.counts(image).sum(0)
    share, rival = kept / max(min(len(source.ends), len(target.ends)), 1), _rival(search, image, starts)[0]
    if rival < 0.4 and share >= 0.4 and kept >= 0.7 * min(ours, theirs):
        return True
    return share >= (0.85 if rival < _CLOSE_RIVAL else 0.93)


def _corresponds(search: Search, image: np.ndarray, repeats: np.ndarray) -> bool:
    """Whether searches find the same pairs again, and these keep more than a few edges."""
    again = (repeats == image).mean(0) * (image >= 0)
    kept, links = again @ search.counts(image)[:, 0], min(len(side.ends) for side in search.sides)
    return again.sum() >= 0.3 * np.count_nonzero(image >= 0) and kept >= 0.1 * links


def _samples(search: Search, image: np.ndarray) -> np.ndarray:
    """[k, n]: the states of chains from ``image``. Later chains skip the nodes that two did not move."""

    def states(seed: int, nodes: np.ndarray | None = None) -> np.ndarray:
        return search.chain(image, _SAMPLING, seed, nodes)[STATES // 4 :]

    first = np.vstack(in_threads(states, range(2)))
    loose = np.flatnonzero((first != image).any(0))
    seeds = range(2, int(np.clip(4 * search.affordable, 4, _CHAINS)))
    return np.vstack([first, *in_threads(lambda seed: states(seed, loose), seeds)])


def _consensus(search: Search, image: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """The commonest partners are right more often than those of one image, if they fit together."""
    (source, target), guide = search.sides, search.guide
    votes = (marginals(samples, target.size) + 0.05 * marginals(image[None], target.size)).tocoo()
    if max(source.size, target.size) <= 1.25 * min(source.size, target.size):  # signatures break the ties
        misfits = np.square(guide.ours[votes.row] - guide.theirs[votes.col]).sum(1)
        votes.data *= (1 + misfits) ** (-6 * guide.weight)
    consensus = search.settled(rounded(votes, source, target))
    best = search.likelihood(image)
    return consensus if search.likelihood(consensus) >= best - 0.01 * abs(best) else image
