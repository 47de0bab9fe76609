"""Crossover, which combines the better parts of two assignments."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mgn.matching.alignment.likelihood import Model
from mgn.matching.alignment.problem import Side
from mgn.matching.alignment.sampling import added_fit, owners_of
from programs.compiling import compiled


def crossed(source: Side, target: Side, model: Model, image: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return ``image`` [n] with every part of ``other`` that raises its likelihood.

    A part is a set of nodes on which the two differ, connected by edges or by competing for the same
    partners. A whole path can thus change places with another, which no swap of two nodes would achieve.
    """
    child = image.copy()
    _try_parts(source, target, model, child, other, *_parts(source, target, image, other), 1e-4)
    return child


def part_changes(
    source: Side, target: Side, model: Model, image: np.ndarray, other: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's part [n], and the change in log-likelihood from each part of ``other`` [parts].

    The last part holds the nodes on which the two agree.
    """
    nodes, bounds = _parts(source, target, image, other)
    changes = _try_parts(source, target, model, image.copy(), other, nodes, bounds, 1e30)
    parts = np.full(len(image), len(changes))
    parts[nodes] = np.repeat(np.arange(len(changes)), np.diff(bounds))
    return parts, np.append(changes, 0)


def _parts(source: Side, target: Side, image: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return ``nodes`` and ``bounds``, where part k is ``nodes[bounds[k] : bounds[k + 1]]``."""
    differs = image != other
    nodes = np.flatnonzero(differs)
    rivals = np.where(other[nodes] < 0, -1, owners_of(image, target.size)[other[nodes]])
    joined = differs[source.owners] & differs[source.ends]
    tails = np.concatenate([source.owners[joined], nodes[rivals >= 0]])
    heads = np.concatenate([source.ends[joined], rivals[rivals >= 0]])
    ties = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (source.size, source.size))
    parts = connected_components(ties, directed=False)[1][nodes]
    order = np.argsort(parts, kind="stable")
    return nodes[order], np.flatnonzero(np.diff(parts[order], prepend=-1, append=-1))


@compiled(nogil=True)
def _try_parts(
    source: Side,
    target: Side,
    model: Model,
    image: np.ndarray,
    other: np.ndarray,
    nodes: np.ndarray,
    bounds: np.ndarray,
    least: float,
) -> np.ndarray:
    """Return the gain of each part [parts], and apply those that gain more than ``least`` to ``image``."""
    owner, before = owners_of(image, len(target.classes)), image.copy()
    first, changes = np.full_like(owner, -1), np.zeros(max(len(bounds) - 1, 0))
    for part in range(len(changes)):
        members = nodes[bounds[part] : bounds[part + 1]]
        for attempt, offer in enumerate((other, before)):
            change = 0.0
            for i in members:
                j = np.int64(image[i])
                image[i] = owner[j] = -1
                change -= added_fit(source, target, model, image, owner, first, i, j)
            for i in members:
                change += added_fit(source, target, model, image, owner, first, i, np.int64(offer[i]))
                image[i], owner[offer[i]] = offer[i], i
            if attempt == 0:
                changes[part] = change
            if changes[part] > least:
                break
    return changes
