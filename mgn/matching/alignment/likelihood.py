r"""How likely an assignment is, against two graphs that have nothing to do with each other.

Two nodes that correspond have like features. An edge between two matched nodes mostly has its like between
their partners; an edge to a node without a partner says nothing. So the log-likelihood ratio is

.. math:: \sum_\text{pairs} \text{pair\_fit} + \sum_\text{kept edges} \text{gains}
    - \text{lost} \cdot E_s - \text{gained} \cdot E_t

where :math:`E_s` and :math:`E_t` count each graph's edges between matched nodes.
"""

from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.problem import Prior, Problem, Side
from programs.compiling import compiled

_PRIOR_EDGES = 5.0  # a kind's likeness counts as so many edges that were seen to match
NARROWER = (1, 4, 16, 64, 256)
_LEAST_NOISE = 0.1  # in a stricter model, one wrong pair would keep its neighbours from their partners
_PATTERN_NOISE = 0.45
CERTAIN = 1e4  # the bonus of a node that must have a partner


class Agreement(NamedTuple):
    """How much two graphs have in common. The defaults are a first guess."""

    lost: float = 0.1  # of the source's edges between matched nodes, the share that the target lacks
    gained: float = 0.1  # the reverse
    overlap: float = 0.75  # of the smaller graph's nodes, the share that has a partner


class Model(NamedTuple):
    gains: np.ndarray  # [kinds, kinds], of a source edge that lies on a target edge
    lost: float
    gained: float
    bonus: np.ndarray  # [n], for having any partner
    prior: Prior
    unit: float  # what a usual kept edge gains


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
    """What speaks for the pair (i, j), apart from its edges."""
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
    """The log of the mean likelihood of any two nodes."""
    any_nodes = np.random.default_rng(0).integers(len(theirs), size=(len(ours), 1), dtype=np.int32)
    return float(np.log(np.exp(node_fits(ours, theirs, any_nodes).astype(float)).mean() + 1e-300))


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


def _laid_kinds(problem: Problem, image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The source links that lie on a target link, once for each of up to four; and the kinds of both."""
    source, target = problem.source, problem.target
    keys = target.owners * target.size + target.ends
    wanted = image[source.owners].astype(np.int64) * target.size + image[source.ends]
    wanted[image[source.ends] < 0] = -1
    begin, end = np.searchsorted(keys, wanted), np.searchsorted(keys, wanted, side="right")
    links, copies = np.nonzero(begin[:, None] + np.arange(4) < end[:, None])
    return links, source.kinds[links], target.kinds[begin[links] + copies]


def learned_ratios(problem: Problem, prior: np.ndarray, image: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`ratios`, moved towards what ``image`` shows. Its pairs count by ``weights`` [n]."""
    links, our_kinds, their_kinds = _laid_kinds(problem, image)
    sure = weights[problem.source.owners[links]] * weights[problem.source.ends[links]]
    counts = np.zeros_like(prior)
    np.add.at(counts, (our_kinds, their_kinds), sure / np.bincount(links)[links])
    ours, theirs = _shares(problem)
    expected = (counts.sum() * np.outer(ours, theirs)).astype(np.float32)
    room = _PRIOR_EDGES * theirs.astype(np.float32)
    return (counts + room * prior) / (expected + room)


def narrowed(problem: Problem, factor: float) -> Problem:
    """Weights and features must be closer to be as alike: their squared distances count ``factor`` times."""
    likeness = problem.likeness
    return problem._replace(likeness=likeness / (likeness + np.float32(factor) * (1 - likeness)))


def sharpened(problem: Problem, image: np.ndarray) -> Problem:
    """`narrowed` as much as suits the edges which ``image`` lays on each other."""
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
    unit = max(float(np.median(gains.max(1))) if gains.size else 0, 1)

    # The odds of a pair are those of the pairs to all the ways in which the nodes left over could be paired.
    pairs = overlap * min(source.size, target.size)
    pair_odds = pairs / ((source.size - pairs + 1) * (target.size - pairs + 1)) + 1e-9
    # A search needs doubtful pairs too, which the confidence model weeds out. It needs more of them where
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
    """[n, 4]: each pair's kept links; its links to matched nodes in the source and in the target; and the
    summed likeness of the kept ones. A link counts by the ``weights`` [n] of the pair at its other end.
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
        if counts[i, 0] > counts[i, 2]:  # parallel edges lay on one
            counts[i, 3] *= counts[i, 2] / counts[i, 0]
            counts[i, 0] = counts[i, 2]
    return counts


def agreement_of(problem: Problem, image: np.ndarray) -> Agreement:
    counts = link_counts(problem.source, problem.target, problem.likeness, image, np.ones(len(image)))
    kept, ours, theirs, _ = counts.sum(0)
    lost, gained = (np.clip((links - kept + 1) / (links + 4), _LEAST_NOISE, 0.9) for links in (ours, theirs))
    able = min(int((side.degrees > 0).sum()) for side in (problem.source, problem.target))
    return Agreement(lost, gained, np.clip(np.count_nonzero(counts[:, 0]) / max(able, 1), 0.5, 1))
