"""Starting points of the search: for each source node, the most similar target nodes."""

from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.likelihood import node_fits, similarities
from mgn.matching.alignment.numerics import principal_axes
from mgn.matching.alignment.parallel import in_threads
from mgn.matching.alignment.problem import Problem
from mgn.matching.attributed import copy_numbers

WIDTH = 32  # candidates per source node
_TREE_WIDTH = 10  # a k-d tree is slow in more dimensions
_CHUNK = 2000


class Candidates(NamedTuple):
    """The most similar target nodes of each source node."""

    nodes: np.ndarray  # [n, WIDTH], best first, padded with -1
    fits: np.ndarray  # [n, WIDTH]: log-likelihoods


def candidates_of(problem: Problem, ours: np.ndarray, theirs: np.ndarray) -> Candidates:
    """Choose the nearest neighbours among the vectors [nodes, width]. The prior may supply up to half."""
    nodes, prior = _nearest(problem, ours, theirs), problem.prior
    order = np.lexsort((-prior.values, prior.rows))
    rows, columns = prior.rows[order], prior.columns[order]
    ranks = copy_numbers(rows)
    taken = (ranks < WIDTH // 2) & (problem.source.classes[rows] == problem.target.classes[columns])
    rows, columns, ranks = rows[taken], columns[taken], ranks[taken]
    repeats, places = np.nonzero(nodes[rows] == columns[:, None])
    nodes[rows[repeats], places] = -1
    nodes[rows, WIDTH - 1 - ranks] = columns
    fits = np.where(
        nodes < 0, -1e4, node_fits(ours, theirs, nodes) + problem.prior_unit * similarities(prior, nodes)
    )
    order = np.argsort(-fits, axis=1, kind="stable")
    return Candidates(np.take_along_axis(nodes, order, 1), np.take_along_axis(fits, order, 1))


def anchors_of(problem: Problem, candidates: Candidates) -> np.ndarray:
    """Return anchor pairs [k, 2], ranked by their fit, their lead over other candidates, and their degree."""
    nodes, fits = candidates
    lead = fits - np.logaddexp.reduce(fits[:, :16], axis=1, keepdims=True)
    merit = lead + 0.3 * fits + 0.5 * np.log1p(problem.source.degrees)[:, None]
    rows, slots = np.nonzero(nodes[:, :8] >= 0)
    order = np.argsort(-merit[rows, slots], kind="stable")
    return np.column_stack([rows, nodes[rows, slots]])[order].astype(np.int32)


def _nearest(problem: Problem, ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Return the approximate nearest target nodes [n, WIDTH] in each source node's class, padded with -1."""
    from scipy.spatial import KDTree  # a slow import, which small graphs do not need

    points = principal_axes(np.vstack([ours, theirs]), _TREE_WIDTH).astype(np.float64)
    classes = np.concatenate([problem.source.classes, problem.target.classes])
    gap = 4 * np.linalg.norm(points, axis=1).max() + 1
    points += np.random.default_rng(0).normal(0, 1e-3, points.shape)  # equal points would make one leaf
    asked, stock = np.split(np.column_stack([gap * classes, points]), [len(ours)])
    tree = KDTree(stock)
    chunks = np.array_split(asked, 1 + len(asked) // _CHUNK)
    found = np.vstack(
        in_threads(lambda chunk: tree.query(chunk, WIDTH, eps=1, distance_upper_bound=gap)[1], chunks)
    )
    alike = np.append(problem.target.classes, -1)[found] == problem.source.classes[:, None]
    return np.where(alike, found, -1).astype(np.int32)
