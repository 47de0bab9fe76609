"""Graph symmetry: orbits of indistinguishable nodes, and the ambiguity that they cause in a match."""

import numpy as np

from mgn.matching.alignment.isomorphism import log_symmetries, stable_colours
from mgn.matching.alignment.prior_strength import PriorStrength
from mgn.matching.alignment.problem import Problem, Side
from mgn.matching.alignment.signatures import ball_counts
from mgn.matching.attributed import row_codes

_ROUNDS = 100  # over all nodes at once; long paths and cycles need more, and are finished node by node
_DENSE = 1e9  # visits to a link; in a denser graph, no triangles are counted


def equal_choices(problem: Problem, image: np.ndarray, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the equivalent choices [n] that symmetry gives each pair, without the prior and with it.

    Any prior distinguishes nodes. That counts only to the extent that the prior is more than noise, and that
    it either keeps the ``samples`` [k, n] from swapping the nodes or clearly prefers the pair.
    """
    source, target, prior = problem.source, problem.target, problem.prior
    orbits = orbits_of(source), orbits_of(target)
    plain = orbit_sizes(*orbits, image)
    if not prior.values.size or plain.max() == 1:
        return plain, plain
    weights = np.random.default_rng(0).random(max(source.size, target.size))
    ours = orbits_of(source, np.bincount(prior.rows, prior.values * weights[prior.columns], source.size))
    theirs = orbits_of(target, np.bincount(prior.columns, prior.values * weights[prior.rows], target.size))
    symmetries = max(
        log_symmetries(side._replace(classes=own)) for side, own in zip((source, target), orbits, strict=True)
    )
    log_choices = min(symmetries, np.log(plain[image >= 0]).sum())
    strength = PriorStrength(problem)
    signal = strength.chance_of_signal(image, log_choices)
    chances = signal / orbit_sizes(ours, theirs, image) + (1 - signal) / plain
    held = np.maximum((samples == image).mean(0), strength.shares(image, *orbits))
    return plain, 1 / np.minimum(chances, held).clip(min=1 / plain)


def orbit_sizes(ours: np.ndarray, theirs: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return the size of the larger of each pair's two orbits, [n]."""
    return np.maximum(np.bincount(ours)[ours], np.bincount(theirs)[theirs[image]]).astype(float)


def orbits_of(side: Side, marks: np.ndarray | None = None) -> np.ndarray:
    """Give the same number [nodes] to structurally indistinguishable nodes that have equal ``marks``.

    This is colour refinement (Weisfeiler and Leman). It begins with triangles and the sizes of balls, so
    that it also tells apart the nodes of most regular graphs.
    """
    marks = np.zeros(side.size) if marks is None else marks
    colours = _refined(side, row_codes(np.column_stack([side.classes, marks, side.features]))[0])
    alike = np.flatnonzero(np.bincount(colours)[colours] > 1)
    if np.square(side.degrees, dtype=float).sum() < _DENSE:
        counts = np.zeros((side.size, 3))
        counts[alike] = ball_counts(side, alike, 2)
        colours = _refined(side, row_codes(np.column_stack([colours, counts]))[0])
    return colours


def _refined(side: Side, colours: np.ndarray) -> np.ndarray:
    """Refine the colours. A sum of hashes represents the multiset of a node's link kinds and end colours."""
    kinds = _hashed(side.kinds.astype(np.uint64) + np.uint64(2**40))
    for _ in range(_ROUNDS):
        own = _hashed(colours.astype(np.uint64))
        sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(_hashed(own[side.ends] + kinds))])
        finer = np.unique(own + np.diff(sums[side.starts]), return_inverse=True)[1]
        if finer.max() == colours.max():
            return colours
        colours = finer
    return stable_colours(side._replace(classes=colours))


def _hashed(numbers: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        numbers = (numbers ^ (numbers >> np.uint64(shift))) * np.uint64(factor)
    return numbers ^ (numbers >> np.uint64(31))
