"""Where the sparse path begins: for each source node, the target nodes that look most like it."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from mgn.matching.alignment.problem import Problem, Side, in_units_of_noise, principal_axes

_BINS = 14
_TREE_WIDTH = 10  # a k-d tree is slow in more dimensions


def looks(problem: Problem) -> list[np.ndarray]:
    """For each graph [nodes, width]: the features, or without any the degrees that lie around each node."""
    if problem.source.features.size:
        return [problem.source.features, problem.target.features]
    most = max(problem.source.degrees.max(), problem.target.degrees.max(), 1)
    ours, theirs = (_surroundings(side, most, problem) for side in (problem.source, problem.target))
    return [side.astype(np.float32) for side in in_units_of_noise(ours, theirs)]


def nearest(problem: Problem, ours: np.ndarray, theirs: np.ndarray, count: int) -> np.ndarray:
    """[n, count]: the target nodes of each source node's class that are about the nearest, or -1."""
    points = principal_axes(np.vstack([ours, theirs]), _TREE_WIDTH).astype(np.float64)
    classes = np.concatenate([problem.source.classes, problem.target.classes])
    gap = 4 * np.linalg.norm(points, axis=1).max() + 1
    points += np.random.default_rng(0).normal(0, 1e-3, points.shape)  # equal points would make one leaf
    asked, stock = np.split(np.column_stack([gap * classes, points]), [len(ours)])
    found = KDTree(stock).query(asked, range(1, count + 1), eps=1, distance_upper_bound=gap)[1]
    alike = np.append(problem.target.classes, -1)[found] == problem.source.classes[:, None]
    return np.where(alike, found, -1).astype(np.int32)


def _surroundings(side: Side, most: int, problem: Problem) -> np.ndarray:
    """Smooth histograms of the degrees one and two steps away, and the node's own links by kind."""
    shape = side.size, side.size
    adjacency = sparse.csr_array((np.ones(len(side.ends)), side.ends, side.starts), shape)
    place = np.log1p(side.degrees) / np.log1p(most) * (_BINS - 1)
    near = adjacency @ np.maximum(1 - np.abs(place[:, None] - np.arange(_BINS)), 0)
    far = adjacency @ (near / np.sqrt(np.maximum(side.degrees, 1))[:, None])
    codes = problem.likeness @ np.random.default_rng(0).random((len(problem.likeness), 4)) ** 4
    own = sparse.csr_array((np.ones(len(side.ends)), side.kinds, side.starts), (side.size, len(codes)))
    return np.sqrt(np.hstack([near, far, own @ (codes / codes.max(initial=1e-9))]))
