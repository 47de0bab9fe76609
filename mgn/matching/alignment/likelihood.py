r"""The likelihood of an assignment, relative to the hypothesis that the graphs are unrelated.

Corresponding nodes have similar features. An edge between two matched nodes usually has a counterpart
between their partners, and an edge to an unmatched node is uninformative. The log-likelihood ratio is

.. math:: \sum_\text{pairs} \text{pair\_fit} + \sum_\text{kept edges} \text{gains}
    - \text{lost} \cdot E_s - \text{gained} \cdot E_t

where :math:`E_s` and :math:`E_t` count each graph's edges between matched nodes.
"""

from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.problem import Prior, Problem, Side
from programs.compiling import compiled

_PRIOR_EDGES = 5.0  # the prior likeness of a kind counts as this many observed edges
NARROWER = (1, 4, 16, 64, 256)
_LEAST_NOISE = 0.1  # in a stricter model, one wrong pair would keep its neighbours from their partners
_PATTERN_NOISE = 0.45
CERTAIN = 1e4  # the bonus of a node that must have a partner


class Agreement(NamedTuple):
    """How much two graphs have in common. The defaults are a first guess."""

    lost: float = 0.1  # the share of the source's edges between matched nodes that the target lacks
    gained: float = 0.1  # the share of the target's edges between matched nodes that the source lacks
    overlap: float = 0.75  # the share of the smaller graph's nodes that have a partner


class Model(NamedTuple):
    """The parameters of the log-likelihood ratio."""

    gains: np.ndarray  # [kinds, kinds], of a source edge that lies on a target edge
    lost: float
    gained: float
    bonus: np.ndarray  # [n], for having any partner
    prior: Prior
    unit: float  # the gain of a typical kept edge


@compiled(fastmath=True, inline="always")
def node_fit(ours: np.ndarray, theirs: np.ndarray, i: int, j: int) -> float:
    """The log-density of Student's t, with three degrees of freedom, for the difference of features."""
    width = ours.shape[1]
    if width == 0:
        return 0.0
    distance = np.float32(0)
    for axis in range(width):
        distance += (ours[i, axis] - theirs[j, axis]) ** 2
    return -(3 + np.sqrt(width)) * np.log1p(distance) / 2


@compiled(inline="always")
def similarity(prior: Prior, i: int, j: int) -> float:
    low, end = prior.starts[i], prior.starts[i + 1]
    high = end
    while low < high:
        middle = (low + high) // 2
        if prior.columns[middle] < j:
            low = middle + 1
        else:
            high = middle
    return prior.values[low] if low < end and prior.columns[low] == j else 0.0


@compiled(fastmath=True, inline="always")
def pair_fit(source: Side, target: Side, model: Model, i: int, j: int) -> float:
    """Return the log-likelihood ratio of the pair (i, j) without its edges."""
    features = node_fit(source.features, target.features, i, j)
    return model.bonus[i] + features + model.unit * similarity(model.prior, i, j)


@compiled(nogil=True)
def node_fits(ours: np.ndarray, theirs: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """`node_fit` of each node's ``candidates`` [n, k]."""
    fits = np.empty(candidates.shape, np.float32)
    for i, slot in np.ndindex(candidates.shape):
        fits[i, slot] = node_fit(ours, theirs, i, candidates[i, slot])
    return fits


@compiled(nogil=True)
def similarities(prior: Prior, candidates: np.ndarray) -> np.ndarray:
    """`similarity` of each node's ``candidates`` [n, k]."""
    values = np.empty(candidates.shape, np.float32)
    for i, slot in np.ndindex(candidates.shape):
        values[i, slot] = similarity(prior, i, candidates[i, slot])
    return values


def usual_fit(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Estimate the log of the mean likelihood of a random pair of nodes."""
    any_nodes = np.random.default_rng(0).integers(len(theirs), size=(len(ours), 1), dtype=np.int32)
    return float(np.log(np.exp(node_fits(ours, theirs, any_nodes).astype(float)).mean() + 1e-300))


def _shares(problem: Problem) -> list[np.ndarray]:
    count = len(problem.likeness)
    sides = problem.source, problem.target
    return [
        (np.bincount(side.kinds, minlength=count) + 1e-3) / (len(side.kinds) + 1e-3 * count) for side in sides
    ]


def ratios(problem: Problem) -> np.ndarray:
    """Return how much likelier two kinds are on corresponding edges than on random ones, [kinds, kinds]."""
    if not problem.likeness.size:
        return problem.likeness
    ours, theirs = _shares(problem)
    usual = np.sqrt(problem.likeness @ (ours + theirs) / 2).astype(np.float32)
    return problem.likeness / usual[:, None] / usual


def _laid_kinds(problem: Problem, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the source links that lie on a target link, and both kinds, for up to four parallel links."""
    source, target = problem.source, problem.target
    keys = target.owners * target.size + target.ends
    wanted = image[source.owners].astype(np.int64) * target.size + image[source.ends]
    wanted[image[source.ends] < 0] = -1
    begin, end = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right")
    links, copies = np.nonzero(begin[:, None] + np.arange(4) < end[:, None])
    return links, source.kinds[links], target.kinds[begin[links] + copies]


def learned_ratios(problem: Problem, prior: np.ndarray, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Update the `ratios` with the edges that ``image`` aligns. Its pairs are weighted by ``weights`` [n]."""
    links, our_kinds, their_kinds = _laid_kinds(problem, image)
    sure = weights[problem.source.owners[links]] * weights[problem.source.ends[links]]
    counts = np.zeros_like(prior)
    np.add.at(counts, (our_kinds, their_kinds), sure / np.bincount(links)[links])
    ours, theirs = _shares(problem)
    expected = (counts.sum() * np.outer(ours, theirs)).astype(np.float32)
    room = _PRIOR_EDGES * theirs.astype(np.float32)
    return (counts + room * prior) / (expected + room)


def narrowed(problem: Problem, factor: float) -> Problem:
    """Make the likeness stricter, by multiplying squared distances of weights and features by ``factor``."""
    likeness = problem.likeness
    return problem._replace(likeness=likeness / (likeness + np.float32(factor) * (1 - likeness)))


def sharpened(problem: Problem, image: np.ndarray) -> Problem:
    """Return the `narrowed` problem that best explains the edges which ``image`` aligns."""
    ours, theirs = _laid_kinds(problem, image)[1:]
    trials = (narrowed(problem, factor) for factor in NARROWER)
    return max(trials, key=lambda trial: np.log(ratios(trial)[ours, theirs] + 0.02).sum())


def model_of(problem: Problem, kind_ratios: np.ndarray, agreement: Agreement) -> Model:
    source, target = problem.source, problem.target
    lost, gained, overlap = agreement
    if problem.is_pattern:  # its few edges can all be kept by chance
        lost, gained = max(lost, _PATTERN_NOISE), max(gained, _PATTERN_NOISE)
    odds = np.sqrt((1 - lost) * (1 - gained)) / (lost * gained * problem.density)
    gains = np.log1p(kind_ratios * np.float32(odds))
    unit = max(float(np.median(gains.max(1))) if gains.size else 0.0, 1.0)

    # The odds of a pair are those of the pairs to all the ways in which the nodes left over could be paired.
    pairs = overlap * min(source.size, target.size)
    pair_odds = pairs / ((source.size - pairs + 1) * (target.size - pairs + 1)) + 1e-9
    # The search needs uncertain pairs too, which the confidence model removes later. It needs more where
    # edges are noisy, and all where nearly every node has found a partner.
    boldness = 3 + 10 * max(lost, gained) + 100 * max(overlap - 0.85, 0)
    count = max(source.classes.max(), target.classes.max()) + 1
    choices = np.bincount(target.classes, minlength=count)[source.classes].clip(min=1)
    bonus = np.log(pair_odds * target.size / choices) + boldness - usual_fit(source.features, target.features)
    bonus[problem.seeded | problem.is_pattern] = CERTAIN
    return Model(gains, float(-np.log(lost)), float(-np.log(gained)), bonus, problem.prior, unit)


@compiled(nogil=True)
def link_counts(
    source: Side, target: Side, likeness: np.ndarray, image: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Count the links of each pair, [n, 4].

    The columns are the kept links, the links to matched nodes in the source and in the target, and the summed
    likeness of the kept links. A link is weighted by ``weights`` [n] of the pair at its other end.
    """
    counts = np.zeros((len(image), 4))
    theirs, first = np.zeros(len(target.classes) + 1), np.full(len(target.classes) + 1, -1, np.int32)
    for i, j in enumerate(image):
        theirs[j] = weights[i]
    for i, j in enumerate(image):
        if j < 0:
            continue
        begin, end = target.starts[j], target.starts[j + 1]
        for link in range(end - 1, begin - 1, -1):
            first[target.ends[link]] = link
            counts[i, 2] += theirs[target.ends[link]]
        for link in range(source.starts[i], source.starts[i + 1]):
            partner, weight = image[source.ends[link]], weights[source.ends[link]]
            counts[i, 1] += weight * (partner >= 0)
            other = first[partner]
            while begin <= other < end and target.ends[other] == partner:
                if likeness[source.kinds[link], target.kinds[other]] > 0:
                    counts[i, 0] += weight
                    counts[i, 3] += weight * likeness[source.kinds[link], target.kinds[other]]
                    break
                other += 1
        if counts[i, 0] > counts[i, 2]:  # several parallel edges lie on one target edge
            counts[i, 3] *= counts[i, 2] / counts[i, 0]
            counts[i, 0] = counts[i, 2]
    return counts


def agreement_of(problem: Problem, image: np.ndarray) -> Agreement:
    counts = link_counts(problem.source, problem.target, problem.likeness, image, np.ones(len(image)))
    kept, ours, theirs, _ = counts.sum(0)
    lost, gained = (np.clip((links - kept + 1) / (links + 4), _LEAST_NOISE, 0.9) for links in (ours, theirs))
    able = min(int((side.degrees > 0).sum()) for side in (problem.source, problem.target))
    return Agreement(lost, gained, np.clip(np.count_nonzero(counts[:, 0]) / max(able, 1), 0.5, 1))
