"""The edges that an assignment preserves, and its quality score."""

from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.kinds import arc_kinds
from mgn.matching.attributed import Attributed, codes, copy_numbers, equal_pairs, row_codes


class Overlap(NamedTuple):
    """The edges of two graphs under an assignment. Each edge is given by the index of one of its arcs."""

    equal: np.ndarray  # [k, 2]: a source edge and its target edge, with equal attributes
    changed: np.ndarray  # [k, 2]: a source edge and its target edge, with different attributes
    lost: np.ndarray  # source edges without a counterpart
    gained: np.ndarray  # target edges without a counterpart


class Quality(NamedTuple):
    """The quality measures of a match, as `Match` defines them."""

    score: float
    edges_kept: int
    exact: bool


def overlap(source: Attributed, target: Attributed, image: np.ndarray) -> Overlap:
    """Compare the edges of two `comparable` graphs that are both directed or both undirected."""
    ends = [image[source.arcs], target.arcs]
    if not source.directed:
        ends = [np.sort(side, axis=1) for side in ends]
    marked = [np.column_stack(side) for side in zip(ends, codes(source.edges, target.edges), strict=True)]
    lost, gained = np.flatnonzero(source.once), np.flatnonzero(target.once)
    found = []
    for ours, theirs in (marked, ends):
        rows, columns = equal_pairs(*row_codes(ours[lost], theirs[gained]))
        found.append(np.column_stack([lost[rows], gained[columns]]))
        lost, gained = np.delete(lost, rows), np.delete(gained, columns)
    return Overlap(found[0], found[1], lost, gained)


def qualities(source: Attributed, target: Attributed, image: np.ndarray, bounds: np.ndarray) -> list[Quality]:
    """Measure the quality of each pair in a `PairBatch`.

    The score is the symmetric substructure score (S3), in which a changed edge counts by its likeness.
    """
    sizes = np.diff(bounds, axis=0)
    ours, theirs = (np.repeat(np.arange(len(sizes)), side) for side in sizes.T)

    def total(pairs: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(pairs, weights, len(sizes))

    equal, changed, lost, gained = overlap(source, target, image)
    of_arc = ours[source.arcs[:, 0]]
    alike = total(of_arc[equal[:, 0]]).astype(float)
    if len(changed):
        kinds, likeness, _ = arc_kinds(source, target)
        alike += total(of_arc[changed[:, 0]], likeness[kinds[0][changed[:, 0]], kinds[1][changed[:, 1]]])
    kept = total(of_arc[equal[:, 0]]) + total(of_arc[changed[:, 0]])
    covered = target.arcs[gained][np.isin(target.arcs[gained], image).all(1)]
    edges = kept + total(of_arc[lost]) + total(theirs[covered[:, 0]])

    matched, marks = np.flatnonzero(image >= 0), codes(source.nodes, target.nodes)
    sound = (marks[0][matched] == marks[1][image[matched]]) & (copy_numbers(image[matched]) == 0)
    exact = (total(ours[matched[sound]]) == sizes[:, 0]) & (
        total(of_arc[np.append(changed[:, 0], lost)]) == 0
    )
    without_edges = np.where(sizes[:, 0] > 0, total(ours[matched]) / sizes[:, 0].clip(min=1), 1.0)
    scores = np.where(edges > 0, alike / edges.clip(min=1), without_edges)
    return list(map(Quality, scores.tolist(), kept.tolist(), exact.tolist()))


def quality(source: Attributed, target: Attributed, image: np.ndarray) -> Quality:
    return qualities(source, target, image, np.array([[0, 0], [source.nodes.count, target.nodes.count]]))[0]
