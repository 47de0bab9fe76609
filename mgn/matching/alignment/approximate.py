"""The stages of approximate matching, and the rules that decide which of them run."""

import numpy as np
from scipy import sparse

from mgn.matching.alignment import progress, propagation, relaxation, rivals
from mgn.matching.alignment.evidence import SearchEvidence
from mgn.matching.alignment.parallel import in_threads
from mgn.matching.alignment.plans import completed, from_candidates, marginals, rounded, shared
from mgn.matching.alignment.problem import Problem
from mgn.matching.alignment.search import CANDIDATES, STATES, Search

DENSE_PAIRS = 25_000_000  # the most node pairs for which a dense plan is stored
_CHEAP_PAIRS = 50_000  # with at most this many node pairs, every kind of start is tried
_CHAINS = 8
_MOST_RIVALS = 9  # the most rivals that are improved; a square grid has seven
_MISSES = 3  # the search for rivals stops after this many have given no new tie
_SAMPLING = np.geomspace(0.55, 0.22, STATES).tolist()  # temperatures

Family = tuple[np.ndarray, list[np.ndarray]]  # an image, and its children


def approximate(problem: Problem, exact: np.ndarray | None = None) -> SearchEvidence:
    """Search for the likeliest assignment. ``exact`` is an exact match, if one is known."""
    progress.begin("Describing the nodes", until=0.08, steps=4 + problem.source.size / 2000)
    search = Search(problem, fits_exactly=exact is not None)
    best, starts = _likeliest(search, [] if exact is None else [exact])
    if _corresponds(search, best):
        progress.begin("Looking for other matches that fit as well", until=0.85, steps=50)
        best, starts = _with_rivals(search, best, starts)
    image, repeats = best
    progress.begin("Refining the match", until=0.92, steps=20)
    search.refit(image)
    closest, ties = rivals.closest_and_ties(search, image, starts)
    if not _corresponds(search, best):
        search.aim_at_overlap()
        image, ties = completed(image, *search.sides), np.ones(len(image))
    image = search.annealed(image)
    for chain in _chains(search, image):  # each chain corrects different local errors
        image = search.crossed(image, search.settled(chain[-1]))
    progress.begin("Sampling alternatives", until=0.97, steps=12)
    samples = np.vstack(_chains(search, image))
    image = search.filled(image if search.noiseless else _consensus(search, image, samples))
    return SearchEvidence(image, samples, np.array(repeats), search.misfits(image), *closest, ties)


def _likeliest(search: Search, known: list[np.ndarray]) -> tuple[Family, list[np.ndarray]]:
    """Return the best image with its children, and all starts that were tried, including ``known``.

    Growth is the quickest start, and fails where edges are very noisy or dense. Propagation fails on dense
    groups, and relaxation on noisy graphs with hubs. Each is tried only if those before did not suffice.
    """
    if not search.problem.shares_labels:  # only propagation can learn which edge labels go together
        return search.improved(_propagated(search)), []
    if (prior := search.problem.prior).values.size:
        shape = [side.size for side in search.sides]
        plan = sparse.coo_array((prior.values, (prior.rows, prior.columns)), shape)
        known = [*known, rounded(plan, *search.sides)]
    progress.begin("Growing first guesses", until=0.34, steps=24)
    starts = _settled(search, [*known, *search.grown_starts()])
    progress.begin("Improving the best guess", until=0.42, steps=12)
    nothing = np.full(search.problem.source.size, -1)
    image, children = search.improved(max(starts, key=search.likelihood, default=nothing))
    model = search.model  # later starts are scored by it too, so that each is scored once
    scores = [search.likelihood(start) for start in starts]
    for stage in (_grown_again, _propagated, _relaxed):
        if _suffices(search, image, _best_elsewhere(image, starts, scores)):
            break
        if (start := stage(search)) is None:
            continue
        starts.append(start := search.settled(start))
        scores.append(search.likelihood(start, model))
        if shared(image, start) < 0.5 or not search.grows:
            image, children = _better(search, (image, children), search.improved(start))
        else:
            search.refit(image)
            image = search.crossed(image, start)
    return (image, children), starts


def _with_rivals(search: Search, best: Family, starts: list[np.ndarray]) -> tuple[Family, list[np.ndarray]]:
    """Improve the rivals of ``best``, and return the best image and all rivals.

    In nearly symmetric graphs, a very different start may end with an equal score. It is improved in the same
    way, so that the comparison is fair. Each tie suggests further symmetries to try.
    """
    improved, misses = [best[0]], 0
    search.refit(best[0])
    waiting = [*starts, *_grown_elsewhere(search, improved)]
    if not search.is_pattern:
        waiting += _settled(search, rivals.symmetric_starts(search, best[0]))
    for _ in range(int(np.clip(4 * search.affordable, 1, _MOST_RIVALS))):
        image, children = best
        promise = [_promise(search, image, start, [*improved, *children]) for start in waiting]
        if misses == _MISSES or not any(promise):
            break
        other = search.improved(waiting.pop(int(np.argmax(promise))), stay=True)
        best, rival = _better(search, best, other), other[0]
        tied = rivals.compare(search, image, rival).tied
        is_another_tie = 2 * (tied & rivals.is_new(rival, improved)).sum() > tied.sum()
        improved.append(rival)
        if is_another_tie:
            waiting += [search.settled(rivals.composed(search, image, one, rival)) for one in improved[1:]]
            waiting += _grown_elsewhere(search, improved)
        else:
            misses += 1
    return best, [*improved, *waiting]


def _settled(search: Search, images: list[np.ndarray]) -> list[np.ndarray]:
    share = 2 / STATES  # of the sweeps of a whole chain
    return in_threads(search.settled, images, search.is_quick(share * search.problem.source.size))


def _grown_elsewhere(search: Search, known: list[np.ndarray]) -> list[np.ndarray]:
    return _settled(search, search.grown_starts(effort=0.5, unlike=known, most=2))


def _promise(search: Search, image: np.ndarray, start: np.ndarray, known: list[np.ndarray]) -> float:
    """Sum the closeness of ``start`` to ``image`` over its pairs that are both new and close."""
    closeness = rivals.compare(search, image, start).closeness
    close = closeness > rivals.CLOSE
    new = close & rivals.is_new(start, known)
    return float(closeness[new].sum()) if 2 * new.sum() > close.sum() else 0.0


def _better(search: Search, first: Family, second: Family) -> Family:
    """Cross the likelier image with the other one, and return it with the likelier image's children."""
    search.refit(first[0])
    (image, children), (other, _) = sorted((first, second), key=lambda family: -search.likelihood(family[0]))
    return search.crossed(image, other), children


def _grown_again(search: Search) -> np.ndarray | None:
    """Grow a start from more anchors. A pattern has tried them all, so it compares weights more strictly."""
    if search.is_pattern:
        if not search.graded:
            return None
        search.expect_close_weights()
    progress.begin("Growing further guesses", until=0.52, steps=80)
    return max(search.grown_starts(effort=6), key=search.likelihood, default=None)


def _propagated(search: Search) -> np.ndarray:
    """Find a start by `propagation`, and make the search try its candidates from now on."""
    progress.begin("Propagating candidates", until=0.6, steps=propagation.ROUNDS + 20)
    problem = search.problem
    candidates, chances, ratios = propagation.propagate(
        problem, search.ratios, search.looks, search.candidates
    )
    image = rounded(from_candidates(candidates, chances, problem.target.size), *search.sides)
    search.try_also(candidates)
    if not problem.shares_labels:
        search.ratios = ratios
    return image


def _relaxed(search: Search) -> np.ndarray | None:
    """Find a start by `relaxation`, unless the dense plan would be too large."""
    source, target = search.sides
    if source.size * target.size > DENSE_PAIRS:
        return None
    progress.begin("Solving the relaxation", until=0.72, steps=relaxation.STEPS + 20)
    plan = relaxation.relax(search.posed)
    count = min(CANDIDATES, target.size)
    columns = np.array([_largest(row, count) for row in plan], np.int32)
    search.try_also(columns)
    return rounded(
        from_candidates(columns, np.take_along_axis(plan, columns, 1), target.size), source, target
    )


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """The indices of the ``count`` largest values, the largest first."""
    indices = np.argpartition(-values, count - 1)[:count]
    return indices[np.argsort(-values[indices], kind="stable")]


def _best_elsewhere(image: np.ndarray, starts: list[np.ndarray], scores: list[float]) -> float:
    """Return the score of the best start that is unlike ``image``, relative to the best score of all."""
    elsewhere = [score for score, start in zip(scores, starts, strict=True) if shared(start, image) < 0.2]
    return max([0.0, *elsewhere]) / max([1.0, *scores])


def _suffices(search: Search, image: np.ndarray, rival: float) -> bool:
    """Whether the match keeps nearly all edges, or keeps most of them and has no close ``rival``."""
    source, target = search.sides
    if source.size * target.size <= _CHEAP_PAIRS or (search.is_pattern and search.graded):
        return False
    kept, ours, theirs, _ = search.counts(image).sum(0)
    share = kept / max(min(len(source.ends), len(target.ends)), 1)
    if rival < 0.4 and share >= 0.4 and kept >= 0.7 * min(ours, theirs):
        return True
    return share >= (0.85 if rival < rivals.CLOSE else 0.93)


def _corresponds(search: Search, family: Family) -> bool:
    """Whether the graphs seem related: the children reproduce the image's pairs, and those keep edges."""
    if search.noiseless:
        return True
    image, children = family
    again = (np.array(children) == image).mean(0) * (image >= 0)
    kept, links = again @ search.counts(image)[:, 0], min(len(side.ends) for side in search.sides)
    return again.sum() >= 0.3 * np.count_nonzero(image >= 0) and kept >= 0.1 * links


def _chains(search: Search, image: np.ndarray) -> list[np.ndarray]:
    """Sample states [k, n] in several chains from ``image``. The first two find the nodes that can move."""

    def states(seed: int, nodes: np.ndarray | None = None) -> np.ndarray:
        return search.chain(image, _SAMPLING, seed, nodes)[STATES // 4 :]

    first = in_threads(states, range(2), search.is_quick(len(image)))
    loose = np.flatnonzero((np.vstack(first) != image).any(0))
    seeds = range(2, int(np.clip(4 * search.affordable, 4, _CHAINS)))
    return first + in_threads(lambda seed: states(seed, loose), seeds, search.is_quick(len(loose)))


def _consensus(search: Search, image: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Return each node's most frequent partner in ``samples``, unless that fits worse than ``image``."""
    (source, target), guide = search.sides, search.guide
    votes = (marginals(samples, target.size) + 0.05 * marginals(image[None], target.size)).tocoo()
    if max(source.size, target.size) <= 1.25 * min(source.size, target.size):  # signatures break the ties
        misfits = np.square(guide.ours[votes.row] - guide.theirs[votes.col]).sum(1)
        votes.data *= (1 + misfits) ** (-6 * guide.weight)
    consensus = search.settled(rounded(votes, source, target))
    best = search.likelihood(image)
    return consensus if search.likelihood(consensus) >= best - 0.01 * abs(best) else image
