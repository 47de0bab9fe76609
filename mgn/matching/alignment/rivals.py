"""Rival matches, which map a large part of the graph differently, and how close they come to the best.

Noise hides symmetries from `symmetry`: two similar halves, or the corners of a grid, then differ by a few
edges. Chance decides which symmetric match keeps the most edges, so matches within that margin are tied.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mgn.matching.alignment.crossover import part_changes
from mgn.matching.alignment.problem import Prior, Problem
from mgn.matching.alignment.sampling import owners_of
from mgn.matching.alignment.search import Search

_LARGE_SHARE, _LARGE_NODES = 0.1, 8  # a large part exceeds both; samples and children cover smaller ones
CLOSE = 0.8  # a rival with this closeness may turn out to be as good
_TURNS = 3  # symmetries that are grown; composing them gives the others
_TIE = 5.0  # standard deviations; a rival that was searched less well falls behind by a few
_FAR = 50.0  # the lead when there is no rival


class RivalComparison(NamedTuple):
    """For each node [n], how a rival compares with the match on the large part that contains the node."""

    closeness: np.ndarray  # the part's likelihood in the rival relative to the match; 0 without such a part
    lead: np.ndarray  # the match's lead, in standard deviations of the effect of noise

    @property
    def tied(self) -> np.ndarray:
        return (self.lead < _TIE) & (self.closeness > CLOSE)


def compare(search: Search, image: np.ndarray, rival: np.ndarray) -> RivalComparison:
    """Compare a rival with ``image`` on each of the parts that `crossover` finds.

    Edges count by their likeness in ``kept``, and as 1 in ``laid``.
    """
    parts, changes = part_changes(*search.sides, search.model, image, rival)
    pairs, count = np.count_nonzero(image >= 0), len(changes)
    moved = np.bincount(parts, (image >= 0) & is_new(rival, [image]), count)
    large = moved > max(_LARGE_SHARE * pairs, min(_LARGE_NODES, pairs / 2))
    laid, ours, theirs, kept = (np.bincount(parts, links, count) / 2 for links in search.counts(image).T)
    closeness = 1 + changes / np.maximum(search.likelihood(image) * kept / max(kept.sum(), 1), 1)
    fits = laid > 0.6 * np.minimum(ours, theirs)  # where nothing corresponds, all matches are equally bad
    lead = np.where(large & fits, lead_of(-changes / search.model.unit, kept, ours, theirs), _FAR)
    return RivalComparison(np.where(large, closeness.clip(0, 1), 0)[parts], lead[parts])


def lead_of(margin: np.ndarray, kept: np.ndarray, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Convert a ``margin`` of edges to standard deviations.

    The match has ``kept`` edges out of ``ours`` and ``theirs``. It gains by chance where both graphs lack the
    same edge, and the results of searches also vary a little.
    """
    lost, gained = (ours - kept).clip(min=0), (theirs - kept).clip(min=0)
    searches = 0.05 + 0.02 * (lost + gained) + (0.01 * (lost + gained)) ** 2
    variance = 2 * lost * gained / (kept + 1) + searches
    return (margin / np.sqrt(variance)).clip(0, _FAR)


def is_new(start: np.ndarray, known: Sequence[np.ndarray]) -> np.ndarray:
    """Whether each node [n] has a partner in ``start`` that it has in no ``known`` image."""
    return (start >= 0) & (start != np.array(known)).all(0)


def symmetric_starts(search: Search, image: np.ndarray) -> list[np.ndarray]:
    """Return copies of ``image`` permuted by the approximate symmetries of the two graphs' overlay.

    The overlay restores the edges that either graph has lost, so it shows symmetries much more clearly.
    """
    overlay = Search(_overlay(search.problem, image))
    turns = overlay.grown_starts(effort=0.25, unlike=[np.arange(len(image))], most=_TURNS)
    return [np.append(image, np.int32(-1))[turn] for turn in turns]


def _overlay(problem: Problem, image: np.ndarray) -> Problem:
    """Build the problem of matching the source to itself, with the target's extra links added."""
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
) -> tuple[RivalComparison, np.ndarray]:
    """Compare each node with its closest rival, and count its partners [n] in the tied matches."""
    n = len(image)
    closeness, lead, equals = np.zeros(n), np.full(n, _FAR), [image]
    ties = np.ones(n)
    for rival in rivals:
        one = compare(search, image, rival)
        closeness, lead = np.maximum(closeness, one.closeness), np.minimum(lead, one.lead)
        equal = np.where(one.tied, rival, image)
        ties += is_new(equal, equals)
        equals.append(equal)
    return RivalComparison(closeness, lead), ties
