"""Node signatures: vectors that describe each node's neighbourhood and are robust to edge noise."""

import numpy as np
from scipy import linalg, sparse

from mgn.matching.alignment import progress
from mgn.matching.alignment.problem import Problem, Side
from programs.compiling import compiled

WIDTH = 16
_BINS = 14
_BALL = 150  # the approximate number of nodes that are counted around each node
_STEPS = (1, 2, 4, 8)  # of a lazy random walk, over which the counts are averaged
_TRIAL_NOISE = 0.07
_SCALE = 0.375  # brings the distance of a right pair to about 1


def signatures(problem: Problem) -> list[np.ndarray]:
    """Return each graph's signatures [nodes, up to WIDTH], in units of their noise.

    They are the combinations of many descriptors that vary most between nodes, relative to how much they
    change when random edges are dropped (Fisher's discriminant).
    """
    sides = problem.source, problem.target
    most = max(*(side.degrees.max() for side in sides), 1)
    radius = _radius(max(sides, key=lambda side: len(side.ends)))
    codes = problem.likeness @ np.random.default_rng(0).random((len(problem.likeness), 4)) ** 4
    codes /= codes.max(initial=1e-9)
    ours, theirs, trial = (_descriptors(side, most, radius, codes) for side in (*sides, _thinned(sides[0])))

    if max(len(ours), len(theirs)) <= 1.25 * min(len(ours), len(theirs)):
        theirs += ours.mean(0) - theirs.mean(0)  # one graph may have fewer edges everywhere
    spread, noise = np.cov(np.vstack([ours, theirs]).T), np.cov((ours - trial).T, bias=True)
    noise += np.diag(0.01 * spread.diagonal() + 1e-6)
    axes = linalg.eigh(spread, noise)[1][:, : -WIDTH - 1 : -1] * _SCALE
    return [np.ascontiguousarray((side - ours.mean(0)) @ axes, np.float32) for side in (ours, theirs)]


def _thinned(side: Side) -> Side:
    owners, draws = side.owners, np.random.default_rng(0).random(side.size)
    kept = (draws[owners] + draws[side.ends]) * 1000 % 1 > _TRIAL_NOISE  # the same for both links of an edge
    starts = np.searchsorted(owners[kept], np.arange(side.size + 1)).astype(np.int32)
    return side._replace(starts=starts, ends=side.ends[kept], kinds=side.kinds[kept])


def _descriptors(side: Side, most: int, radius: int, codes: np.ndarray) -> np.ndarray:
    """Histograms of the degrees one and two steps away, the links by kind, triangles and sizes of balls."""
    ones, degrees = np.ones(len(side.ends)), side.degrees
    adjacency = sparse.csr_array((ones, side.ends, side.starts), (side.size, side.size))
    place = np.log1p(degrees) / np.log1p(most) * (_BINS - 1)
    near = adjacency @ np.maximum(1 - np.abs(place[:, None] - np.arange(_BINS)), 0)
    far = adjacency @ (near / np.sqrt(np.maximum(degrees, 1))[:, None])
    own = sparse.csr_array((ones, side.kinds, side.starts), (side.size, len(codes))) @ codes
    parts = [np.sqrt(np.hstack([near, far, own])), np.log1p(ball_counts(side, np.arange(side.size), radius))]
    smooth = parts[-1][:, np.unique([0, 1, (radius + 1) // 2, radius])]
    for step in range(1, max(_STEPS) + 1):
        smooth = (smooth + adjacency @ smooth) / (1 + degrees[:, None])
        parts += [smooth] * (step in _STEPS)
    progress.advance()
    return np.hstack(parts)


def _radius(side: Side) -> int:
    balls = ball_counts(side, np.arange(0, side.size, 1 + side.size // 200), 12)[:, 1:].mean(0)
    return max(int((balls < min(_BALL, side.size / 4)).sum()), 1)


@compiled(nogil=True)
def ball_counts(side: Side, nodes: np.ndarray, radius: int) -> np.ndarray:
    """Count each node's triangles and the nodes within 1, 2, … steps of it, [nodes, 1 + radius].

    The search does not pass through hubs, and stops early in a crowded ball.
    """
    counts = np.zeros((len(nodes), 1 + radius))
    seen, queue = np.full(len(side.classes), -1, np.int32), np.empty(len(side.classes), np.int32)
    depths = np.zeros(len(side.classes), np.int32)
    for row, centre in enumerate(nodes):
        queue[0], seen[centre], depths[centre] = centre, centre, 0
        head, tail = 0, 1
        while head < tail and depths[queue[head]] < max(radius, 2):
            node = queue[head]
            head += 1
            begin, end, depth = side.starts[node], side.starts[node + 1], depths[node]
            if depth and (end - begin > _BALL or (depth > 1 and tail > 4 * _BALL)):
                counts[row, min(depth + 1, radius)] += (end - begin - 1) * (depth < radius)
                continue
            for other in side.ends[begin:end]:
                if seen[other] != centre:
                    seen[other], depths[other], queue[tail] = centre, depth + 1, other
                    counts[row, min(depth + 1, radius)] += depth < radius
                    tail += 1
                elif depth == 1 and depths[other] == 1:
                    counts[row, 0] += 0.5
        for step in range(2, radius + 1):
            counts[row, step] += counts[row, step - 1]
    return counts
