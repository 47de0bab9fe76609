"""Matches that put a large part of the graph elsewhere, and how close they come to the best one.

Noise hides a symmetry from `symmetry`: two like halves, or the corners of a grid, then differ by a few edges.
Which of the symmetric matches keeps the most edges is chance, so those within that chance count as equals.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mgn.matching.alignment.crossover import part_changes
from mgn.matching.alignment.problem import Prior, Problem
from mgn.matching.alignment.sampling import owners_of
from mgn.matching.alignment.search import Search

_LARGE_SHARE, _LARGE_NODES = 0.1, 8  # a large part has more; samples and children show the smaller ones
CLOSE = 0.8  # the closeness of a rival that may yet be as good
_TURNS = 3  # symmetries that are grown; composing them gives the others
_TIE = 5.0  # standard deviations; a rival that was searched less well falls behind by a few
_FAR = 50.0  # the lead over a rival that does not exist


class Comparison(NamedTuple):
    """For each node [n], of the large part that a rival puts elsewhere with it."""

    closeness: np.ndarray  # the part's likelihood in the rival, over that in the match; 0 without such a part
    lead: np.ndarray  # of the match, in standard deviations of what noise alone would give

    @property
    def tied(self) -> np.ndarray:
        return (self.lead < _TIE) & (self.closeness > CLOSE)


def compare(search: Search, image: np.ndarray, rival: np.ndarray) -> Comparison:
    """The parts are those of `crossover`. Edges count by their likeness in ``kept``, and as 1 in ``laid``."""
    parts, changes = part_changes(*search.sides, search.model, image, rival)
    pairs, count = np.count_nonzero(image >= 0), len(changes)
    moved = np.bincount(parts, (image >= 0) & is_new(rival, [image]), count)
    large = moved > max(_LARGE_SHARE * pairs, min(_LARGE_NODES, pairs / 2))
    laid, ours, theirs, kept = (np.bincount(parts, links, count) / 2 for links in search.counts(image).T)
    closeness = 1 + changes / np.maximum(search.likelihood(image) * kept / max(kept.sum(), 1), 1)
    fits = laid > 0.6 * np.minimum(ours, theirs)  # where nothing corresponds, all matches are equally bad
    lead = np.where(large & fits, lead_of(-changes / search.model.unit, kept, ours, theirs), _FAR)
    return Comparison(np.where(large, closeness.clip(0, 1), 0)[parts], lead[parts])


def lead_of(margin: np.ndarray, kept: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """A ``margin`` of edges in standard deviations, for a match that has ``kept`` so many of each graph's.

    A match gains by chance where both graphs lack the same edge. Searches differ a little too.
    """
    lost, gained = (ours - kept).clip(min=0), (theirs - kept).clip(min=0)
    searches = 0.05 + 0.02 * (lost + gained) + (0.01 * (lost + gained)) ** 2
    variance = 2 * lost * gained / (kept + 1) + searches
    return (margin / np.sqrt(variance)).clip(0, _FAR)


def is_new(start: np.ndarray, known: Sequence[np.ndarray]) -> np.ndarray:
    """[n]: whether the node has a partner that it has in no ``known`` image."""
    return (start >= 0) & (start != np.array(known)).all(0)


def symmetric_starts(search: Search, image: np.ndarray) -> list[np.ndarray]:
    """``image``, turned by the near symmetries of the two graphs laid over each other.

    That overlay has the edges that either graph has lost, so it shows a symmetry far better than they do.
    """
    overlay = Search(_overlay(search.problem, image))
    turns = overlay.grown_starts(effort=0.25, unlike=[np.arange(len(image))], most=_TURNS)
    return [np.append(image, np.int32(-1))[turn] for turn in turns]


def _overlay(problem: Problem, image: np.ndarray) -> Problem:
    """The source against itself, with the target's further links between matched nodes."""
    source, target, n = problem.source, problem.target, problem.source.size
    owners = owners_of(image, target.size).astype(np.int64)
    tails, heads = owners[target.owners], owners[target.ends]
    own, other = source.owners * n + source.ends, tails * n + heads
    further = (tails >= 0) & (heads >= 0) & ~np.isin(other, own)
    links, kinds = np.append(own, other[further]), np.append(source.kinds, target.kinds[further])
    order = np.lexsort((kinds, links))
    tails, heads = np.divmod(links[order], n)
    starts = np.searchsorted(tails, np.arange(n + 1))
    side = source._replace(starts=starts.astype(np.int32), ends=heads.astype(np.int32), kinds=kinds[order])
    return problem._replace(source=side, target=side, prior=Prior.of(sparse.csr_array((n, n))))


def composed(search: Search, image: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The match that differs from ``image`` by the symmetry of ``first``, and then by that of ``second``."""
    owners = owners_of(image, search.problem.target.size)
    owners[-1] = -1
    return np.append(second, np.int32(-1))[owners[first]]


def closest_and_ties(
    search: Search, image: np.ndarray, rivals: Sequence[np.ndarray]
) -> tuple[Comparison, np.ndarray]:
    """For each node, the closest of ``rivals``, and its number of partners [n] in the tied matches."""
    n = len(image)
    closeness, lead, equals = np.zeros(n), np.full(n, _FAR), [image]
    ties = np.ones(n)
    for rival in rivals:
        one = compare(search, image, rival)
        closeness, lead = np.maximum(closeness, one.closeness), np.minimum(lead, one.lead)
        equal = np.where(one.tied, rival, image)
        ties += is_new(equal, equals)
        equals.append(equal)
    return Comparison(closeness, lead), ties
