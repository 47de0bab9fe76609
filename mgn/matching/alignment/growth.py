"""Greedy growth of an assignment from a few pairs, which always adds the least ambiguous pair next."""

import heapq
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from mgn.matching.alignment.likelihood import Model, node_fit, pair_fit
from mgn.matching.alignment.problem import Side
from mgn.matching.alignment.sampling import added_fit
from programs.compiling import compiled

_USUAL_MISFIT = 4.0  # the typical misfit between the signatures of a right pair
_SOURCE, _TARGET = np.int64(0), np.int64(1)  # numba would compile once for each plain literal


class Guide(NamedTuple):
    """The node `signatures` that guide growth, since they also describe the still unmatched surroundings."""

    ours: np.ndarray  # [n, width]
    theirs: np.ndarray  # [m, width]
    weight: float
    directed: bool
    hub: int  # the neighbours of a node with more links are too many to try


class _State(NamedTuple):
    """The working state of growth. Each array is [2, nodes], with a row for the source and the target."""

    partner: np.ndarray
    matched: np.ndarray  # the number of links to matched nodes
    weighed: np.ndarray  # the value of `matched` when the node's candidates were last scored
    votes: np.ndarray  # this and `met` are scratch space
    met: np.ndarray


@compiled(inline="always")
def _empty(source: Side, target: Side) -> _State:
    shape = 2, max(len(source.classes), len(target.classes))
    zeros = np.zeros(shape, np.int32)
    return _State(np.full(shape, -1, np.int32), zeros.copy(), zeros.copy(), np.zeros(shape), zeros)


@register_jitable(fastmath=True, _nrt=False)
def _choice(
    source: Side, target: Side, model: Model, guide: Guide, state: _State, side: int, node: int, jitter: float
) -> tuple[int, float, float]:
    """Return the best free partner (or -1) of a node on ``side``, its score, and the second best score."""
    ours, theirs = (source, target) if side == _SOURCE else (target, source)
    partner, their_partner = state.partner[side], state.partner[1 - side]
    votes, met, count = state.votes[side], state.met[side], 0
    hubs = 0
    for link in range(ours.starts[node], ours.starts[node + 1]):
        across = partner[ours.ends[link]]
        if across < 0:
            continue
        if theirs.starts[across + 1] - theirs.starts[across] > guide.hub:
            hubs += 1
            continue
        kind = ours.kinds[link] ^ guide.directed
        for other in range(theirs.starts[across], theirs.starts[across + 1]):
            candidate = theirs.ends[other]
            if their_partner[candidate] < 0 and theirs.classes[candidate] == ours.classes[node]:
                if votes[candidate] == 0:
                    met[count] = candidate
                    count += 1
                kinds = (kind, theirs.kinds[other]) if side == _SOURCE else (theirs.kinds[other], kind)
                votes[candidate] += model.gains[kinds] + 1e-9

    chosen, best, second = -1, -1e30, -1e30
    for candidate in met[:count]:
        i, j = (node, candidate) if side == _SOURCE else (candidate, node)
        score = votes[candidate] - model.lost * state.matched[0, i] - model.gained * state.matched[1, j]
        votes[candidate] = 0
        # A hub did not vote, so the candidate's own links are searched for it.
        for link in range(ours.starts[node], ours.starts[node + 1] if hubs else 0):
            across = partner[ours.ends[link]]
            if across >= 0 and theirs.starts[across + 1] - theirs.starts[across] > guide.hub:
                for other in range(theirs.starts[candidate], theirs.starts[candidate + 1]):
                    score += model.unit * (theirs.ends[other] == across)
        score += pair_fit(source, target, model, i, j) + jitter * np.random.random()
        if score > max(second - guide.weight * _USUAL_MISFIT, 0):
            score += guide.weight * (node_fit(guide.ours, guide.theirs, i, j) + _USUAL_MISFIT)
            if score > best:
                chosen, best, second = candidate, score, best
            elif score > second:
                second = score
    return chosen, best, second


@compiled(inline="always")
def _count(side: Side, matched: np.ndarray, node: int, step: int) -> None:
    for link in range(side.starts[node], side.starts[node + 1]):
        matched[side.ends[link]] += step


@register_jitable(fastmath=True)
def _grow(
    source: Side,
    target: Side,
    model: Model,
    guide: Guide,
    state: _State,
    pairs: np.ndarray,
    count: int,
    anchors: np.ndarray,
    jitter: float,
) -> int:
    """Fill ``pairs`` [most, 2], of which the first ``count`` are given, and return the new count.

    When growth is stuck, it continues from the next of ``anchors`` [k, 2] that touches no matched node.
    """
    # Each heap entry holds minus a node's lead over its second choice, the node, and its `weighed` then.
    waiting = [(0.0, np.int64(0), np.int64(0))][:0]
    placed = anchor = 0
    while True:
        for i, j in pairs[placed:count]:
            state.partner[0, i], state.partner[1, j] = j, i
            _count(source, state.matched[0], i, 1)
            _count(target, state.matched[1], j, 1)
        if count == len(pairs):
            return count
        for i in pairs[placed:count, 0]:
            for node in source.ends[source.starts[i] : source.starts[i + 1]]:
                if state.partner[0, node] < 0 and 4 * state.matched[0, node] > 5 * state.weighed[0, node]:
                    state.weighed[0, node] = state.matched[0, node]
                    j, best, second = _choice(
                        source, target, model, guide, state, _SOURCE, np.int64(node), jitter
                    )
                    if j >= 0:
                        lead = best - max(second, 0)
                        heapq.heappush(waiting, (-lead, np.int64(node), np.int64(state.weighed[0, node])))
        placed = count
        while placed == count:
            if not waiting:
                if anchor == len(anchors):
                    return count
                i, j = anchors[anchor]
                anchor += 1
                free = state.partner[0, i] < 0 and state.partner[1, j] < 0
                if free and state.matched[0, i] + state.matched[1, j] == 0:
                    pairs[count, 0], pairs[count, 1] = i, j
                    count += 1
                continue
            _, i, weighed = heapq.heappop(waiting)
            if state.partner[0, i] >= 0 or abs(weighed) != state.weighed[0, i]:
                continue
            j, best, second = _choice(source, target, model, guide, state, _SOURCE, np.int64(i), jitter)
            if j < 0:
                continue
            rival, their_best, their_second = _choice(
                source, target, model, guide, state, _TARGET, np.int64(j), jitter
            )
            lead = best - max(second, their_second if rival == i else their_best, 0)
            if weighed > 0 and waiting and lead < -waiting[0][0]:
                heapq.heappush(waiting, (-lead, np.int64(i), -weighed))  # a node is postponed only once
                continue
            pairs[count, 0], pairs[count, 1] = i, j
            count += 1


@compiled(nogil=True)
def grown(
    source: Side,
    target: Side,
    model: Model,
    guide: Guide,
    image: np.ndarray,
    anchors: np.ndarray,
    jitter: float,
    seed: int,
) -> np.ndarray:
    """Extend ``image`` [n] by all pairs that growth reaches. ``jitter`` scales random noise on the scores."""
    np.random.seed(seed)
    state, pairs, count = _empty(source, target), np.empty((len(image), 2), np.int32), np.int64(0)
    for i, j in enumerate(image):
        if j >= 0:
            pairs[count, 0], pairs[count, 1] = i, j
            count += 1
    _grow(source, target, model, guide, state, pairs, count, anchors, jitter)
    return state.partner[0, : len(image)].copy()


@compiled(nogil=True)
def trials(
    source: Side, target: Side, model: Model, guide: Guide, size: int, anchors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Grow a patch from each of ``anchors`` [k, 2]. Return the -1-padded patches [k, size, 2] and scores."""
    state, first = _empty(source, target), np.full(len(target.classes) + 1, -1, np.int32)
    patches, scores = np.full((len(anchors), size, 2), -1, np.int32), np.zeros(len(anchors))
    for trial in range(len(patches)):
        pairs = patches[trial]
        np.random.seed(trial)
        pairs[0, 0], pairs[0, 1] = anchors[trial, 0], anchors[trial, 1]
        count = _grow(source, target, model, guide, state, pairs, np.int64(1), anchors[:0], 0.5)
        for i, j in pairs[:count]:
            state.partner[0, i] = state.partner[1, j] = -1
            fit = added_fit(
                source, target, model, state.partner[0], state.partner[1], first, np.int64(i), np.int64(j)
            )
            state.partner[0, i], state.partner[1, j] = j, i
            links = state.matched[0, i] + state.matched[1, j]
            penalties = model.lost * state.matched[0, i] + model.gained * state.matched[1, j]
            # A kept edge counts about 1 and a broken one -1; by likelihood, any dense patch would win.
            scores[trial] += 3 * (fit - model.bonus[i] + penalties) / model.unit - links
            scores[trial] += 0.2 * (node_fit(guide.ours, guide.theirs, i, j) + _USUAL_MISFIT)
        for i, j in pairs[:count]:
            state.partner[0, i] = state.partner[1, j] = -1
            _count(source, state.matched[0], i, -1)
            _count(target, state.matched[1], j, -1)
            for node in source.ends[source.starts[i] : source.starts[i + 1]]:
                state.weighed[0, node] = 0
    return patches, scores
