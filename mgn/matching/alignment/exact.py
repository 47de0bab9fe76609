"""Exact matches: an isomorphism between two graphs, or an occurrence of one as a subgraph of the other."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mgn.matching.alignment import progress
from mgn.matching.alignment.isomorphism import find_isomorphism
from mgn.matching.alignment.plans import marginals
from mgn.matching.alignment.problem import Side
from mgn.matching.alignment.subgraphs import find_occurrences
from mgn.matching.alignment.symmetry import orbit_sizes, orbits_of
from mgn.matching.attributed import copy_numbers

_TIES = 5_000_000  # the most entries in the plan; beyond it, a node is spread over only part of its orbit


class Exact(NamedTuple):
    """An exact match, with a plan that is spread over its equivalent alternatives."""

    image: np.ndarray  # [n]
    plan: sparse.coo_array  # [n, m]
    choices: np.ndarray  # [n]: the pair occurs in one out of this many exact matches


def isomorphism(source: Side, target: Side) -> Exact | None:
    if (image := find_isomorphism(source, target)) is None:
        return None
    orbits = orbits_of(source)
    return Exact(image, _ties(image, orbits), np.bincount(orbits)[orbits])


def occurrence(source: Side, target: Side, budget: int) -> Exact | None:
    """Find the source as a subgraph of the target, or else the target as a subgraph of the source."""
    for induced in (True, False):
        for inner, outer in ((source, target), (target, source)):
            images, fair = find_occurrences(inner, outer, induced, budget)
            progress.advance()
            if not len(images):
                continue
            plan, image = marginals(images, outer.size), images[0]
            # A search that was cut short has not tried all that symmetry allows, and may have missed others.
            orbits = orbit_sizes(orbits_of(inner), orbits_of(outer), image)
            choices = np.maximum(1 / (images == image).mean(0), orbits).clip(min=1 if fair else 2)
            if inner is source:
                return Exact(image, plan, choices)
            inverse, spread = np.full(source.size, -1), np.ones(source.size)
            inverse[image], spread[image] = np.arange(target.size), choices
            return Exact(inverse, plan.T, spread)
    return None


def _ties(image: np.ndarray, orbits: np.ndarray) -> sparse.coo_array:
    """A plan that spreads each node evenly over the partners of its orbit."""
    n, sizes = len(image), np.bincount(orbits)
    firsts, places = np.cumsum(sizes) - sizes, copy_numbers(orbits)
    widths = np.minimum(sizes[orbits], max(_TIES // n, 1))
    rows = np.repeat(np.arange(n), widths)
    shifts = np.arange(len(rows)) - np.repeat(np.cumsum(widths) - widths, widths)
    alike = firsts[orbits[rows]] + (places[rows] + shifts) % sizes[orbits[rows]]
    columns = image[np.argsort(orbits, kind="stable")[alike]]
    return sparse.coo_array(((1 / widths[rows]).astype(np.float32), (rows, columns)), (n, n))
