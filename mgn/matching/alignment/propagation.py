"""Sparse matching by propagation: each node keeps a few candidates, for which its neighbours vote."""

import numpy as np

from mgn.matching.alignment import progress
from mgn.matching.alignment.anchors import WIDTH, Candidates
from mgn.matching.alignment.likelihood import learned_ratios, node_fit, similarity, usual_fit
from mgn.matching.alignment.problem import Prior, Problem, Side
from programs.compiling import compiled

ROUNDS = 40
TRUST = 0.6  # discounts the votes, which are not independent
_WORK = 5e8  # the budget of votes over all rounds, counting one candidate per node
_LEAST_CHANCE = 0.02  # a weaker candidate has no vote
_SETTLED = 0.002  # a round that moves the likeliest candidates by less, on average, is the last
_SWEEPS = 20


def propagate(
    problem: Problem, first_ratios: np.ndarray, looks: list[np.ndarray], first: Candidates
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the candidates, their probabilities [n, WIDTH], and the `ratios` estimated from them."""
    source, target = problem.source, problem.target
    alike = candidates = first.nodes
    sizes = np.bincount(target.classes, minlength=source.classes.max() + 1)[source.classes]
    others = np.log(np.maximum(sizes - WIDTH, 1e-3))  # the weight of all nodes that are not candidates
    chances = _balanced(candidates, first.fits, others + usual_fit(*looks), target.size)
    others += usual_fit(source.features, target.features)
    prior = problem.prior._replace(values=problem.prior.values * np.float32(problem.prior_unit))
    ratios, rows = first_ratios, np.arange(source.size)
    work = len(source.ends) * np.square(target.degrees, dtype=float).sum() / max(len(target.ends), 1)
    rounds = int(np.clip(_WORK / (work + 1), ROUNDS // 4, ROUNDS))
    for _ in range(rounds):
        old, held = candidates, chances
        candidates, scores = _votes(source, target, ratios, prior, problem.directed, old, held, alike)
        chances = _balanced(candidates, TRUST * scores, TRUST * others, target.size)
        best, sure = candidates[rows, chances.argmax(1)], chances.max(1)
        if len(ratios) > 1:
            ratios = learned_ratios(problem, first_ratios, best, sure)
        progress.advance(ROUNDS / rounds)
        if np.abs(sure - (held * (old == best[:, None])).sum(1)).sum() < _SETTLED * sure.sum():
            break
    return candidates, chances, ratios


def _balanced(candidates: np.ndarray, scores: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    """Sinkhorn on the candidates: a row sums to 1 with its weight for ``others``, a column to at most 1."""
    scores = np.where(candidates < 0, -np.inf, scores)
    top = np.maximum(scores.max(1), others)
    weights, rest = np.exp(scores - top[:, None]), np.exp(others - top)
    return _sweeps(candidates, weights, rest + 1e-30, count)


@compiled(fastmath=True)
def _sweeps(candidates: np.ndarray, weights: np.ndarray, rest: np.ndarray, count: int) -> np.ndarray:
    n, width = candidates.shape
    chances, scale = np.empty((n, width), np.float32), np.ones(count + 1)
    for _ in range(_SWEEPS):
        taken = np.full(count + 1, 1e-30)
        for i in range(n):
            total = rest[i]
            for slot in range(width):
                total += weights[i, slot] * scale[candidates[i, slot]]
            for slot in range(width):
                chances[i, slot] = weights[i, slot] * scale[candidates[i, slot]] / total
                taken[candidates[i, slot]] += chances[i, slot]
        scale = np.minimum(scale / taken, 1)
    for i, slot in np.ndindex(n, width):
        chances[i, slot] /= max(taken[candidates[i, slot]], 1)
    return chances


@compiled(fastmath=True, nogil=True)
def _votes(
    source: Side,
    target: Side,
    ratios: np.ndarray,
    prior: Prior,
    directed: bool,
    candidates: np.ndarray,
    chances: np.ndarray,
    alike: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """The best pairs (i, j) by `node_fit` + Σ over i's neighbours k of log(1 + k's vote for j).

    Each candidate of k shares its chance among its own neighbours, by the ratios of the two edges' kinds.
    """
    (n, width), m = candidates.shape, len(target.classes)
    fresh, scores = np.full((n, width), -1, np.int32), np.full((n, width), -1e30, np.float32)
    total, vote = np.zeros(m, np.float32), np.zeros(m, np.float32)
    met, heard = np.empty(m, np.int32), np.empty(m, np.int32)
    for i in range(n):
        count = 0
        for j in alike[i]:
            if j >= 0:
                met[count], total[j] = j, 1e-9
                count += 1
        for link in range(source.starts[i], source.starts[i + 1]):
            k, row = source.ends[link], ratios[source.kinds[link] ^ directed]
            own = 0
            for slot in range(width):
                partner, chance = candidates[k, slot], chances[k, slot]
                begin, end = target.starts[partner], target.starts[partner + 1]
                # A large hub's votes are uninformative, and cost the square of its degree.
                if chance < _LEAST_CHANCE or (end - begin) ** 2 > 100 * chance * m:
                    continue
                room = 1.0
                for other in range(begin, end):
                    room += row[target.kinds[other]]
                for other in range(begin, end):
                    j = target.ends[other]
                    if target.classes[j] == source.classes[i]:
                        if vote[j] == 0:
                            heard[own] = j
                            own += 1
                        vote[j] += chance * m / room * row[target.kinds[other]] + 1e-6
            for j in heard[:own]:
                if total[j] == 0:
                    met[count] = j
                    count += 1
                total[j] += np.log1p(vote[j])
                vote[j] = 0
        for j in met[:count]:
            score, total[j] = total[j] + similarity(prior, i, j), 0
            if score > scores[i, -1]:
                _insert(fresh[i], scores[i], j, score + node_fit(source.features, target.features, i, j))
    return fresh, scores


@compiled(inline="always")
def _insert(nodes: np.ndarray, scores: np.ndarray, node: int, score: float) -> None:
    """Insert a node into a fixed-length list that is sorted by descending score."""
    for slot in range(len(nodes)):
        if score > scores[slot]:
            nodes[slot], node = node, nodes[slot]
            scores[slot], score = score, scores[slot]
