"""The better parts of two assignments."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mgn.matching.alignment.likelihood import Model
from mgn.matching.alignment.problem import Side
from mgn.matching.alignment.sampling import added_fit, owners_of
from programs.compiling import compiled


def crossed(
    source: Side,
    target: Side,
    model: Model,
    image: np.ndarray,
    other: np.ndarray,
    temperature: float = 0,
    seed: int = 0,
) -> np.ndarray:
    """``image`` [n], with each part of ``other`` that makes it likelier, or by chance at a ``temperature``.

    A part is a set of nodes on which the two differ, joined by edges or by wanting each other's partners.
    So a whole path can change places with another, which no exchange of two nodes would bring about.
    """
    differs = image != other
    nodes = np.flatnonzero(differs)
    rivals = np.where(other[nodes] < 0, -1, owners_of(image, target.size)[other[nodes]])
    joined = differs[source.owners] & differs[source.ends]
    tails = np.concatenate([source.owners[joined], nodes[rivals >= 0]])
    heads = np.concatenate([source.ends[joined], rivals[rivals >= 0]])
    ties = sparse.csr_array((np.ones(len(tails)), (tails, heads)), (source.size, source.size))
    parts = connected_components(ties, directed=False)[1][nodes]
    order = np.argsort(parts, kind="stable")
    bounds = np.flatnonzero(np.diff(parts[order], prepend=-1, append=-1))
    least = temperature * np.random.default_rng(seed).logistic(size=len(bounds)) + 1e-4
    return _take_parts(source, target, model, image.copy(), other, nodes[order], bounds, least)


@compiled(nogil=True)
def _take_parts(
    source: Side,
    target: Side,
    model: Model,
    image: np.ndarray,
    other: np.ndarray,
    nodes: np.ndarray,
    bounds: np.ndarray,
    least: np.ndarray,
) -> np.ndarray:
    """Part k is ``nodes[bounds[k] : bounds[k + 1]]``, and must gain ``least[k]``."""
    owner, before = owners_of(image, len(target.classes)), image.copy()
    first = np.full_like(owner, -1)
    for part in range(len(bounds) - 1):
        members, change = nodes[bounds[part] : bounds[part + 1]], 0.0
        for offer in (other, before):
            for i in members:
                j = image[i]
                image[i] = owner[j] = -1
                change -= added_fit(source, target, model, image, owner, first, i, j)
            for i in members:
                change += added_fit(source, target, model, image, owner, first, i, offer[i])
                image[i], owner[offer[i]] = offer[i], i
            if change > least[part]:
                break
    return image
