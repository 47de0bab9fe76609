"""What it says of an assignment that it lays an edge of one kind on an edge of another."""

import numpy as np

from mgn.matching.alignment.problem import Problem

ODDS = 3.0  # that an edge has a counterpart
_PRIOR_EDGES = 5.0  # a kind's likeness counts as so many edges that were seen to match


def _shares(problem: Problem) -> list[np.ndarray]:
    count = len(problem.likeness)
    sides = problem.source, problem.target
    return [
        (np.bincount(side.kinds, minlength=count) + 1e-3) / (len(side.kinds) + 1e-3 * count) for side in sides
    ]


def ratios(problem: Problem) -> np.ndarray:
    """[kinds, kinds]: how much likelier two kinds are on edges that correspond than on any two."""
    if not problem.likeness.size:
        return problem.likeness
    ours, theirs = _shares(problem)
    usual = np.sqrt(problem.likeness @ (ours + theirs) / 2).astype(np.float32)
    return problem.likeness / usual[:, None] / usual


def learned_ratios(problem: Problem, prior: np.ndarray, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`ratios`, moved towards what ``image`` shows. Its pairs count by ``weights`` [n]."""
    source, target = problem.source, problem.target
    keys = target.owners * target.size + target.ends
    owners = source.owners
    wanted = np.where(
        image[source.ends] < 0, -1, image[owners].astype(np.int64) * target.size + image[source.ends]
    )
    begin, end = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right")
    links = np.flatnonzero(begin < end)
    counts = np.zeros_like(prior)
    sure = weights[owners[links]] * weights[source.ends[links]] / (end - begin)[links]
    for copy in range(4):
        has = begin[links] + copy < end[links]
        np.add.at(counts, (source.kinds[links[has]], target.kinds[begin[links[has]] + copy]), sure[has])
    ours, theirs = _shares(problem)
    expected = (counts.sum() * np.outer(ours, theirs)).astype(np.float32)
    room = _PRIOR_EDGES * theirs.astype(np.float32)
    return (counts + room * prior) / (expected + room)


def gains(problem: Problem, kind_ratios: np.ndarray) -> np.ndarray:
    """[kinds, kinds]: the log-likelihood ratio of two edges that lie on each other."""
    larger = max(problem.source, problem.target, key=lambda side: side.size)
    density = max(len(larger.ends), 1) / larger.size**2
    return np.log1p(kind_ratios * np.float32(ODDS / density))
