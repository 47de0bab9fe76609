"""What an assignment keeps of two graphs."""

from typing import NamedTuple

import numpy as np

from mgn.matching.alignment.kinds import arc_kinds
from mgn.matching.attributed import Attributed, codes, equal_pairs, row_codes


class Overlap(NamedTuple):
    """Edges are numbers of arcs, one for each edge."""

    equal: np.ndarray  # [k, 2]: a source edge, and the target edge under it, which carries the same
    changed: np.ndarray  # [k, 2]: likewise, but it carries something else
    lost: np.ndarray  # source edges with none under them
    gained: np.ndarray  # target edges with none over them


class Quality(NamedTuple):
    score: float
    edges_kept: int
    exact: bool


def overlap(source: Attributed, target: Attributed, image: np.ndarray) -> Overlap:
    """Of `comparable` graphs that are both directed or both not."""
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


def quality(source: Attributed, target: Attributed, image: np.ndarray) -> Quality:
    """The score is the symmetric substructure score, in which a changed edge counts by its likeness."""
    equal, changed, lost, gained = overlap(source, target, image)
    alike = float(len(equal))
    if len(changed):
        (ours, theirs), likeness, _ = arc_kinds(source, target)
        alike += float(likeness[ours[changed[:, 0]], theirs[changed[:, 1]]].sum())
    kept = len(equal) + len(changed)
    edges = kept + len(lost) + int(np.isin(target.arcs[gained], image).all(1).sum())
    ours, theirs = codes(source.nodes, target.nodes)
    one_to_one = (image >= 0).all() and len(np.unique(image)) == len(image)
    exact = one_to_one and np.array_equal(ours, theirs[image]) and not len(changed) and not len(lost)
    score = alike / edges if edges else float((image >= 0).mean()) if len(image) else 1.0
    return Quality(score, kept, bool(exact))
